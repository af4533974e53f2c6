"""The Celery worker: its options, and how the embedded profile runs it."""

import asyncio
import base64
import json
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import redis
from django.conf import settings

from taskbay.celery import app
from taskbay.internals.others import ask_worker_to_exit
from taskbay.turns import LANE_THREADS, close_lanes

THREADS = 4 + LANE_THREADS
OPTIONS: dict[str, Any] = {
    "pool": "threads",
    "without_gossip": True,
    "without_heartbeat": True,
    "without_mingle": True,
}

_COMMON_QUEUE = "celery"
_MOST_ADOPTED = 10_000


@app.task
def nudge() -> None:
    """Do nothing. An idle worker only looks up from its queue for a job, or after two seconds."""


def adopt_released_jobs() -> None:
    """Take the jobs that Taskbay 0.1.0 left in Celery's default queue, and no others."""
    ours = {name for name in app.tasks if not name.startswith("celery.")}
    with redis.from_url(settings.CELERY_BROKER_URL, socket_timeout=5) as broker:
        for raw in reversed(broker.lrange(_COMMON_QUEUE, -_MOST_ADOPTED, -1)):
            try:
                message = json.loads(raw)
                if (name := message["headers"]["task"]) not in ours:
                    continue
                arguments, keywords, _ = json.loads(base64.b64decode(message["body"]))
            except (ValueError, LookupError, TypeError):
                continue
            if broker.lrem(_COMMON_QUEUE, -1, raw):
                app.send_task(name, arguments, keywords)


async def run() -> None:
    """Work in threads of this process until cancelled."""
    worker = await asyncio.to_thread(
        app.WorkController,
        concurrency=THREADS,
        # With a limit, the memory broker's consumer idles for two seconds each time it is reached.
        prefetch_multiplier=0,
        **OPTIONS,
    )
    working = asyncio.wrap_future(ThreadPoolExecutor(1, "celery").submit(worker.start))
    try:
        await asyncio.shield(working)
    except asyncio.CancelledError:
        close_lanes()
        ask_worker_to_exit(worker)
        await asyncio.to_thread(nudge.delay)
        await working
        raise
    raise RuntimeError("The worker has ended by itself. The log above says why.")
