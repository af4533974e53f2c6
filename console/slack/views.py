import json
from urllib.parse import urlencode
from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_safe

from console.common.guards import SignedInRequest, admin_only, post_only, signed_in
from console.slack.forms import RouteForm, TokensForm
from taskbay.accounts.models import User
from taskbay.agents.models import Agent
from taskbay.errors import Refusal
from taskbay.slack import accounts, installation
from taskbay.slack.models import Account, Installation, Route
from taskbay.web.links import console_url

_NEW_APP = "https://api.slack.com/apps?" + urlencode(
    {"new_app": 1, "manifest_json": json.dumps(installation.MANIFEST)}
)


@require_safe
@signed_in
def settings(request: SignedInRequest) -> HttpResponse:
    return _page(request, TokensForm())


@signed_in
@post_only
def link(request: SignedInRequest) -> HttpResponse:
    return _page(request, TokensForm(), installation.link_command(request.user))


@signed_in
@post_only
def unlink(request: SignedInRequest) -> HttpResponse:
    accounts.unlink(request.user, by=request.user)
    messages.success(request, "Your Slack account is unlinked.")
    return redirect("slack_settings")


@admin_only
@post_only
def unlink_other(request: SignedInRequest, user_id: int) -> HttpResponse:
    user = get_object_or_404(User, pk=user_id)
    accounts.unlink(user, by=request.user)
    messages.success(request, f"The Slack account of {user} is unlinked.")
    return redirect("slack_settings")


@sensitive_post_parameters()
@admin_only
@post_only
def install(request: SignedInRequest) -> HttpResponse:
    form = TokensForm(request.POST)
    if form.is_valid():
        try:
            installation.install(
                **form.cleaned_data, console_url=console_url(request), by=request.user
            )
        except Refusal as refusal:
            form.add_error(None, str(refusal))
        else:
            messages.success(request, "Slack accepts both tokens, and they are saved.")
            return redirect("slack_settings")
    return _page(request, form)


@admin_only
@post_only
def uninstall(request: SignedInRequest) -> HttpResponse:
    installation.uninstall(by=request.user)
    messages.success(request, "The Slack app is removed.")
    return redirect("slack_settings")


@admin_only
def route(request: SignedInRequest, agent_id: UUID) -> HttpResponse:
    agent = get_object_or_404(Agent, pk=agent_id)
    old = Route.objects.filter(agent=agent).first()
    initial = {"channel": old.channel, "shows_content": old.shows_content} if old else {}
    form = RouteForm(request.POST if request.method == "POST" else None, initial=initial)
    if form.is_valid():
        try:
            installation.choose_channel(agent, **form.cleaned_data, by=request.user)
        except Refusal as refusal:
            form.add_error(None, str(refusal))
        else:
            messages.success(request, "The Slack settings are saved.")
            return redirect("agent_slack", agent.pk)
    return render(request, "console/slack/route.html", {"agent": agent, "form": form, "saved": old})


def _page(request: SignedInRequest, form: TokensForm, command: str = "") -> HttpResponse:
    context: dict[str, object] = {
        "app": Installation.objects.first(),
        "account": Account.objects.filter(user=request.user).first(),
        "command": command,
        "code_minutes": accounts.CODE_MINUTES,
    }
    if request.user.is_admin:
        context |= {
            "form": form,
            "manifest": json.dumps(installation.MANIFEST, indent=2),
            "new_app_url": _NEW_APP,
            "routes": Route.objects.select_related("agent").order_by("agent__name"),
            "accounts": Account.objects.select_related("user").order_by("user__username"),
        }
    return render(request, "console/slack/settings.html", context)
