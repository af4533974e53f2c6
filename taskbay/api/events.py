"""A task's ledger, as Server-Sent Events."""

from dataclasses import dataclass
from uuid import UUID

from django.http import HttpRequest, StreamingHttpResponse
from ninja import Header, Router
from pydantic import BaseModel, Field

from taskbay.api.openapi import answering
from taskbay.api.schema import MAX_COUNTER
from taskbay.api.tasks import readable_task
from taskbay.protocol import exactjson
from taskbay.protocol.serializer import write_event
from taskbay.tasks.models import Task
from taskbay.web.auth import ApiRequest, current_user
from taskbay.web.lookout import Caller
from taskbay.web.streams import EVENTS_A_READ, Interest, Stretch, event_stream, follow

router = Router(tags=["Tasks"])


class Resume(BaseModel):
    after: int = Field(0, alias="Last-Event-ID", ge=0, le=MAX_COUNTER)


@router.get(
    "/tasks/{uuid:task_id}/events",
    openapi_extra=answering("text/event-stream", {200: "Each `data` is an A2aEvent."}, 400, 404),
)
def stream_events(
    request: ApiRequest, task_id: UUID, resume: Header[Resume]
) -> StreamingHttpResponse:
    """The task's events so far, then each new one. The stream ends when the task has."""
    task = readable_task(request.auth, task_id)
    reader = _Reader(request, task.pk, resume.after)
    interest = Interest(Caller.of(request, request.auth.pk), task.conversation_id)
    return event_stream(follow(interest, reader.look))


@dataclass(slots=True)
class _Reader:
    """A stream's place in the ledger."""

    request: HttpRequest
    task_id: UUID
    after: int

    def look(self) -> Stretch:
        user = current_user(self.request)
        tasks = Task.objects.defer("memory").filter(pk=self.task_id)
        task = tasks.readable_by(user).first() if user else None
        if not task:
            return Stretch("", ended=True)
        # The task is read first, so that the event which finished it cannot be missed.
        events, more = task.events.read_after(self.after, EVENTS_A_READ)
        self.after = events[-1].number if events else self.after
        frames = "".join(
            f"id: {event.number}\ndata: {exactjson.dumps(write_event(event.read()))}\n\n"
            for event in events
        )
        return Stretch(frames, more=more, ended=task.is_finished and not more)
