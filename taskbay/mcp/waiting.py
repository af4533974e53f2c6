"""Waiting for a conversation to change, with no thread and no database connection."""

import asyncio
import logging
import time
from collections.abc import Callable
from typing import TypeAlias, TypeVar
from uuid import UUID

from taskbay import live
from taskbay.db.threads import viewers
from taskbay.outages import outage_behind
from taskbay.tasks.changes import group_of
from taskbay.tasks.models import Conversation
from taskbay.web.lookout import Lookout, token_marks
from taskbay.web.streams import RECHECK_SECONDS

logger = logging.getLogger(__name__)

T = TypeVar("T")

_Waiter: TypeAlias = tuple[UUID, live.Wakeups]

_REST_SECONDS = 0.2  # An answer that streams changes its conversation many times a second.

_stopping = asyncio.Event()


async def wait_until(
    is_ready: Callable[[T], bool],
    found: T,
    look: Callable[[], T],
    conversation_id: UUID,
    seconds: float,
) -> T:
    """What `look` finds once that is ready, or else at the end. Each look checks access anew.

    An outage leaves it at what was `found` before. An error would have no id to go on with, so the
    model would ask or send again.
    """
    deadline = time.monotonic() + seconds

    def is_over() -> bool:
        return is_ready(found) or time.monotonic() >= deadline or _stopping.is_set()

    if is_over():
        return found
    async with live.listen(group_of(conversation_id)) as wakeups:
        with _lookout.watching((conversation_id, wakeups), wakeups.set):
            while not is_over():
                await wakeups.next(deadline - time.monotonic())
                if _stopping.is_set():
                    break
                try:
                    found = await viewers.run(look)
                except Exception as error:
                    if not (outage := outage_behind(error)):
                        raise
                    logger.warning("A waiting MCP call could not look: %s", outage)
                    _lookout.forget()
                if not is_over():
                    await asyncio.sleep(_REST_SECONDS)
    return found


def cut_short() -> None:
    """The process is stopping. Each call returns as if its time were up."""
    _stopping.set()
    _lookout.wake_all()


def _versions(waiters: list[_Waiter]) -> dict[_Waiter, object]:
    conversations = Conversation.objects.filter(pk__in={pk for pk, _ in waiters})
    rows = list(conversations.values_list("pk", "version", "agent"))
    tokens = token_marks({agent_id for _, _, agent_id in rows})
    versions = {pk: (version, tokens.get(agent_id)) for pk, version, agent_id in rows}
    return {waiter: versions.get(waiter[0]) for waiter in waiters}


_lookout = Lookout(_versions, RECHECK_SECONDS)
