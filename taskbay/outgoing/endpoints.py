"""What admins do with outgoing webhooks. Each function raises `Refusal`."""

from collections.abc import Collection
from datetime import timedelta

import httpx
from django.db import transaction
from django.utils import timezone

from taskbay.accounts.models import User
from taskbay.accounts.ratelimit import spend
from taskbay.agents.encryption import can_decrypt, cipher
from taskbay.agents.models import Agent
from taskbay.audit.log import record
from taskbay.db.due import fallback
from taskbay.errors import Conflict, Invalid, NotFound
from taskbay.outgoing import sender
from taskbay.outgoing.events import webhook_test
from taskbay.outgoing.models import HIDDEN_QUERY, Delivery, Endpoint, EventType
from taskbay.outgoing.signatures import new_secret
from taskbay.protocol.exactjson import Json, JsonObject
from taskbay.protocol.origins import OFF_LIMITS, is_off_limits, origin_of
from taskbay.tasks.changes import lock_agent

MOST_ENDPOINTS = 10
URL_LENGTH = 2000
OVERLAP = timedelta(hours=24)
TESTS_PER_MINUTE = 20
REPEATS_PER_MINUTE = 300


@transaction.atomic
def add_endpoint(
    agent: Agent, url: str, events: Collection[str] | None = None, *, console_url: str, by: User
) -> tuple[Endpoint, str]:
    """Returns it with its secret. Without `events`, it gets every type that there is today."""
    secret = new_secret()
    endpoint = Endpoint(agent=agent, console_url=console_url, encrypted_secret=_encrypted(secret))
    _set_url(endpoint, url)
    endpoint.events = _checked_types(EventType.values if events is None else events)
    lock_agent(agent.pk)
    if agent.outgoing_webhooks.count() >= MOST_ENDPOINTS:
        raise Conflict(f"An agent can have {MOST_ENDPOINTS} outgoing webhooks. Remove one first.")
    endpoint.save()
    _audit(by, "added", endpoint, events=endpoint.events)
    return endpoint, secret


@transaction.atomic
def change_endpoint(
    endpoint: Endpoint,
    *,
    url: str | None = None,
    events: Collection[str] | None = None,
    enabled: bool | None = None,
    by: User,
) -> Endpoint:
    """None leaves a field as it is, and so does the URL as it is shown."""
    endpoint = _locked(endpoint)
    changes: JsonObject = {}
    if url is not None and url != endpoint.shown_url:
        changes["earlier_origin"] = endpoint.origin
        _set_url(endpoint, url)
    if events is not None and (types := _checked_types(events)) != endpoint.events:
        endpoint.events = changes["events"] = types
    if enabled is not None and enabled != endpoint.enabled:
        endpoint.enabled = changes["enabled"] = enabled
        endpoint.gone = False
        if not enabled:
            sender.give_up_on(endpoint)
    if changes:
        endpoint.save()
        _audit(by, "changed", endpoint, **changes)
    return endpoint


@transaction.atomic
def replace_secret(endpoint: Endpoint, *, by: User) -> tuple[Endpoint, str]:
    """The one that it replaces signs too for a while, so that the receiver misses nothing."""
    endpoint, secret = _locked(endpoint), new_secret()
    overlaps = can_decrypt(endpoint.encrypted_secret)
    endpoint.encrypted_old_secret = endpoint.encrypted_secret if overlaps else ""
    endpoint.old_secret_until = timezone.now() + OVERLAP if overlaps else None
    endpoint.encrypted_secret = _encrypted(secret)
    endpoint.save()
    _audit(by, "secret_replaced", endpoint)
    return endpoint, secret


@transaction.atomic
def remove_endpoint(endpoint: Endpoint, *, by: User) -> None:
    endpoint = _locked(endpoint)
    _audit(by, "removed", endpoint)
    endpoint.delete()


def send_test(endpoint: Endpoint, *, by: User) -> Delivery:
    """Waits for the receiver, and returns how that went."""
    spend(f"outgoing-tests:{by.pk}", TESTS_PER_MINUTE, "test events")
    with transaction.atomic():
        endpoint = _locked_for_sending(endpoint)
        delivery = webhook_test(endpoint).bound_for(endpoint)
        delivery.save()
        _audit(by, "tested", endpoint, delivery=str(delivery.pk))
    sender.deliver(delivery.pk, 0)
    return _reloaded(delivery)


def deliver_again(delivery: Delivery, *, by: User) -> Delivery:
    """Queue another attempt, with the same id and body."""
    spend(f"outgoing-repeats:{by.pk}", REPEATS_PER_MINUTE, "repeated deliveries")
    with transaction.atomic():
        endpoint = _locked_for_sending(delivery.endpoint)
        Delivery.objects.filter(pk=delivery.pk).update(due_at=fallback())
        delivery = _reloaded(delivery)
        _audit(by, "redelivered", endpoint, delivery=str(delivery.pk))
        sender.hurry(delivery)
    return delivery


def _set_url(endpoint: Endpoint, url: str) -> None:
    """Connects to nothing. A host's name is checked by its addresses, at each attempt."""
    is_plain = len(url) <= URL_LENGTH and url.isprintable() and " " not in url
    if not (is_plain and (origin := origin_of(url))):
        raise Invalid("Give an https:// or http:// URL, without a username or a password.")
    if url.endswith(HIDDEN_QUERY):
        raise Invalid("Give the whole URL. The dots stand for a query that is not shown again.")
    if is_off_limits([httpx.URL(url).host]):
        raise Invalid(OFF_LIMITS)
    endpoint.origin, endpoint.encrypted_url = origin, _encrypted(url.partition("#")[0])


def _checked_types(events: Collection[str]) -> list[str]:
    if not (events and set(events) <= set(EventType.values)):
        raise Invalid(f"Choose one or more of these events: {', '.join(EventType.values)}.")
    return [each for each in EventType.values if each in events]


def _locked(endpoint: Endpoint) -> Endpoint:
    if not (locked := Endpoint.objects.select_for_update().filter(pk=endpoint.pk).first()):
        raise NotFound("That outgoing webhook has been removed.")
    return locked


def _locked_for_sending(endpoint: Endpoint) -> Endpoint:
    if not (endpoint := _locked(endpoint)).enabled:
        raise Conflict("This outgoing webhook is turned off. Turn it on first.")
    return endpoint


def _reloaded(delivery: Delivery) -> Delivery:
    if not (stored := Delivery.objects.filter(pk=delivery.pk).first()):
        raise NotFound("That delivery is no longer in the log.")
    return stored


def _encrypted(text: str) -> str:
    return cipher().encrypt(text.encode()).decode()


def _audit(by: User, verb: str, endpoint: Endpoint, **detail: Json) -> None:
    record(by, f"outgoing_webhook.{verb}", endpoint, agent=str(endpoint.agent_id), **detail)
