"""Connecting agents and keeping their cards current."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from taskbay.accounts.models import User
from taskbay.agents import cards, certificates
from taskbay.agents.credentials import COLUMNS, credentials_of, set_credentials
from taskbay.agents.models import WEBHOOK, Agent
from taskbay.agents.webhook_tokens import new_token
from taskbay.agents.webhook_tokens import rotate_webhook_token as rotate_webhook_token
from taskbay.audit.log import record
from taskbay.db import prepared
from taskbay.errors import Conflict, Invalid
from taskbay.protocol.card_signatures import Unverified
from taskbay.protocol.connectors.base import Connector, SeveralAgents, Target
from taskbay.protocol.dialects import FileEncoding
from taskbay.protocol.extensions import APPROVAL, FORM
from taskbay.protocol.oauth2 import OAuthClient
from taskbay.protocol.origins import at_origin, names_own_machine, origin_of
from taskbay.protocol.text import one_line
from taskbay.protocol.transport import AgentError, Credentials

_MAX_URL_LENGTH = 2000
_EXTENDED = "extended_card_json"

CARD_COLUMNS = (
    *("card_json", "card_read_at", "card_due_at", "card_refusal"),
    *(_EXTENDED, "extended_card_error"),
)


class Ambiguous(Invalid):
    """The server has several agents. `choices` has their labels, by what `inspect` takes."""

    choices: dict[str, str]


def inspect(agent: Agent, url: str, choice: str = "") -> None:
    """Read the card at or under `url` into an unsaved agent, with any credentials it has.

    An agent without a protocol gets the one that answers. `choice` names one of a server's agents.
    The agent is set to be called at the origin that served the card. Another origin that the
    card names takes an admin's word: see `trust_named_origin`.
    """
    url = url.strip()
    if "://" not in url:
        url = f"http://{url}" if names_own_machine(f"http://{url}") else f"https://{url}"
    if not origin_of(url) or len(url) > _MAX_URL_LENGTH:
        raise Invalid("Give an http or https URL, without a user name or password in it.")
    with _for_an_admin():
        cards.detect(agent, url, choice)
    agent.origin = origin_of(agent.card_url)
    agent.name = agent.name or one_line(agent.card.name, 200) or agent.origin


@contextmanager
def _for_an_admin() -> Iterator[None]:
    try:
        yield
    except SeveralAgents as error:
        refusal = Ambiguous(one_line(str(error), 1000), code="choose_assistant")
        refusal.choices = error.choices
        raise refusal from None
    except AgentError as error:
        raise Invalid(one_line(str(error), 1000), code="card_unavailable") from None
    except Unverified as why:
        raise Invalid(f"The card {why}.", code="card_unverified") from None


def named_origin(agent: Agent) -> str:
    """The origin that the card names for its endpoint, if that is not where we call it."""
    if not agent.card.interfaces:
        return ""
    named = origin_of(agent.card.interface(agent.origin, agent.dialect).url)
    return "" if named == agent.origin else named


def trust_named_origin(agent: Agent) -> None:
    agent.origin = named_origin(agent) or agent.origin


def problems_of(agent: Agent) -> list[str]:
    """What an admin should know about an agent's card."""
    problems = []
    if agent.card_refusal:
        problems.append(
            f"{agent.card_refusal} Taskbay keeps using the last card that verified."
            " If the agent has a new key, pin that."
        )
    if agent.extended_card_error:
        effect = "may be out of date" if agent.extended_card_json else "are missing"
        problems.append(
            f"The extended card could not be read, so its skills {effect}."
            f" {agent.extended_card_error}"
        )
    if named := named_origin(agent):
        why = ", which usually means the agent's own machine" if names_own_machine(named) else ""
        problems.append(
            f"The card names {named} as its endpoint{why}. Taskbay calls {agent.origin} instead."
        )
    problems += [
        f"The agent requires the extension {extension.uri}, which Taskbay does not speak."
        for extension in agent.card.extensions
        if extension.required and not extension.supported
    ]
    if agent.card.wants_credentials and not (agent.auth_scheme or agent.client_certificate):
        problems.append("The card asks for credentials, and none are set.")
    if agent.auth_scheme and _is_exposed(agent.origin):
        problems.append("The credentials travel unencrypted, because the agent is not on HTTPS.")
    if agent.oauth_client and _is_exposed(agent.oauth_client.token_url):
        problems.append("The client secret travels unencrypted: the token URL is not HTTPS.")
    if agent.identify and _is_exposed(agent.origin):
        problems.append("Identities travel unencrypted, because the agent is not on HTTPS.")
    return problems + certificates.problems_of(agent)


