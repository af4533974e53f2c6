"""Wake-ups over the channel layer.

The layer may drop messages, so they carry no content: whoever wakes reads the database, and
looks again after a timeout in case a message was lost. A message names the groups to wake. Each
process subscribes once and hears them all, so one commit is one message and a listener is free.
"""

import asyncio
import functools
import logging
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager, suppress
from contextvars import Context

from asgiref.sync import async_to_sync
from channels import DEFAULT_CHANNEL_LAYER
from channels.layers import channel_layers
from django.db import transaction

logger = logging.getLogger(__name__)

EVERYONE = "wakeups"
RESUBSCRIBE_SECONDS = 1
UNSUBSCRIBE_SECONDS = 2
# The in-memory layer drops a member after a day, or once a message to it has waited for a minute.
REJOIN_SECONDS = 30

# An in-memory listener only wakes for a message that is sent on its own event loop, and the Redis
# layer connects anew for each loop.
_loop: asyncio.AbstractEventLoop | None = None


class _Post:
    """One event loop's listeners, their subscription, and the wake-ups that it has yet to send."""

    receiver: asyncio.Task[None]
    ended: asyncio.Future[None]

    def __init__(self) -> None:
        self.listeners: dict[str, set[Wakeups]] = {}
        self.subscribers = 0
        self.unsent: set[str] = set()
        self.sender: asyncio.Task[None] | None = None


@functools.lru_cache(maxsize=8)
def _post_of(loop: asyncio.AbstractEventLoop) -> _Post:
    return _Post()


def _post() -> _Post:
    return _post_of(asyncio.get_running_loop())


def offer_loop() -> None:
    """Have other threads' wake-ups sent on the running loop, unless one is in use already."""
    global _loop
    if not (_loop and _loop.is_running()):
        _loop = asyncio.get_running_loop()


def announce(group: str) -> None:
    """Wake a group's listeners once the current transaction commits."""
    announce_all([group])


def announce_all(groups: Sequence[str]) -> None:
    def send() -> None:
        if _loop and _loop.is_running():
            _loop.call_soon_threadsafe(_send_soon, groups)
        else:
            async_to_sync(_send)(groups)

    if groups:
        transaction.on_commit(send)


def _send_soon(groups: Iterable[str]) -> None:
    """Those that come while one message is on its way go together in the next."""

    async def send_all() -> None:
        while waiting := list(post.unsent):
            post.unsent.clear()
            await _send(waiting)

    post = _post()
    post.unsent.update(groups)
    if not post.sender or post.sender.done():
        post.sender = asyncio.create_task(send_all())


async def _send(groups: Sequence[str]) -> None:
    try:
        message = {"type": "wake", "groups": groups}
        await channel_layers[DEFAULT_CHANNEL_LAYER].group_send(EVERYONE, message)
    except Exception as error:
        logger.warning("A wake-up was not sent: %r", error)


class Wakeups(asyncio.Event):
    """What one listener has heard, of the groups that it has joined."""

    def __init__(self) -> None:
        super().__init__()
        self._woken: set[str] = set()

    def join(self, group: str) -> None:
        """This counts as a wake-up, to cover the time before it."""
        _post().listeners.setdefault(group, set()).add(self)
        self.wake(group)

    def leave(self, group: str) -> None:
        listeners = _post().listeners
        listeners[group].remove(self)
        if not listeners[group]:
            del listeners[group]

    def wake(self, group: str) -> None:
        self._woken.add(group)
        self.set()

    async def next(self, timeout: float) -> set[str]:
        """The groups that were woken since the last call, once there is one or the time is up."""
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                await self.wait()
        self.clear()
        woken, self._woken = self._woken, set()
        return woken


@asynccontextmanager
async def listen(group: str) -> AsyncIterator[Wakeups]:
    """Hear of one group's announcements."""
    async with subscription():
        wakeups = Wakeups()
        wakeups.join(group)
        try:
            yield wakeups
        finally:
            wakeups.leave(group)


@asynccontextmanager
async def subscription() -> AsyncIterator[None]:
    """Keep this process subscribed, without which no `Wakeups` hears anything."""
    global _loop
    _loop, post = asyncio.get_running_loop(), _post()
    if not post.subscribers:
        post.ended = _loop.create_future()
        post.receiver = _loop.create_task(_subscribe(post, post.ended), context=Context())
    post.subscribers += 1
    try:
        yield
    finally:
        post.subscribers -= 1
        if not post.subscribers:
            # Not by cancelling, which the Redis client may swallow in the middle of a command.
            post.ended.set_result(None)
            await asyncio.wait([post.receiver], timeout=UNSUBSCRIBE_SECONDS)


async def _subscribe(post: _Post, ended: asyncio.Future[None]) -> None:
    layer = channel_layers[DEFAULT_CHANNEL_LAYER]

    async def hear(channel: str) -> None:
        woken = list(post.listeners)  # Anything may have happened while there was no subscription.
        while True:
            for group in woken:
                for wakeups in post.listeners.get(group, ()):
                    wakeups.wake(group)
            woken = (await layer.receive(channel))["groups"]

    async def stay(channel: str, hearing: asyncio.Future[None]) -> None:
        while True:
            done, _ = await asyncio.wait(
                [hearing, ended], timeout=REJOIN_SECONDS, return_when=asyncio.FIRST_COMPLETED
            )
            if done:
                return
            await layer.group_add(EVERYONE, channel)

    while not ended.done():
        try:
            channel = await layer.new_channel()
            await layer.group_add(EVERYONE, channel)
            hearing = asyncio.create_task(hear(channel))
            try:
                await stay(channel, hearing)
            finally:
                hearing.cancel()
            await asyncio.wait([hearing])
            await layer.group_discard(EVERYONE, channel)
            if not hearing.cancelled():
                hearing.result()
        except Exception as error:
            logger.warning("The channel layer is out of reach: %r", error)
            await asyncio.wait([ended], timeout=RESUBSCRIBE_SECONDS)
