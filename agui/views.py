from uuid import UUID

from django.conf import settings
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import get_object_or_404
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt

from agui.event_stream import frames
from agui.inputs import read_input
from agui.runs import start_run
from taskbay.accounts.models import Scope
from taskbay.agents.models import Agent
from taskbay.errors import Forbidden, NotFound
from taskbay.protocol.origins import origin_of
from taskbay.web.auth import authenticate
from taskbay.web.bodies import read_json
from taskbay.web.errors import error_response, render_error
from taskbay.web.streams import event_stream


@csrf_exempt  # `authenticate` checks a session's CSRF token, and an API token needs none.
@never_cache
def run_agent(request: HttpRequest, agent_id: UUID) -> HttpResponseBase:
    """Whatever can be refused is refused here, in the API's way, before the stream starts."""
    try:
        if not settings.A2A_AGUI_ENABLED:
            raise NotFound("The AG-UI adapter is off. A2A_AGUI_ENABLED=true turns it on.")
        _check_origin(request)
        if request.method != "POST":
            response = error_response(405, "method_not_allowed", "This route takes POST.")
            response["Allow"] = "POST"
            return response
        user = authenticate(request)
        user.require_scope(Scope.SEND)
        user.require_scope(Scope.READ)  # A run streams its thread back.
        agent = get_object_or_404(Agent.objects.readable_by(user), pk=agent_id)
        run = read_input(read_json(request), request.GET.get("skillId", ""))
        command = start_run(user, agent, run)
    except Exception as error:
        return render_error(request, error)
    return event_stream(frames(request, run, command))


def _check_origin(request: HttpRequest) -> None:
    """Also with a token, which has no place in another site's pages."""
    ours = {origin_of(request.build_absolute_uri("/")), origin_of(settings.TASKBAY_PUBLIC_URL)}
    origin = request.headers.get("Origin")
    if origin is not None and origin_of(origin) not in ours - {""}:
        raise Forbidden("Pages of other origins may not start runs.", code="cross_origin")
