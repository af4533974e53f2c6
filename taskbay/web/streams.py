"""For requests that stay open: long polls, event streams and downloads."""

import asyncio
import functools
import math
import time
from collections.abc import AsyncIterator, Callable, Collection, Iterator
from dataclasses import dataclass
from typing import NamedTuple
from uuid import UUID

from asgiref.sync import sync_to_async
from django.db import connections
from django.http import StreamingHttpResponse

from taskbay import live
from taskbay.db.threads import viewers
from taskbay.internals.requests import end_request_thread
from taskbay.tasks.changes import group_of
from taskbay.tasks.models import Conversation
from taskbay.web.lookout import Caller, Lookout, access_marks

# How long to go without looking at the database, in case a wake-up was lost or access has ended.
RECHECK_SECONDS = 5
EVENTS_A_READ = 200

_COALESCE_SECONDS = 0.05
_KEEP_ALIVE = ": keep-alive\n\n"


class Stretch(NamedTuple):
    """What one look at the database found, as Server-Sent Events."""

    frames: str
    more: bool = False  # The next look need not wait.
    ended: bool = False


def event_stream(frames: AsyncIterator[str]) -> StreamingHttpResponse:
    headers = {"X-Accel-Buffering": "no"}
    return StreamingHttpResponse(frames, content_type="text/event-stream", headers=headers)


@dataclass(frozen=True, slots=True, eq=False)
class Interest:
    """Who reads a stream, and which conversation's changes it tells of."""

    caller: Caller
    conversation_id: UUID


def marks_of(interests: Collection[Interest]) -> dict[Interest, object]:
    access = access_marks({each.caller for each in interests})
    conversations = Conversation.objects.filter(pk__in={each.conversation_id for each in interests})
    versions = dict(conversations.values_list("pk", "version"))
    return {each: (access[each.caller], versions.get(each.conversation_id)) for each in interests}


@functools.cache
def _lookout() -> Lookout[Interest]:
    return Lookout(marks_of, RECHECK_SECONDS)


async def follow(
    interest: Interest,
    look: Callable[[], Stretch],
    *,
    opening: str = "",
    deadline: float = math.inf,
) -> AsyncIterator[str]:
    """Look whenever there may be news, and at the deadline. No connection is held in between."""
    await release_request()
    keep_alive_at = 0.0  # Something goes out at once, since the headers wait for a body.
    if opening:
        yield opening
        keep_alive_at = _next_keep_alive()
    async with live.listen(group := group_of(interest.conversation_id)) as wakeups:
        with _lookout().watching(interest, functools.partial(wakeups.wake, group)):
            has_news = True
            while True:
                stretch = await viewers.run(look) if has_news else Stretch("")
                if stretch.frames or time.monotonic() >= keep_alive_at:
                    yield stretch.frames or _KEEP_ALIVE
                    keep_alive_at = _next_keep_alive()
                if stretch.ended:
                    return
                if not stretch.more:
                    if has_news:
                        await asyncio.sleep(_COALESCE_SECONDS)
                    woken = await wakeups.next(min(keep_alive_at, deadline) - time.monotonic())
                    has_news = bool(woken) or time.monotonic() >= deadline


def _next_keep_alive() -> float:
    """On a whole second, so that idle streams share their turns of the event loop."""
    return math.floor(time.monotonic() + RECHECK_SECONDS)


async def in_pieces(pieces: Iterator[bytes]) -> AsyncIterator[bytes]:
    """Django would read a plain iterator to its end before it sent the first byte."""
    await release_request()
    while (piece := await viewers.run(lambda: next(pieces, None))) is not None:
        yield piece


async def release_request() -> None:
    """Give up the request's database connection and thread, which Django keeps to its end.

    Later queries go through a pool.
    """
    await sync_to_async(connections.close_all)()
    end_request_thread()
