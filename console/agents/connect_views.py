"""Adding an agent: by its card, or as a program that only calls the webhook."""

import secrets
import shlex
from string import Template

from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.debug import sensitive_post_parameters
from django_htmx.http import HttpResponseClientRedirect, replace_url

from console.agents.forms import ConnectForm, RegisterForm
from console.agents.mcp import mcp_snippet
from console.common.guards import SignedInRequest, admin_only
from taskbay.accounts import formkeys
from taskbay.agents import registry, trust, webhook_tokens
from taskbay.agents.models import Agent
from taskbay.web.links import absolute_url, console_url

_ENVIRONMENT = Template("""\
export TASKBAY_WEBHOOK_URL=$url
export TASKBAY_WEBHOOK_TOKEN=$token""")

_PYTHON = """\
from taskbay_client import Desk
desk = Desk()
print(desk.ask("Can you see this?").text)"""

_EXAMPLE = Template("""\
curl $url \\
  -H 'Authorization: Bearer $token' \\
  -H 'Content-Type: application/json' \\
  -d '{"statusUpdate": {"taskId": "hello-$task", "status": {
        "state": "TASK_STATE_INPUT_REQUIRED",
        "message": {"role": "ROLE_AGENT", "parts": [{"text": "Can you see this?"}]}}}}'""")


@sensitive_post_parameters("secret", "client_key", "client_certificate", "ca", "card_keys")
@admin_only
def connect(request: SignedInRequest) -> HttpResponse:
    form = ConnectForm(request.POST or None)
    if not form.is_valid():
        return render(request, "console/agents/connect.html", {"form": form})
    agent = form.agent
    trust.set_identify(
        agent, enabled=form.cleaned_data["identify"], console_url=console_url(request)
    )
    if "connect" in request.POST and form.is_reviewed:
        return issue_token(request, agent)
    context = {
        "form": form,
        "agent": agent,
        "problems": registry.problems_of(agent),
        "twin": Agent.objects.filter(card_url=agent.card_url).order_by("-enabled").first(),
        "changed": "connect" in request.POST,
    }
    return render(request, "console/agents/connect.html", context)


@admin_only
def register(request: SignedInRequest) -> HttpResponse:
    form = RegisterForm(request.POST or None)
    if not form.is_valid():
        return render(request, "console/agents/register.html", {"form": form})
    agent = registry.webhook_agent(form.cleaned_data["name"], form.cleaned_data["extensions"])
    return issue_token(request, agent)


@transaction.atomic
def issue_token(request: SignedInRequest, agent: Agent, overlap_seconds: int = 0) -> HttpResponse:
    """Connect a new agent, or replace the token of one that is connected."""
    is_new = agent._state.adding
    if formkeys.is_repeat(request):
        messages.warning(request, formkeys.REPEATED)
        url = reverse("agents") if is_new else reverse("agent_settings", args=[agent.pk])
        return HttpResponseClientRedirect(url) if "HX-Request" in request.headers else redirect(url)
    if is_new:
        return show_token(request, agent, registry.connect(agent, by=request.user), is_new=True)
    token = webhook_tokens.rotate_webhook_token(
        agent, overlap_seconds=overlap_seconds, by=request.user
    )
    return show_token(request, agent, token)


def show_token(
    request: SignedInRequest, agent: Agent, token: str, *, is_new: bool = False
) -> HttpResponse:
    """Answer in place: across a redirect, the token would have to be stored somewhere."""
    url = shlex.quote(webhook_url(request, agent))
    example = _EXAMPLE.substitute(url=url, token=token, task=secrets.token_hex(3))
    context = {"agent": agent, "token": token, "is_new": is_new, "example": example}
    context |= {"environment": _ENVIRONMENT.substitute(url=url, token=token), "python": _PYTHON}
    context["mcp_snippet"] = mcp_snippet(request, token)
    response = render(request, "console/agents/token.html", context)
    return replace_url(response, agent.get_absolute_url())


def webhook_url(request: SignedInRequest, agent: Agent) -> str:
    return absolute_url(request, f"/api/webhooks/a2a/{agent.pk}")