def webhook_agent(name: str, extensions: Sequence[str] = ()) -> Agent:
    """An unsaved agent that has no card and only calls the webhook."""
    if not (name := one_line(name, 200)):
        raise Invalid("The agent needs a name.")
    return Agent(name=name, protocol=WEBHOOK, declared_extensions=list(extensions))


def advertise(agent: Agent, uris: Iterable[str]) -> None:
    """Let an agent without a card say that it asks with forms or approvals, as a card would."""
    wanted = [uri for uri in uris if uri in (APPROVAL, FORM) and not agent.advertises(uri)]
    if not wanted or agent.has_card or not agent.enabled:
        return
    with transaction.atomic():
        locked = Agent.objects.select_for_update().filter(pk=agent.pk)
        known = locked.values_list("declared_extensions", flat=True).get()
        agent.declared_extensions = list(dict.fromkeys([*known, *wanted]))
        agent.__dict__.pop("card", None)
        if agent.declared_extensions != known:
            agent.save(update_fields=["declared_extensions"])
            record(None, "agent.changed", agent, extensions=agent.declared_extensions)


@transaction.atomic
def connect(agent: Agent, *, by: User | None = None) -> str:
    """Save a new agent. Returns its webhook token, of which only a hash is kept."""
    token = new_token(agent)
    agent.save()
    trust = {"identify": agent.identify, "keys": agent.card_key_fingerprints}
    trust |= certificates.audit_detail(agent)
    detail = {name: value for name, value in trust.items() if value}
    record(
        by, "agent.connected", agent, origin=agent.origin, credentials=agent.auth_scheme, **detail
    )
    return token


def change_credentials(
    agent: Agent,
    scheme: str,
    secret: str,
    header: str = "",
    client: OAuthClient | None = None,
    *,
    by: User | None = None,
) -> None:
    """The card falls due, so that the agent's health soon reflects the change.

    An extended card depends on who asks, so that is read at once.
    """
    set_credentials(agent, scheme, secret, header, client)
    agent.card_due_at = timezone.now() if agent.has_card else None
    agent.fails_messages = False
    columns = [*COLUMNS, "card_due_at", "fails_messages", *([] if scheme else [_EXTENDED])]
    with transaction.atomic():
        agent.save(update_fields=columns)
        record(by, "agent.credentials_changed", agent, credentials=scheme)
    if agent.enabled and agent.card.offers_extended:
        refresh_card(agent)


def can_discover(agent: Agent) -> bool:
    return agent.is_called and connector_for(agent, Credentials()).can_list


@transaction.atomic
def set_discovery(agent: Agent, *, enabled: bool, by: User | None = None) -> None:
    if enabled and not can_discover(agent):
        raise Conflict("Only LangGraph and A2A 1.0 agents can list their work.")
    if enabled != agent.discovers:
        agent.discovery_due_at = timezone.now() if enabled else None
        agent.save(update_fields=["discovery_due_at"])
        record(by, "agent.discovery_changed", agent, enabled=enabled)


@transaction.atomic
def set_file_encoding(agent: Agent, encoding: FileEncoding, *, by: User | None = None) -> None:
    if not agent.has_file_encoding:
        raise Conflict("Only an agent that speaks A2A 0.3 over HTTP+JSON has a file encoding.")
    if encoding != agent.file_encoding:
        agent.file_encoding = encoding.value
        agent.save(update_fields=["file_encoding"])
        record(by, "agent.changed", agent, file_encoding=encoding.value)


