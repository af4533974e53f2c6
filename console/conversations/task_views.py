"""One task: its timeline, its artifacts and the events that they were made from."""

from uuid import UUID

from django.core.exceptions import BadRequest
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from console.common.guards import SignedInRequest, signed_in
from console.conversations import timeline
from console.conversations.timeline import Scope
from console.rendering.originals import originals
from taskbay.db.reads import snapshot
from taskbay.tasks.models import Conversation, Task

EVENTS = 50
ARTIFACTS = 50


@signed_in
@require_safe
@snapshot()
def task(request: SignedInRequest, pk: UUID) -> HttpResponse:
    readable = Task.objects.readable_by(request.user)
    task = get_object_or_404(readable.select_related("agent", "conversation", "started_by"), pk=pk)
    viewing = Scope.by(request.user, task)
    conversations = Conversation.objects.readable_by(request.user)
    context = {
        "viewing": viewing,
        "window": timeline.window(viewing),
        "artifacts": task.entries.artifacts().defer("parts", "excerpt")[:ARTIFACTS],
        "may_read_conversation": conversations.filter(pk=task.conversation_id).exists(),
    }
    return render(request, "console/conversations/task/page.html", context | _events(task, 0))


@signed_in
@require_safe
def events(request: SignedInRequest, pk: UUID) -> HttpResponse:
    task = get_object_or_404(Task.objects.readable_by(request.user), pk=pk)
    try:
        after = int(request.GET.get("after", "")[:18])
    except ValueError:
        raise BadRequest("`after` must be an event's number.") from None
    return render(request, "console/conversations/task/events.html", _events(task, after))


def _events(task: Task, after: int) -> dict[str, object]:
    page = originals(task.events.filter(number__gt=after).order_by("number"), EVENTS)
    return {"task": task, "originals": page, "last": page[-1].event.number if page else after}
