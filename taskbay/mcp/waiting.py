"""Waiting for a conversation to change, with no thread and no database connection."""

import asyncio
import time
from collections.abc import Callable
from typing import TypeAlias, TypeVar
from uuid import UUID

from taskbay import live
from taskbay.db.threads import viewers
from taskbay.tasks.changes import group_of
from taskbay.tasks.models import Conversation
from taskbay.web.lookout import Lookout
from taskbay.web.streams import RECHECK_SECONDS

T = TypeVar("T")

_Waiter: TypeAlias = tuple[UUID, live.Wakeups]

_REST_SECONDS = 0.2  # An answer that streams changes its conversation many times a second.


async def wait_until(
    is_ready: Callable[[T], bool], look: Callable[[], T], conversation_id: UUID, seconds: float
) -> T:
    """What `look` finds once that is ready, or else at the end. Each look checks access anew."""
    deadline = time.monotonic() + seconds
    async with live.listen(group_of(conversation_id)) as wakeups:
        with _lookout.watching((conversation_id, wakeups), wakeups.set):
            while True:
                await wakeups.next(max(deadline - time.monotonic(), 0))
                found = await viewers.run(look)
                if is_ready(found) or time.monotonic() >= deadline:
                    return found
                await asyncio.sleep(_REST_SECONDS)


def _versions(waiters: list[_Waiter]) -> dict[_Waiter, object]:
    conversations = Conversation.objects.filter(pk__in={pk for pk, _ in waiters})
    versions = dict(conversations.values_list("pk", "version"))
    return {waiter: versions.get(waiter[0]) for waiter in waiters}


_lookout = Lookout(_versions, RECHECK_SECONDS)