def refresh_card(agent: Agent) -> bool:
    """Whether the card was read again. If not, the last good one stays and the reason is noted."""
    if agent.is_archived:
        return False
    try:
        # The card at the origin may be another agent's, and nobody is here to see that.
        cards.read_public(agent, agent.card_url, at_origin=False)
    except AgentError as error:
        note_error(agent, f"The card could not be read. {_card_error(agent, error)}")
        return False
    except Unverified as why:
        agent.card_refusal = f"The card that the agent now serves {why}."
        _store_reading(agent, ["card_refusal"])
    else:
        is_read = read_extended_card(agent)
        # After a failure, what another reading has stored meanwhile is the better.
        _store_reading(agent, [each for each in CARD_COLUMNS if is_read or each != _EXTENDED])
    note_reachable(agent)
    return not agent.card_refusal


def read_cards(agent: Agent) -> None:
    """Read both cards into a connected agent, without saving it. Raises `Invalid`."""
    with _for_an_admin():
        cards.read_public(agent, agent.card_url, at_origin=False)
    read_extended_card(agent)


def read_extended_card(agent: Agent) -> bool:
    """Read it from the endpoint, without saving. After a failure, the last good one stays."""
    agent.extended_card_error = ""
    try:
        if agent.card.offers_extended:
            cards.read_extended(agent, connector_for(agent))
        else:
            agent.extended_card_json = None
    except AgentError as error:
        agent.extended_card_error = one_line(str(error), 1000)
    except Unverified as why:
        agent.extended_card_error = f"It {why}."
    return not agent.extended_card_error


def note_error(agent: Agent, message: str, *, of_message: bool = False) -> None:
    """The error `of_message` lasts until a message is answered: a card is often open to all."""
    agent.last_error, agent.last_error_at = one_line(message, 1000), timezone.now()
    Agent.objects.filter(pk=agent.pk, fails_messages__lte=of_message).update(
        last_error=agent.last_error, last_error_at=agent.last_error_at, fails_messages=of_message
    )


def note_reachable(agent: Agent) -> None:
    """The agent has served its card or a task."""
    if _failing(agent.pk).filter(fails_messages=False).update(last_error=""):
        agent.last_error = ""


def note_answer(agent: Agent) -> None:
    """The agent has answered a message. Unless it was failing, no row is written or locked."""
    _clear_error(agent.pk)


def connector_for(agent: Agent, credentials: Credentials | None = None) -> Connector:
    target = Target(
        card=agent.card,
        url=at_origin(agent.card_url, agent.origin),
        origin=agent.origin,
        dialect=agent.dialect,
        file_encoding=FileEncoding(agent.file_encoding),
        credentials=credentials or credentials_of(agent),
        timeout=settings.TASKBAY_AGENT_TIMEOUT_SECONDS,
    )
    assert agent.connector_class
    return agent.connector_class(target)


def _failing(agent_id: UUID) -> QuerySet[Agent]:
    return Agent.objects.filter(pk=agent_id).exclude(last_error="")


@prepared.update
def _clear_error(agent_id: UUID) -> prepared.Update:
    return _failing(agent_id), {"last_error": "", "fails_messages": False}


def _card_error(agent: Agent, error: AgentError) -> str:
    """Everyone with a grant sees the error, and a URL's query may hold a key."""
    return str(error).replace(agent.card_url, agent.card_url.partition("?")[0])


@transaction.atomic
def _store_reading(agent: Agent, columns: Sequence[str]) -> None:
    """Not if its keys, its address or its credentials changed while its card was being read."""
    terms = "pk", "card_keys", "card_url", "encrypted_secret"
    same = Agent.objects.filter(**{name: getattr(agent, name) for name in terms})
    stored = same.select_for_update(no_key=True).values_list("card_refusal", flat=True).first()
    same.update(**{column: getattr(agent, column) for column in columns})
    if stored is not None and bool(stored) != bool(agent.card_refusal):
        record(None, "agent.card_verified" if stored else "agent.card_refused", agent)


def _is_exposed(url: str) -> bool:
    return origin_of(url).startswith("http:") and not names_own_machine(url)
