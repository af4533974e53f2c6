"""The embedded profile's Celery worker."""

import asyncio
import threading

from taskbay.celery import app

THREADS = 4


async def run() -> None:
    """Work in threads of this process until cancelled."""
    worker = await asyncio.to_thread(
        app.WorkController,
        pool="threads",
        concurrency=THREADS,
        # With a limit, the memory broker's consumer idles for two seconds each time it is reached.
        prefetch_multiplier=0,
        without_gossip=True,
        without_heartbeat=True,
        without_mingle=True,
    )
    threading.Thread(target=worker.start, name="celery", daemon=True).start()
    try:
        await asyncio.Future()
    finally:
        await asyncio.to_thread(worker.stop)
