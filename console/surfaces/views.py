from django.http import HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404
from django_htmx.http import HttpResponseClientRedirect

from a2ui.actions import Press
from a2ui.fields import Unacceptable
from console.common.guards import SignedInRequest, action
from taskbay.tasks.models import Surface
from taskbay.tasks.surfaces import choose_for_question, press_button, readable_surfaces


@action
def press(request: SignedInRequest, pk: int) -> HttpResponse:
    """Answers static/js/surfaces.js with the errors to show, or the version that has the input."""
    surface = _readable(request, pk)
    posted = request.POST
    button, _, seal = posted.get("button", "").partition(":")
    try:
        command = press_button(
            request.user,
            surface.pk,
            Press(button, seal, dict(posted.lists())),
            occasion=posted.get("occasion", ""),
            key=posted.get("key", ""),
        )
    except Unacceptable as unacceptable:
        return JsonResponse({"errors": unacceptable.errors}, status=422)
    if command.conversation_id != surface.conversation_id:
        return HttpResponseClientRedirect(command.conversation.get_absolute_url())
    return JsonResponse({"version": surface.conversation.version})


@action
def choose(request: SignedInRequest, pk: int) -> HttpResponse:
    choose_for_question(request.user, _readable(request, pk), request.POST.get("question", ""))
    return HttpResponse(status=204)


def _readable(request: SignedInRequest, pk: int) -> Surface:
    return get_object_or_404(readable_surfaces(request.user).only("conversation"), pk=pk)
