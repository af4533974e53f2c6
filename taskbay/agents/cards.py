"""Reading an agent's card and its extended card into it, verified if keys are pinned."""

from datetime import datetime, timedelta

from asgiref.sync import async_to_sync
from django.conf import settings
from django.utils import timezone

from taskbay.agents.credentials import credentials_of
from taskbay.agents.models import Agent
from taskbay.protocol.card_signatures import Unverified, verified
from taskbay.protocol.cards import read_card
from taskbay.protocol.connectors import CONNECTORS
from taskbay.protocol.connectors.base import Connector, NoSuchServer
from taskbay.protocol.exactjson import JsonObject, Malformed
from taskbay.protocol.transport import Refused


def detect(agent: Agent, url: str, choice: str) -> None:
    """If no protocol answers, the first one's complaint is the likeliest to help."""
    known = [name for name, each in CONNECTORS.items() if each.can_detect]
    complaints = []
    for protocol in [agent.protocol] if agent.protocol else known:
        agent.protocol = protocol
        try:
            return read_public(agent, url, at_origin=True, choice=choice)
        except NoSuchServer as complaint:
            complaints.append(complaint)
    raise complaints[0]


def read_public(agent: Agent, url: str, *, at_origin: bool, choice: str = "") -> None:
    """Raises `AgentError` or `Unverified`, and then leaves the agent as it was."""
    if not agent.connector_class:
        raise Refused("This agent only calls the webhook, so it has no card.")
    find = async_to_sync(agent.connector_class.find_card)
    url, served = find(url, credentials_of(agent), at_origin=at_origin, choice=choice)
    agent.card_url, agent.card_json = url, _vouched(agent, served, over_a2a=True)
    agent.card_read_at, agent.card_due_at, agent.card_refusal = timezone.now(), next_reading(), ""
    agent.__dict__.pop("card", None)


def read_extended(agent: Agent, connector: Connector) -> None:
    """Raises as `read_public` does."""
    served = async_to_sync(connector.extended_card)()
    agent.extended_card_json = _vouched(agent, served, over_a2a=False)
    agent.__dict__.pop("card", None)


def recheck_extended(agent: Agent) -> None:
    """Drop the stored extended card unless the keys that are now pinned have signed it."""
    try:
        agent.extended_card_json = _vouched(agent, agent.extended_card_json or {}, over_a2a=False)
    except Unverified:
        agent.extended_card_json = None


def next_reading() -> datetime:
    return timezone.now() + timedelta(seconds=settings.TASKBAY_CARD_REFRESH_SECONDS)


def _vouched(agent: Agent, served: JsonObject, *, over_a2a: bool) -> JsonObject:
    if not agent.card_keys:
        return served
    signed = verified(served, agent.card_keys)
    try:
        read_card(signed, over_a2a=over_a2a)
    except Malformed:
        raise Unverified("is signed only in part, and that part is not a usable card") from None
    return signed
