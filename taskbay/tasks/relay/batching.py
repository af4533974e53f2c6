"""Events that arrive while the last batch commits make up the next, so none waits for a timer."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing

from taskbay.protocol.client import Events
from taskbay.protocol.events import MAX_BATCH, Received

_MAX_CHARACTERS = 4 * 1024 * 1024


async def batches(events: Events) -> AsyncGenerator[list[Received], None]:
    """Yield what has arrived so far. An error is raised after the events that came before it."""
    waiting: list[Received] = []
    arrived, taken = asyncio.Event(), asyncio.Event()

    async def read() -> None:
        size = 0
        async with aclosing(events):
            async for received in events:
                size = len(received.original) + (size if waiting else 0)
                waiting.append(received)
                arrived.set()
                if len(waiting) >= MAX_BATCH or size > _MAX_CHARACTERS:
                    taken.clear()
                    await taken.wait()

    reader = asyncio.create_task(read())
    reader.add_done_callback(lambda _: arrived.set())
    try:
        while waiting or not reader.done():
            if waiting:
                batch = waiting.copy()
                waiting.clear()
                taken.set()
                yield batch
            else:
                arrived.clear()
                await arrived.wait()
        reader.result()
    finally:
        reader.cancel()
        await asyncio.gather(reader, return_exceptions=True)
