"""An agent's Trust tab. Each of its forms changes one thing, so a stale tab undoes nothing else."""

from collections.abc import Callable
from typing import TypeVar
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_safe

from console.agents.trust_forms import CaForm, CardKeysForm, ClientCertificateForm
from console.common.guards import SignedInRequest, admin_only, post_only
from console.common.refusals import explaining
from taskbay.agents import certificates, identity, trust
from taskbay.agents.models import Agent
from taskbay.errors import Refusal
from taskbay.web.links import console_url

F = TypeVar("F", bound=forms.Form)


@require_safe
@admin_only
def page(request: SignedInRequest, agent_id: UUID) -> HttpResponse:
    return _draw(request, agent_id)


@admin_only
@post_only
def identify(request: SignedInRequest, agent_id: UUID) -> HttpResponse:
    agent, enabled = get_object_or_404(Agent, pk=agent_id), request.POST.get("enabled") == "true"
    with explaining(request):
        url = console_url(request)
        trust.change_identify(agent, enabled=enabled, console_url=url, by=request.user)
        messages.success(request, f"The agent is {'now' if enabled else 'not'} told who writes.")
    return redirect("agent_trust", agent_id)


@admin_only
@post_only
def rotate_keys(request: SignedInRequest, agent_id: UUID) -> HttpResponse:
    agent, withdraw = get_object_or_404(Agent, pk=agent_id), "withdraw" in request.POST
    with explaining(request):
        identity.rotate_keys(withdraw=withdraw, seen=request.POST.get("kid", ""), by=request.user)
        fate = "ones are withdrawn" if withdraw else "one stays published for an hour"
        messages.success(request, f"A new key signs. The old {fate}.")
    return redirect("agent_trust", agent.pk)


@sensitive_post_parameters()
@admin_only
@post_only
def ca(request: SignedInRequest, agent_id: UUID) -> HttpResponse:
    def act(agent: Agent, form: CaForm) -> None:
        trust.change_certificates(agent, ca=form.cleaned_data["ca"], by=request.user)

    return _save(request, agent_id, CaForm, "ca_form", act)


@sensitive_post_parameters()
@admin_only
@post_only
def client_certificate(request: SignedInRequest, agent_id: UUID) -> HttpResponse:
    def act(agent: Agent, form: ClientCertificateForm) -> None:
        trust.change_certificates(agent, client=form.client, by=request.user)

    return _save(request, agent_id, ClientCertificateForm, "client_form", act)


@sensitive_post_parameters()
@admin_only
@post_only
def card_keys(request: SignedInRequest, agent_id: UUID) -> HttpResponse:
    def act(agent: Agent, form: CardKeysForm) -> None:
        trust.pin_card_keys(agent, form.cleaned_data["card_keys"], by=request.user)

    return _save(request, agent_id, CardKeysForm, "keys_form", act)


def _save(
    request: SignedInRequest,
    agent_id: UUID,
    kind: type[F],
    name: str,
    act: Callable[[Agent, F], None],
) -> HttpResponse:
    """Only Remove removes: a form that is saved empty is a slip."""
    agent, removes = get_object_or_404(Agent, pk=agent_id), "remove" in request.POST
    form = kind({} if removes else request.POST)
    if form.is_valid() and not (removes or form.has_changed()):
        form.add_error(next(iter(form.fields)), "Paste it here first.")
    if not form.errors:
        try:
            act(agent, form)
        except Refusal as refusal:
            form.add_error(next(iter(form.fields)), str(refusal))
        else:
            messages.success(request, "Removed." if removes else "Saved.")
            return redirect("agent_trust", agent_id)
    return _draw(request, agent_id, **{name: form})


def _draw(request: SignedInRequest, agent_id: UUID, **refused: forms.Form) -> HttpResponse:
    agent = get_object_or_404(Agent, pk=agent_id)
    context = {
        "agent": agent,
        "issuer": identity.issuer_for(agent),
        "signing_key": agent.identify and identity.published_keys()[0],
        "authorities": certificates.summaries(agent.ca_certificates),
        "client": certificates.client_summary(agent),
        "problems": certificates.problems_of(agent),
        "ca_form": CaForm(),
        "client_form": ClientCertificateForm(),
        "keys_form": CardKeysForm(),
    }
    return render(request, "console/agents/trust.html", context | refused)
