from uuid import UUID

from django.core.exceptions import BadRequest, PermissionDenied
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from console.common.guards import SignedInRequest, signed_in
from console.conversations import timeline
from console.conversations.forms import Composer
from console.conversations.timeline import Scope
from taskbay.agents.models import Agent
from taskbay.db.reads import snapshot
from taskbay.tasks.models import Conversation, Entry, Kind, Task

MORE_STEPS = 100


@signed_in
@require_safe
@snapshot()
def conversation(request: SignedInRequest, pk: UUID) -> HttpResponse:
    readable = Conversation.objects.readable_by(request.user).select_related("agent")
    viewing = Scope.by(request.user, get_object_or_404(readable, pk=pk))
    context = {
        "viewing": viewing,
        "window": timeline.window(viewing),
        "composer": Composer(request.user, viewing.agent, viewing.conversation),
    }
    return render(request, "console/conversations/page.html", context)


@signed_in
@require_safe
def new_conversation(request: SignedInRequest, pk: UUID) -> HttpResponse:
    agent = get_object_or_404(Agent.objects.readable_by(request.user), pk=pk)
    if not Agent.objects.operable_by(request.user).filter(pk=pk).exists():
        raise PermissionDenied
    composer = Composer(request.user, agent, initial=request.GET.dict())
    return render(request, "console/conversations/new.html", {"agent": agent, "composer": composer})


@signed_in
@require_safe
@snapshot()
def earlier(request: SignedInRequest, pk: UUID, of: type[Conversation | Task]) -> HttpResponse:
    subject = of.objects.readable_by(request.user).filter(pk=pk).first()
    if not subject:
        raise Http404
    viewing = Scope.by(request.user, subject)
    context = {"viewing": viewing, "window": timeline.window(viewing, _before(request))}
    return render(request, "console/conversations/window.html", context)


@signed_in
@require_safe
@snapshot()
def earlier_steps(request: SignedInRequest, pk: int) -> HttpResponse:
    activities = Entry.objects.readable_by(request.user).filter(kind=Kind.ACTIVITY)
    activity = get_object_or_404(activities, pk=pk)
    context = {
        "viewing": Scope(activity.conversation),
        "entry": activity,
        "steps": timeline.steps(activity, _before(request), MORE_STEPS),
    }
    return render(request, "console/conversations/steps.html", context)


def _before(request: SignedInRequest) -> int:
    try:
        return int(request.GET.get("before", "")[:18])
    except ValueError:
        raise BadRequest("`before` must be a position.") from None
