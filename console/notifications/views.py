from uuid import UUID

from django.conf import settings
from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_safe

from console.common.guards import SignedInRequest, admin_only, post_only, signed_in
from console.common.refusals import explaining
from console.notifications.forms import ChannelForm, PreferencesForm
from console.notifications.lines import listing
from taskbay.accounts.models import User
from taskbay.agents.models import Agent
from taskbay.db.reads import snapshot
from taskbay.errors import Refusal
from taskbay.notifications import channels
from taskbay.notifications.models import Channel, Notification
from taskbay.notifications.unread import mark_read
from taskbay.web.links import console_url


@require_safe
@signed_in
@snapshot()
def notifications(request: SignedInRequest) -> HttpResponse:
    context = {"page": listing(request.user, request.GET.get("after", ""))}
    return render(request, "console/notifications/page.html", context)


@require_safe
@signed_in
def follow(request: SignedInRequest, pk: UUID) -> HttpResponse:
    own = Notification.objects.readable_by(request.user).filter(pk=pk)
    notification = get_object_or_404(own)
    with transaction.atomic():
        mark_read(own)
    return redirect(notification.notice)


@signed_in
@post_only
@transaction.atomic
def read_all(request: SignedInRequest) -> HttpResponse:
    mark_read(Notification.objects.filter(user=request.user))
    return redirect("notifications")


@signed_in
def preferences(request: SignedInRequest) -> HttpResponse:
    form = PreferencesForm(request.user, request.POST if request.method == "POST" else None)
    if form.is_valid():
        form.save()
        messages.success(request, "Your preferences are saved.")
        return redirect("notification_settings")
    return _settings_page(request, form, ChannelForm())


@sensitive_post_parameters("url")
@signed_in
@post_only
def add_own_channel(request: SignedInRequest) -> HttpResponse:
    form = ChannelForm(request.POST)
    if _added(request, form, request.user):
        return redirect("notification_settings")
    return _settings_page(request, PreferencesForm(request.user), form)


@sensitive_post_parameters("url")
@admin_only
def team_channels(request: SignedInRequest, agent_id: UUID) -> HttpResponse:
    agent = get_object_or_404(Agent, pk=agent_id)
    form = ChannelForm(request.POST or None)
    if _added(request, form, agent):
        return redirect("agent_channels", agent.pk)
    return render(
        request, "console/notifications/team_channels.html", {"agent": agent, "channel_form": form}
    )


@signed_in
@post_only
def try_channel(request: SignedInRequest, pk: int) -> HttpResponse:
    channel = get_object_or_404(channels.managed_by(request.user), pk=pk)
    with explaining(request):
        channels.try_channel(request.user, channel)
        if not channel.error:
            messages.success(request, "The test message was sent.")
    return _back_to(channel)


@signed_in
@post_only
def remove_channel(request: SignedInRequest, pk: int) -> HttpResponse:
    channel = get_object_or_404(channels.managed_by(request.user), pk=pk)
    channels.remove_channel(request.user, channel)
    messages.success(request, "The channel is removed.")
    return _back_to(channel)


def _settings_page(
    request: SignedInRequest, preferences: PreferencesForm, channel_form: ChannelForm
) -> HttpResponse:
    context = {
        "preferences": preferences,
        "channel_form": channel_form,
        "sends_mail": bool(settings.TASKBAY_MAIL_URL),
    }
    return render(request, "console/notifications/settings.html", context)


def _added(request: SignedInRequest, form: ChannelForm, owner: Agent | User) -> bool:
    if not form.is_valid():
        return False
    try:
        channels.add_channel(request.user, owner, form.cleaned_data["url"], console_url(request))
    except Refusal as refusal:
        form.add_error("url", str(refusal))
        return False
    messages.success(request, "The channel is added. Send a test to check it.")
    return True


def _back_to(channel: Channel) -> HttpResponse:
    if channel.agent_id:
        return redirect("agent_channels", channel.agent_id)
    return redirect("notification_settings")
