"""Where notifications go outside Taskbay: a person's own channels, and an agent's."""

from typing import Self
from uuid import UUID

from django.shortcuts import get_object_or_404
from ninja import Router
from pydantic import Field

from taskbay.accounts.models import User
from taskbay.agents.models import Agent
from taskbay.api.agents import managed_agent
from taskbay.api.keys import only_once
from taskbay.api.openapi import IDEMPOTENCY_KEY, refusals
from taskbay.api.pagination import Page
from taskbay.api.schema import Input, Output, Secret, Time
from taskbay.api.scopes import ADMIN
from taskbay.errors import about
from taskbay.notifications import channels
from taskbay.notifications.models import Channel
from taskbay.web.auth import ApiRequest
from taskbay.web.links import console_url

router = Router(tags=["Notifications"], by_alias=True)

_OF_AGENT, _CHANNEL = "/agents/{uuid:agent_id}/channels", "/channels/{int:channel_id}"
_KEYED = {"parameters": [IDEMPOTENCY_KEY]}


class NewChannel(Input):
    url: Secret = Field(description="A webhook's or a mail server's. No route returns it.")


class ChannelDetail(Output):
    id: int
    service: str
    host: str
    created_at: Time
    tried_at: Time | None
    error: str | None = Field(description="Of the latest try.")

    @classmethod
    def of(cls, channel: Channel) -> Self:
        return cls(
            id=channel.pk,
            service=channel.service,
            host=channel.host,
            created_at=channel.created_at,
            tried_at=channel.tried_at,
            error=channel.error or None,
        )


class ChannelPage(Page[ChannelDetail]):
    @classmethod
    def of(cls, owner: Agent | User) -> Self:
        newest = owner.channels.order_by("-pk")
        return cls(items=[ChannelDetail.of(each) for each in newest], next=None)


@router.get("/me/channels", response=ChannelPage, openapi_extra=refusals())
def list_own_channels(request: ApiRequest) -> ChannelPage:
    return ChannelPage.of(request.auth)


@router.post(
    "/me/channels", response={201: ChannelDetail}, openapi_extra=refusals(400, 403, 409) | _KEYED
)
def add_own_channel(request: ApiRequest, body: NewChannel) -> ChannelDetail:
    """Anyone but an admin may add only Slack or Teams, at a host that an agent's channel has."""
    return _add(request, request.auth, body)


@router.get(_OF_AGENT, response=ChannelPage, auth=ADMIN, openapi_extra=refusals(403, 404))
def list_agent_channels(request: ApiRequest, agent_id: UUID) -> ChannelPage:
    return ChannelPage.of(managed_agent(request.auth, agent_id))


@router.post(
    _OF_AGENT, response={201: ChannelDetail}, openapi_extra=refusals(400, 403, 404, 409) | _KEYED
)
def add_agent_channel(request: ApiRequest, agent_id: UUID, body: NewChannel) -> ChannelDetail:
    return _add(request, managed_agent(request.auth, agent_id), body)


@router.post(_CHANNEL + "/test", response=ChannelDetail, openapi_extra=refusals(404, 429))
def try_channel(request: ApiRequest, channel_id: int) -> ChannelDetail:
    """Send a test message. If it did not arrive, `error` says why."""
    channels.try_channel(request.auth, _managed(request, channel_id))
    return ChannelDetail.of(_managed(request, channel_id))


@router.delete(_CHANNEL, response={204: None}, openapi_extra=refusals(404))
def remove_channel(request: ApiRequest, channel_id: int) -> None:
    channels.remove_channel(request.auth, _managed(request, channel_id))


def _add(request: ApiRequest, owner: Agent | User, body: NewChannel) -> ChannelDetail:
    with only_once(request), about("url"):
        added = channels.add_channel(request.auth, owner, body.url.strip(), console_url(request))
    return ChannelDetail.of(added)


def _managed(request: ApiRequest, channel_id: int) -> Channel:
    return get_object_or_404(channels.managed_by(request.auth), pk=channel_id)
