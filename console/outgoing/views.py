"""An agent's outgoing webhooks, which are listed on its Channels tab."""

from contextlib import suppress
from uuid import UUID

from django.contrib import messages
from django.db import transaction
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.debug import sensitive_post_parameters

from console.common.guards import SignedInRequest, admin_only, post_only
from console.common.pagination import page_of
from console.common.refusals import explaining
from console.outgoing.forms import EndpointForm
from taskbay.accounts import formkeys
from taskbay.agents.models import Agent
from taskbay.errors import NotFound, Refusal
from taskbay.outgoing import endpoints
from taskbay.outgoing.models import Endpoint
from taskbay.web.links import absolute_url

_REPEATED = (
    "That form was already sent, so no other secret was made. "
    "A secret is shown only once: if you have no copy, replace it."
)


@sensitive_post_parameters("url")
@admin_only
def add(request: SignedInRequest, agent_id: UUID) -> HttpResponse:
    agent = get_object_or_404(Agent, pk=agent_id)
    form = EndpointForm(request.POST or None)
    if form.is_valid():
        console_url = absolute_url(request, "")
        try:
            with transaction.atomic():
                if formkeys.is_repeat(request):
                    messages.warning(request, _REPEATED)
                    return redirect("agent_channels", agent.pk)
                added = endpoints.add_endpoint(
                    agent, **form.cleaned_data, console_url=console_url, by=request.user
                )
            return _show_secret(request, *added)
        except Refusal as refusal:
            form.add_error("url", str(refusal))
    return render(request, "console/outgoing/new.html", {"agent": agent, "form": form})


@sensitive_post_parameters("url")
@admin_only
def webhook(request: SignedInRequest, agent_id: UUID, pk: UUID) -> HttpResponse:
    endpoint = _endpoint(agent_id, pk)
    initial = {"url": endpoint.shown_url, "events": endpoint.events}
    form = EndpointForm(request.POST or None, initial=initial)
    if form.is_valid():
        try:
            endpoints.change_endpoint(endpoint, **form.cleaned_data, by=request.user)
        except Refusal as refusal:
            form.add_error("url", str(refusal))
        else:
            messages.success(request, "The outgoing webhook is saved.")
            return redirect(endpoint)
    page = page_of(endpoint.deliveries.all(), "created_at", request.GET.get("after", ""))
    context = {"agent": endpoint.agent, "endpoint": endpoint, "form": form, "page": page}
    return render(request, "console/outgoing/webhook.html", context)


@admin_only
@post_only
def send_test(request: SignedInRequest, agent_id: UUID, pk: UUID) -> HttpResponse:
    endpoint = _endpoint(agent_id, pk)
    with explaining(request):
        if error := endpoints.send_test(endpoint, by=request.user).error:
            messages.error(request, f"The test event failed. {error}")
        else:
            messages.success(request, "The test event was delivered.")
    return redirect(endpoint)


@admin_only
@post_only
def switch(request: SignedInRequest, agent_id: UUID, pk: UUID) -> HttpResponse:
    endpoint, enabled = _endpoint(agent_id, pk), request.POST.get("enabled") == "true"
    with explaining(request):
        endpoints.change_endpoint(endpoint, enabled=enabled, by=request.user)
    return redirect(endpoint)


@admin_only
@post_only
def replace_secret(request: SignedInRequest, agent_id: UUID, pk: UUID) -> HttpResponse:
    endpoint = _endpoint(agent_id, pk)
    with explaining(request), transaction.atomic():
        if not formkeys.is_repeat(request):
            return _show_secret(request, *endpoints.replace_secret(endpoint, by=request.user))
        messages.warning(request, _REPEATED)
    return redirect(endpoint)


@admin_only
@post_only
def remove(request: SignedInRequest, agent_id: UUID, pk: UUID) -> HttpResponse:
    with suppress(Http404, NotFound):  # A second click, or another admin, was there first.
        endpoints.remove_endpoint(_endpoint(agent_id, pk), by=request.user)
    messages.success(request, "The outgoing webhook is removed.")
    return redirect("agent_channels", agent_id)


@admin_only
@post_only
def deliver_again(
    request: SignedInRequest, agent_id: UUID, pk: UUID, delivery_id: UUID
) -> HttpResponse:
    endpoint = _endpoint(agent_id, pk)
    delivery = get_object_or_404(endpoint.deliveries.all(), pk=delivery_id)
    with explaining(request):
        endpoints.deliver_again(delivery, by=request.user)
        messages.success(request, "It is on its way again. Reload to see how that went.")
    return redirect(endpoint)


def _endpoint(agent_id: UUID, pk: UUID) -> Endpoint:
    return get_object_or_404(Endpoint.objects.select_related("agent"), agent=agent_id, pk=pk)


def _show_secret(request: SignedInRequest, endpoint: Endpoint, secret: str) -> HttpResponse:
    """Answer in place: across a redirect, the secret would have to be kept in the session."""
    context = {"agent": endpoint.agent, "endpoint": endpoint, "secret": secret}
    return render(request, "console/outgoing/secret.html", context)
