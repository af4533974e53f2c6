"""The endpoint: who may call it, and the hand-over to the SDK."""

import asyncio
from importlib import import_module

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt

from taskbay.accounts.ratelimit import spend
from taskbay.agents.models import Agent
from taskbay.api.webhook_reports import rate_key
from taskbay.db.threads import viewers
from taskbay.errors import Conflict, Forbidden, Refusal
from taskbay.mcp import agent_tools, person_tools
from taskbay.mcp.tools import Tool
from taskbay.protocol.origins import names_own_machine, origin_of
from taskbay.turns import working_for
from taskbay.web.auth import token_holder
from taskbay.web.errors import render_error
from taskbay.web.streams import release_request


@csrf_exempt
@never_cache
async def endpoint(request: HttpRequest) -> HttpResponse:
    await release_request()
    try:
        _check_origin(request)
        caller, tools = await viewers.run(_admit, request)
    except Refusal as refusal:
        return render_error(request, refusal)
    working_for.set(caller)
    # The SDK takes most of a second to import. No start waits for that, and no other request.
    sdk = await asyncio.to_thread(import_module, "taskbay.mcp.sdk")
    response: HttpResponse = await sdk.serve(request, tools)
    return response


def _check_origin(request: HttpRequest) -> None:
    """Without a public URL any Host is let in, so a page could point its own name at us."""
    if (origin := request.headers.get("Origin")) is None:
        return
    own = f"{request.scheme}://{request.get_host()}"
    allowed = {settings.TASKBAY_PUBLIC_URL, origin_of(own) if names_own_machine(own) else ""}
    if origin_of(origin) not in allowed - {""}:
        raise Forbidden("A page of another origin may not call this.", code="bad_origin")


def _admit(request: HttpRequest) -> tuple[object, list[Tool]]:
    caller = token_holder(request)
    if not isinstance(caller, Agent):
        return caller.pk, person_tools.TOOLS
    if caller.is_called:
        raise Conflict(
            "Taskbay calls this agent, so it could not collect an answer here."
            " Register a program for your MCP client, and use that one's token."
        )
    spend(rate_key(caller.pk), settings.TASKBAY_WEBHOOKS_PER_MINUTE, "webhook requests")
    return caller.pk, agent_tools.TOOLS
