"""Wake-ups over the channel layer.

The layer may drop messages, so they carry no content: whoever wakes reads the database, and
looks again after a timeout in case a message was lost.
"""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from asgiref.sync import async_to_sync
from channels import DEFAULT_CHANNEL_LAYER
from channels.layers import channel_layers
from django.db import transaction

logger = logging.getLogger(__name__)

RESUBSCRIBE_SECONDS = 1
UNSUBSCRIBE_SECONDS = 2
# The in-memory layer drops a member after a day, or once a message to it has waited for a minute.
REJOIN_SECONDS = 30

# An in-memory listener only wakes for a message that is sent on its own event loop, and the Redis
# layer connects anew for each loop.
_loop: asyncio.AbstractEventLoop | None = None


def offer_loop() -> None:
    """Have other threads' wake-ups sent on the running loop, unless one is in use already."""
    global _loop
    if not (_loop and _loop.is_running()):
        _loop = asyncio.get_running_loop()


def announce(group: str) -> None:
    """Wake a group's listeners once the current transaction commits."""

    def send() -> None:
        if _loop and _loop.is_running():
            asyncio.run_coroutine_threadsafe(_send(group), _loop)
        else:
            async_to_sync(_send)(group)

    transaction.on_commit(send)


async def _send(group: str) -> None:
    try:
        await channel_layers[DEFAULT_CHANNEL_LAYER].group_send(group, {"type": "wake"})
    except Exception as error:
        logger.warning("A wake-up was not sent: %r", error)


class Wakeups(asyncio.Event):
    async def next(self, timeout: float) -> None:
        """Return when something has happened since the last call, or the time is up."""
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                await self.wait()
        self.clear()


@asynccontextmanager
async def listen(group: str) -> AsyncIterator[Wakeups]:
    """Hear of a group's announcements. Subscribing counts as one, to cover the time before it."""
    global _loop
    _loop = asyncio.get_running_loop()
    wakeups, ended = Wakeups(), _loop.create_future()
    receiver = asyncio.create_task(_subscribe(group, wakeups, ended))
    try:
        yield wakeups
    finally:
        # Not by cancelling, which the Redis client may swallow in the middle of a command.
        ended.set_result(None)
        await asyncio.wait([receiver], timeout=UNSUBSCRIBE_SECONDS)


async def _subscribe(group: str, wakeups: Wakeups, ended: asyncio.Future[None]) -> None:
    layer = channel_layers[DEFAULT_CHANNEL_LAYER]

    async def hear(channel: str) -> None:
        while True:
            wakeups.set()
            await layer.receive(channel)

    async def stay(channel: str, hearing: asyncio.Future[None]) -> None:
        while True:
            done, _ = await asyncio.wait(
                [hearing, ended], timeout=REJOIN_SECONDS, return_when=asyncio.FIRST_COMPLETED
            )
            if done:
                return
            await layer.group_add(group, channel)

    while not ended.done():
        try:
            channel = await layer.new_channel()
            await layer.group_add(group, channel)
            hearing = asyncio.create_task(hear(channel))
            try:
                await stay(channel, hearing)
            finally:
                hearing.cancel()
            await asyncio.wait([hearing])
            await layer.group_discard(group, channel)
            if not hearing.cancelled():
                hearing.result()
        except Exception as error:
            logger.warning("The channel layer is out of reach: %r", error)
            await asyncio.wait([ended], timeout=RESUBSCRIBE_SECONDS)
