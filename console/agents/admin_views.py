"""What an admin does to a connected agent."""

from uuid import UUID

from django.contrib import messages
from django.forms import model_to_dict
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.debug import sensitive_post_parameters

from console.agents.connect_views import issue_token, webhook_url
from console.agents.forms import CredentialsForm, GrantForm, OverlapForm, PolicyForm
from console.common.guards import SignedInRequest, admin_only, post_only
from taskbay.agents import editing, registry, webhook_tokens
from taskbay.agents.access import give_grant, revoke_grant
from taskbay.agents.models import Agent, Grant
from taskbay.approvals import policies
from taskbay.approvals.models import Policy
from taskbay.approvals.rules.models import Effect
from taskbay.inbox import escalations
from taskbay.protocol.dialects import FileEncoding
from taskbay.tasks import privacy


@admin_only
@post_only
def refresh(request: SignedInRequest, agent_id: UUID) -> HttpResponse:
    agent = get_object_or_404(Agent.objects.exclude(card_url=""), pk=agent_id)
    if registry.refresh_card(agent):
        messages.success(request, "The card is up to date.")
    return redirect(agent)


@sensitive_post_parameters("secret")
@admin_only
def settings(request: SignedInRequest, agent_id: UUID) -> HttpResponse:
    agent = get_object_or_404(Agent, pk=agent_id)
    initial = {"scheme": agent.auth_scheme, "header": agent.auth_header}
    initial |= agent.oauth_client_json or {}
    form = CredentialsForm(request.POST or None, initial=initial)
    if form.is_valid():
        registry.change_credentials(agent, *form.credentials, by=request.user)
        messages.success(request, f"Credentials {'saved' if agent.auth_scheme else 'removed'}.")
        return redirect("agent_settings", agent.pk)
    context = {
        "agent": agent,
        "form": form,
        "url": webhook_url(request, agent),
        "can_discover": registry.can_discover(agent),
        "overlap_form": OverlapForm(),
        "obstacle_to_deleting": editing.obstacle_to_deleting(agent),
    }
    return render(request, "console/agents/settings.html", context)


@admin_only
@post_only
def discovery(request: SignedInRequest, agent_id: UUID) -> HttpResponse:
    agent = get_object_or_404(Agent, pk=agent_id)
    enabled = request.POST.get("enabled") == "true" and registry.can_discover(agent)
    registry.set_discovery(agent, enabled=enabled, by=request.user)
    messages.success(request, f"Discovery is {'on' if enabled else 'off'}.")
    return redirect("agent_settings", agent.pk)


@admin_only
@post_only
def file_encoding(request: SignedInRequest, agent_id: UUID) -> HttpResponse:
    agent = get_object_or_404(Agent, pk=agent_id)
    if agent.has_file_encoding and (chosen := request.POST.get("encoding")) in list(FileEncoding):
        registry.set_file_encoding(agent, FileEncoding(str(chosen)), by=request.user)
        messages.success(request, f"Files are now encoded {chosen}.")
    return redirect("agent_settings", agent.pk)


@admin_only
def policy(request: SignedInRequest, agent_id: UUID) -> HttpResponse:
    agent = get_object_or_404(Agent, pk=agent_id)
    stored = Policy.of(agent.pk)
    initial = model_to_dict(stored) | {"people": stored.people_needed}
    form = PolicyForm(request.POST if request.method == "POST" else None, initial=initial)
    if form.is_valid():
        policies.set_policy(agent, **form.cleaned_data, by=request.user)
        messages.success(request, "The policy is saved. It applies to pending requests too.")
        return redirect("agent_policy", agent.pk)
    context = {
        "agent": agent,
        "form": form,
        "recognised": policies.recognised(agent, request.user),
        "has_approving_rules": agent.rules.in_force().filter(then=Effect.APPROVE).exists(),
        "covers_nothing": policies.covers_nothing(agent),
        "shortfall": escalations.shortfall(agent),
    }
    return render(request, "console/agents/policy.html", context)


@admin_only
@post_only
def rotate_token(request: SignedInRequest, agent_id: UUID) -> HttpResponse:
    agent, form = get_object_or_404(Agent, pk=agent_id), OverlapForm(request.POST)
    if not form.is_valid():
        return HttpResponse("Choose how long the old token works.", "text/plain", 400)
    return issue_token(request, agent, form.cleaned_data["overlap"] or 0)


@admin_only
@post_only
def end_overlap(request: SignedInRequest, agent_id: UUID) -> HttpResponse:
    webhook_tokens.end_overlap(get_object_or_404(Agent, pk=agent_id), by=request.user)
    messages.success(request, "The previous token no longer works.")
    return redirect("agent_settings", agent_id)


@admin_only
def access(request: SignedInRequest, agent_id: UUID) -> HttpResponse:
    agent = get_object_or_404(Agent, pk=agent_id)
    form = GrantForm(agent, request.POST or None)
    if form.is_valid():
        data = form.cleaned_data
        grant = give_grant(agent, data["holder"], data["level"], data["skill"], by=request.user)
        messages.success(request, f"{grant}.")
        return redirect("agent_access", agent.pk)
    grants = agent.grants.select_related("user", "team").order_by("pk")
    context = {"agent": agent, "form": form, "grants": grants, "policy": Policy.of(agent.pk)}
    return render(request, "console/agents/access.html", context)


@admin_only
@post_only
def default_privacy(request: SignedInRequest, agent_id: UUID) -> HttpResponse:
    agent = get_object_or_404(Agent, pk=agent_id)
    privacy.set_default(agent, private=request.POST.get("private") == "true", by=request.user)
    return redirect("agent_access", agent.pk)


@admin_only
@post_only
def revoke(request: SignedInRequest, grant_id: int) -> HttpResponse:
    grant = get_object_or_404(Grant, pk=grant_id)
    revoke_grant(grant, by=request.user)
    messages.success(request, f"The grant to {grant.user or grant.team} is revoked.")
    return redirect("agent_access", grant.agent_id)
