"""A task's ledger, as Server-Sent Events."""

import asyncio
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass
from uuid import UUID

from django.http import HttpRequest, StreamingHttpResponse
from ninja import Header, Router
from pydantic import BaseModel, Field

from taskbay import live
from taskbay.api.openapi import answering
from taskbay.api.schema import MAX_COUNTER
from taskbay.api.tasks import readable_task
from taskbay.db.threads import viewers
from taskbay.protocol import exactjson
from taskbay.protocol.writing import write_event
from taskbay.tasks import changes
from taskbay.tasks.models import Task
from taskbay.web.auth import ApiRequest, current_user
from taskbay.web.waiting import RECHECK_SECONDS, release_request

router = Router(tags=["Tasks"])

_EVENTS_A_READ = 200
_COALESCE_SECONDS = 0.05
_KEEP_ALIVE = ": keep-alive\n\n"


class Resume(BaseModel):
    after: int = Field(0, alias="Last-Event-ID", ge=0, le=MAX_COUNTER)


@dataclass(frozen=True, slots=True)
class _Stretch:
    """What one look at the ledger found."""

    frames: str
    last: int
    more: bool = False
    ended: bool = False


@router.get(
    "/tasks/{uuid:task_id}/events",
    openapi_extra=answering("text/event-stream", {200: "Each `data` is an A2aEvent."}, 400, 404),
)
def stream_events(
    request: ApiRequest, task_id: UUID, resume: Header[Resume]
) -> StreamingHttpResponse:
    """The task's events so far, then each new one. The stream ends when the task has."""
    return StreamingHttpResponse(
        _frames(request, readable_task(request.auth, task_id), resume.after),
        content_type="text/event-stream",
        headers={"X-Accel-Buffering": "no"},
    )


async def _frames(request: HttpRequest, task: Task, after: int) -> AsyncIterator[str]:
    await release_request()
    keep_alive_at = 0.0  # The first goes at once, since the headers wait for a body.
    async with live.listen(changes.group_of(task.conversation_id)) as wakeups:
        while True:
            stretch = await viewers.run(_read, request, task.pk, after)
            after = stretch.last
            if stretch.frames or time.monotonic() >= keep_alive_at:
                yield stretch.frames or _KEEP_ALIVE
                keep_alive_at = time.monotonic() + RECHECK_SECONDS
            if stretch.ended:
                return
            if not stretch.more:
                await asyncio.sleep(_COALESCE_SECONDS)
                await wakeups.next(RECHECK_SECONDS)


def _read(request: HttpRequest, task_id: UUID, after: int) -> _Stretch:
    user = current_user(request)
    task = Task.objects.readable_by(user).filter(pk=task_id).first() if user else None
    if not task:
        return _Stretch("", after, ended=True)
    # The task is read first, so that the event which finished it cannot be missed.
    events = list(task.events.filter(number__gt=after).order_by("number")[:_EVENTS_A_READ])
    frames = "".join(
        f"id: {event.number}\ndata: {exactjson.dumps(write_event(event.read()))}\n\n"
        for event in events
    )
    more = len(events) == _EVENTS_A_READ
    last = events[-1].number if events else after
    return _Stretch(frames, last, more=more, ended=task.is_finished and not more)
