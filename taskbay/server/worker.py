"""The Celery worker: its options, and how the embedded profile runs it."""

import asyncio
import threading
from typing import Any

from taskbay.celery import app

THREADS = 4
OPTIONS: dict[str, Any] = {
    "pool": "threads",
    "without_gossip": True,
    "without_heartbeat": True,
    "without_mingle": True,
}


async def run() -> None:
    """Work in threads of this process until cancelled."""
    worker = await asyncio.to_thread(
        app.WorkController,
        concurrency=THREADS,
        # With a limit, the memory broker's consumer idles for two seconds each time it is reached.
        prefetch_multiplier=0,
        **OPTIONS,
    )
    threading.Thread(target=worker.start, name="celery", daemon=True).start()
    try:
        await asyncio.Future()
    finally:
        await asyncio.to_thread(worker.stop)
