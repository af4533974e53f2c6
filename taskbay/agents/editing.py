"""Changing and deleting a connected agent."""

from django.db import transaction
from django.utils import timezone

from taskbay.accounts.models import User
from taskbay.agents.models import Agent
from taskbay.audit.edits import edit
from taskbay.audit.log import record
from taskbay.errors import Conflict, Invalid, NotFound, about
from taskbay.protocol.exactjson import JsonObject
from taskbay.protocol.origins import origin_of

ADDRESS = frozenset({"card_url", "origin", "dialect"})


def audit_detail(agent: Agent) -> JsonObject:
    """It names each origin that gets the credentials, which reading the card needs too."""
    detail = {"origin": agent.origin, "enabled": agent.enabled, "credentials": agent.auth_scheme}
    card_origin = origin_of(agent.card_url)
    return detail | ({"card_origin": card_origin} if card_origin != agent.origin else {})


def checked_origin(url: str) -> str:
    if origin := origin_of(url):
        return origin
    raise Invalid("Give an http or https URL, without a user name or password in it.")


def dialect_with(agent: Agent, binding: str | None, version: str | None) -> str:
    """The newest of the card's interfaces that fits what is given. Raises `Invalid`."""
    offered = sorted((each.dialect for each in agent.card.interfaces), key=lambda d: d.is_legacy)
    for dialect in offered:
        if binding in (None, dialect.binding) and version in (None, dialect.version):
            return dialect.value
    listed = ", ".join(offered) or "they are for A2A alone"
    raise Invalid(f"binding and protocolVersion must match the card: {listed}.")


@transaction.atomic
def change_agent(agent: Agent, *, by: User, **fields: str | bool) -> Agent:
    """Only the fields that are given change. With a new address, the card falls due."""
    agent = locked(agent)
    if ADDRESS & fields.keys() and not agent.has_card:
        raise Conflict("This agent has no card: it only calls the webhook.")
    if agent.is_archived and fields.get("enabled"):
        raise Conflict(f"{agent} is archived. Restore it, which also enables it.")
    if "card_url" in fields:
        with about("cardUrl"):
            checked_origin(str(fields["card_url"]))
    if "origin" in fields:
        with about("origin"):
            fields["origin"] = checked_origin(str(fields["origin"]))
    if changed := edit(agent, **fields):
        record(by, "agent.changed", agent, fields=list(changed.values()), **audit_detail(agent))
    if ADDRESS & changed.keys():
        agent.card_due_at, agent.fails_messages = timezone.now(), False
        agent.save(update_fields=["card_due_at", "fails_messages"])
    return agent


def has_history(agent: Agent) -> bool:
    """Such an agent is archived instead of deleted."""
    return agent.conversations.exists()


def obstacle_to_deleting(agent: Agent) -> str:
    if not has_history(agent):
        return ""
    reason = f"{agent} cannot be deleted, because its conversations and decisions would go with it."
    if agent.is_archived:
        return f"{reason} It is archived, which keeps them readable."
    return f"{reason} Disable it for a while, or archive it: both keep them readable."


@transaction.atomic
def delete_agent(agent: Agent, *, by: User) -> None:
    agent = locked(agent)
    if reason := obstacle_to_deleting(agent):
        raise Conflict(reason)
    record(by, "agent.deleted", agent, **audit_detail(agent))
    agent.delete()


def locked(agent: Agent) -> Agent:
    """As it is now, for the rest of the caller's transaction."""
    if not (current := Agent.objects.select_for_update(no_key=True).filter(pk=agent.pk).first()):
        raise NotFound("This agent has been deleted.")
    return current
