"""An agent's outgoing webhooks, which only admins read and change."""

import json
from typing import Annotated, Any, Self
from uuid import UUID

from django.shortcuts import get_object_or_404
from ninja import Query, Router
from pydantic import Field

from taskbay.api.agents import managed_agent
from taskbay.api.openapi import refusals
from taskbay.api.pagination import Page, Paging, page_of
from taskbay.api.schema import Id, Input, Output, Time
from taskbay.api.scopes import ADMIN
from taskbay.outgoing import endpoints
from taskbay.outgoing.models import TEST, Delivery, Endpoint, EventType, Progress
from taskbay.protocol.exactjson import JsonObject
from taskbay.web.auth import ApiRequest
from taskbay.web.links import absolute_url

router = Router(tags=["Outgoing webhooks"], auth=ADMIN, by_alias=True)

_ALL = "/agents/{uuid:agent_id}/webhooks"
_ONE = _ALL + "/{uuid:webhook_id}"

Url = Annotated[str, Field(max_length=endpoints.URL_LENGTH, examples=["https://example.com/hook"])]
Events = Annotated[list[EventType], Field(min_length=1, max_length=20)]


class NewOutgoingWebhook(Input):
    url: Url
    events: Events | None = Field(None, description="Left out, it is all of them.")


class OutgoingWebhookChanges(Input):
    """A field that is left out stays as it is."""

    url: Url | None = None
    events: Events | None = None
    enabled: bool | None = Field(None, strict=True)


class OutgoingWebhook(Output):
    id: Id
    url: str = Field(description="With `?…` in place of any query.")
    events: list[EventType]
    enabled: bool
    gone: bool = Field(description="It was turned off because it answered 410.")
    overlap_ends_at: Time | None = Field(description="Until then, the last secret signs too.")
    created_at: Time

    @classmethod
    def of(cls, endpoint: Endpoint, **more: Any) -> Self:
        return cls(
            id=endpoint.pk,
            url=endpoint.shown_url,
            events=endpoint.events,
            enabled=endpoint.enabled,
            gone=endpoint.gone,
            overlap_ends_at=endpoint.overlap_ends_at,
            created_at=endpoint.created_at,
            **more,
        )


class OutgoingWebhookWithSecret(OutgoingWebhook):
    secret: str = Field(description="Shown this once.", examples=["whsec_…"])


class OutgoingWebhookPage(Page[OutgoingWebhook]):
    pass


class OutgoingDelivery(Output):
    id: Id = Field(description="Its `webhook-id`.")
    type: str = Field(examples=[*EventType.values, TEST])
    body: dict[str, Any]
    status: Progress
    attempts: int
    status_code: int | None = Field(description="Of the latest attempt, if that was answered.")
    error: str | None
    created_at: Time
    tried_at: Time | None
    next_try_at: Time | None

    @classmethod
    def of(cls, delivery: Delivery) -> Self:
        return cls(
            id=delivery.pk,
            type=delivery.type,
            body=json.loads(delivery.body),
            status=delivery.progress,
            attempts=delivery.attempts,
            status_code=delivery.status_code,
            error=delivery.error or None,
            created_at=delivery.created_at,
            tried_at=delivery.tried_at,
            next_try_at=delivery.due_at,
        )


class OutgoingDeliveryPage(Page[OutgoingDelivery]):
    pass


@router.get(_ALL, response=OutgoingWebhookPage, openapi_extra=refusals(403, 404))
def list_outgoing_webhooks(request: ApiRequest, agent_id: UUID) -> OutgoingWebhookPage:
    """All on one page, oldest first."""
    found = managed_agent(request.auth, agent_id).outgoing_webhooks.all()
    return OutgoingWebhookPage(items=[OutgoingWebhook.of(each) for each in found], next=None)


