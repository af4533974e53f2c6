"""What an admin says about who an agent is, and about what it is told of who calls it."""

from django.db import transaction
from django.utils import timezone

from taskbay.accounts.models import User
from taskbay.agents import cards, certificates, editing, identity, registry
from taskbay.agents.models import Agent
from taskbay.audit.log import record
from taskbay.errors import Conflict, Invalid
from taskbay.protocol import card_signatures
from taskbay.protocol.exactjson import Malformed


def set_identify(agent: Agent, *, enabled: bool, console_url: str) -> None:
    """Put it on an agent, without saving that. The issuer changes only when this is turned on."""
    if enabled and not agent.identify:
        agent.console_url = console_url
    agent.identify = enabled


@transaction.atomic
def change_identify(agent: Agent, *, enabled: bool, console_url: str, by: User) -> Agent:
    agent = editing.locked(agent)
    if enabled != agent.identify:
        _require_called(agent)
        set_identify(agent, enabled=enabled, console_url=console_url)
        agent.save(update_fields=["identify", "console_url"])
        issuer = {"issuer": identity.issuer_for(agent)} if enabled else {}
        record(by, "agent.identify_changed", agent, enabled=enabled, **issuer)
    return agent


def change_certificates(
    agent: Agent, *, ca: str | None = None, client: tuple[str, str] | None = None, by: User
) -> Agent:
    """`client` is a certificate and its key. None stays as it is, and what is empty is removed.

    The card is then read again, so that the agent's health shows whether they work.
    """
    with transaction.atomic():
        agent = editing.locked(agent)
        _require_called(agent)
        before = [getattr(agent, column) for column in certificates.COLUMNS]
        if ca is not None:
            certificates.set_ca(agent, ca)
        if client is not None:
            certificates.set_client_certificate(agent, *client)
        if before == [getattr(agent, column) for column in certificates.COLUMNS]:
            return agent
        agent.fails_messages = False
        agent.save(update_fields=[*certificates.COLUMNS, "fails_messages"])
        record(by, "agent.certificates_changed", agent, **certificates.audit_detail(agent))
    if agent.enabled:
        registry.refresh_card(agent)
    return agent


def set_card_keys(agent: Agent, keys: str) -> None:
    """Put them on an agent, without saving that. They apply when its card is next read."""
    try:
        agent.card_keys = card_signatures.read_keys(keys) if keys.strip() else ""
    except Malformed as problem:
        raise Invalid(str(problem)) from None


def pin_card_keys(agent: Agent, keys: str, *, by: User) -> Agent:
    """Nothing changes unless they verify the card that is served now. Empty keys unpin."""
    if not agent.card.interfaces:
        raise Conflict("Only an A2A agent has a card of its own to sign.")
    earlier = agent.card_keys
    set_card_keys(agent, keys)
    if agent.card_keys == earlier and not agent.card_refusal:
        return agent
    if agent.card_keys:
        cards.recheck_extended(agent)
        registry.read_cards(agent)
    else:
        agent.card_due_at = timezone.now()
    agent.card_refusal = ""
    with transaction.atomic():
        if editing.locked(agent).card_url != agent.card_url:
            raise Conflict("The agent has just been moved. Try again.")
        read = registry.CARD_COLUMNS if agent.card_keys else ("card_due_at", "card_refusal")
        agent.save(update_fields=["card_keys", *read])
        record(by, "agent.card_keys_changed", agent, keys=agent.card_key_fingerprints)
    return agent


def _require_called(agent: Agent) -> None:
    if not agent.is_called:
        raise Conflict("Taskbay never calls this agent: it only calls the webhook.")
