"""The API's routes. Whatever reaches /api is answered in JSON, even if no route wants it."""

from collections.abc import Callable
from functools import wraps
from importlib.metadata import version
from typing import Any

from asgiref.sync import iscoroutinefunction
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.urls import URLPattern, re_path
from django.views.decorators.csrf import csrf_exempt
from ninja.errors import HttpError, ValidationError

from taskbay.api import (
    agent_settings,
    agent_trust,
    agents,
    approvals,
    assignments,
    audit,
    channels,
    commands,
    conversations,
    downloads,
    events,
    exports,
    forms,
    grants,
    inbox,
    insights,
    invitations,
    me,
    notes,
    notifications,
    outgoing,
    policies,
    quotas,
    rules,
    search,
    shares,
    sign_in,
    slack,
    surfaces,
    tasks,
    teams,
    tokens,
    users,
    webhook,
)
from taskbay.api.openapi import DescribedAPI
from taskbay.api.scopes import SETTINGS
from taskbay.web.bodies import ExactParser, ExactRenderer, json_response
from taskbay.web.errors import error_response, render_error

api = DescribedAPI(
    title="Taskbay",
    version=version("taskbay"),
    description="Start, follow and answer the work of agents.",
    urls_namespace="api",
    auth=SETTINGS,
    parser=ExactParser(),
    renderer=ExactRenderer(),
    openapi_url=None,
    docs_url=None,
)
# Ninja's own handlers for these answer in another shape.
for handled in Exception, Http404, HttpError, ValidationError:
    api.add_exception_handler(handled, render_error)

# Routes are tried in order, and the webhook's are the busiest.
for module in (
    *(webhook, agents, grants, commands, tasks, events),
    *(conversations, approvals, policies, rules, quotas, downloads, me),
    *(shares, search, audit),
    *(assignments, notes, inbox),
    *(agent_settings, agent_trust, forms, surfaces, exports, insights),
    *(tokens, users, teams, notifications, channels, slack),
    *(outgoing, invitations, sign_in),
):
    api.add_router("", module.router)


@api.get("/openapi.json", auth=None, include_in_schema=False)
def openapi(request: HttpRequest) -> HttpResponse:
    return json_response(api.get_openapi_schema(path_prefix="/api/"))


@csrf_exempt
def unknown_route(request: HttpRequest) -> HttpResponse:
    return error_response(404, "not_found", "There is no such route. See /api/openapi.json.")


def _finish(response: HttpResponseBase) -> HttpResponseBase:
    if response.status_code == 405:  # Ninja words this one itself, past every handler.
        allowed = ", ".join(sorted(response["Allow"].split(", ")))
        response = error_response(405, "method_not_allowed", f"This route takes {allowed}.")
        response["Allow"] = allowed
    response["Cache-Control"] = "no-store"
    return response


def _finished(view: Callable[..., Any]) -> Callable[..., Any]:
    def plain(request: HttpRequest, **path: Any) -> HttpResponseBase:
        return _finish(view(request, **path))

    async def awaiting(request: HttpRequest, **path: Any) -> HttpResponseBase:
        return _finish(await view(request, **path))

    return wraps(view)(awaiting if iscoroutinefunction(view) else plain)


app_name = "api"
urlpatterns = [
    *(
        URLPattern(route.pattern, _finished(route.callback), name=route.name)
        for route in api.urls[0]
        if isinstance(route, URLPattern) and route.name != "api-root"
    ),
    re_path("", unknown_route),
]