@router.post(
    _ALL, response={201: OutgoingWebhookWithSecret}, openapi_extra=refusals(400, 403, 404, 409)
)
def add_outgoing_webhook(
    request: ApiRequest, agent_id: UUID, body: NewOutgoingWebhook
) -> OutgoingWebhookWithSecret:
    endpoint, secret = endpoints.add_endpoint(
        managed_agent(request.auth, agent_id),
        body.url,
        body.events,
        console_url=absolute_url(request, ""),
        by=request.auth,
    )
    return OutgoingWebhookWithSecret.of(endpoint, secret=secret)


@router.get(_ONE, response=OutgoingWebhook, openapi_extra=refusals(403, 404))
def get_outgoing_webhook(request: ApiRequest, agent_id: UUID, webhook_id: UUID) -> OutgoingWebhook:
    return OutgoingWebhook.of(_managed(request, agent_id, webhook_id))


@router.patch(_ONE, response=OutgoingWebhook, openapi_extra=refusals(400, 403, 404))
def change_outgoing_webhook(
    request: ApiRequest, agent_id: UUID, webhook_id: UUID, body: OutgoingWebhookChanges
) -> OutgoingWebhook:
    """Turning it off gives up on the deliveries that are pending."""
    endpoint = _managed(request, agent_id, webhook_id)
    changed = endpoints.change_endpoint(endpoint, **body.model_dump(), by=request.auth)
    return OutgoingWebhook.of(changed)


@router.delete(_ONE, response={204: None}, openapi_extra=refusals(403, 404))
def remove_outgoing_webhook(request: ApiRequest, agent_id: UUID, webhook_id: UUID) -> None:
    endpoints.remove_endpoint(_managed(request, agent_id, webhook_id), by=request.auth)


@router.post(f"{_ONE}/secret", response=OutgoingWebhookWithSecret, openapi_extra=refusals(403, 404))
def replace_outgoing_secret(
    request: ApiRequest, agent_id: UUID, webhook_id: UUID
) -> OutgoingWebhookWithSecret:
    """For 24 hours, each delivery is signed with the replaced secret too."""
    endpoint = _managed(request, agent_id, webhook_id)
    endpoint, secret = endpoints.replace_secret(endpoint, by=request.auth)
    return OutgoingWebhookWithSecret.of(endpoint, secret=secret)


@router.post(f"{_ONE}/test", response=OutgoingDelivery, openapi_extra=refusals(403, 404, 409, 429))
def send_outgoing_test(request: ApiRequest, agent_id: UUID, webhook_id: UUID) -> OutgoingDelivery:
    """Sends one `webhook.test` event, and waits for the receiver. `status` says how it went."""
    endpoint = _managed(request, agent_id, webhook_id)
    return OutgoingDelivery.of(endpoints.send_test(endpoint, by=request.auth))


@router.get(
    f"{_ONE}/deliveries", response=OutgoingDeliveryPage, openapi_extra=refusals(400, 403, 404)
)
def list_outgoing_deliveries(
    request: ApiRequest, agent_id: UUID, webhook_id: UUID, paging: Query[Paging]
) -> JsonObject:
    deliveries = _managed(request, agent_id, webhook_id).deliveries.all()
    return page_of(deliveries, paging, OutgoingDelivery.of)


@router.post(
    _ONE + "/deliveries/{uuid:delivery_id}/redeliver",
    response={202: OutgoingDelivery},
    openapi_extra=refusals(403, 404, 409, 429),
)
def repeat_outgoing_delivery(
    request: ApiRequest, agent_id: UUID, webhook_id: UUID, delivery_id: UUID
) -> OutgoingDelivery:
    """Queues another attempt, with the same `webhook-id` and body."""
    deliveries = _managed(request, agent_id, webhook_id).deliveries.all()
    delivery = get_object_or_404(deliveries, pk=delivery_id)
    return OutgoingDelivery.of(endpoints.deliver_again(delivery, by=request.auth))


def _managed(request: ApiRequest, agent_id: UUID, webhook_id: UUID) -> Endpoint:
    agent = managed_agent(request.auth, agent_id)
    return get_object_or_404(agent.outgoing_webhooks.all(), pk=webhook_id)
