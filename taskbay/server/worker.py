"""The Celery worker: its options, and how the embedded profile runs it."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from taskbay.celery import app
from taskbay.internals import ask_worker_to_exit

THREADS = 4
OPTIONS: dict[str, Any] = {
    "pool": "threads",
    "without_gossip": True,
    "without_heartbeat": True,
    "without_mingle": True,
}


@app.task
def nudge() -> None:
    """Do nothing. An idle worker only looks up from its queue for a job, or after two seconds."""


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
        ask_worker_to_exit(worker)
        await asyncio.to_thread(nudge.delay)
        await working
        raise
    raise RuntimeError("The worker has ended by itself. The log above says why.")
