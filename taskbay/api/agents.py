"""Connecting agents, and looking after them."""

from typing import Literal, Self
from uuid import UUID

from django.shortcuts import get_object_or_404
from ninja import Query, Router
from pydantic import Field

from taskbay.accounts.models import User
from taskbay.agents import certificates, editing, registry, trust, webhook_tokens
from taskbay.agents.credentials import set_credentials
from taskbay.agents.models import WEBHOOK, Agent, AuthScheme
from taskbay.api.openapi import refusals
from taskbay.api.pagination import Page, Paging, page_of
from taskbay.api.schema import Id, Input, Output, Time
from taskbay.api.trust_fields import CARD_KEYS, IDENTIFY, Certificates, Pem, Trust
from taskbay.errors import Conflict, Invalid, about
from taskbay.protocol.connectors import A2A, CONNECTORS, LANGGRAPH
from taskbay.protocol.dialects import FileEncoding
from taskbay.protocol.exactjson import JsonObject
from taskbay.protocol.oauth2 import OAuthClient
from taskbay.protocol.text import one_line
from taskbay.web.auth import ApiRequest, require_admin
from taskbay.web.links import console_url

router = Router(tags=["Agents"], by_alias=True)

FILE_ENCODING = "For A2A 0.3 over HTTP+JSON: how often a file is encoded as base64."


class Credentials(Input):
    scheme: Literal["bearer", "apiKey", "oauth2"]
    secret: str = Field(json_schema_extra={"writeOnly": True})
    header: str = Field("", description="For an API key. By default, where the card asks.")
    token_url: str = Field("", description="For OAuth2, whose client secret is `secret`.")
    client_id: str = Field("", description="For OAuth2.")
    scope: str = Field("", description="For OAuth2. Scopes, separated by spaces.")
    audience: str = Field("", description="For OAuth2, if its server asks for one.")

    def unpack(self) -> tuple[str, str, str, OAuthClient]:
        client = OAuthClient(self.token_url, self.client_id, self.scope, self.audience)
        if self.scheme != "oauth2" and client != OAuthClient():
            raise Invalid("tokenUrl, clientId, scope and audience are for the scheme oauth2.")
        return self.scheme, self.secret, self.header, client


class NewAgent(Input):
    """Give `url` for a server, or only `name` for a program that calls the webhook."""

    url: str | None = Field(None, description="A base URL, a card's URL or an AG-UI endpoint.")
    card_url: str | None = Field(None, description="The same as `url`, for an A2A server.")
    protocol: Literal["a2a", "ag-ui", "langgraph"] | None = Field(
        None, description="If left out, it is found from `url`. AG-UI must be named."
    )
    assistant_id: str | None = Field(
        None, description="A LangGraph assistant's id or its graph's name, if there are several."
    )
    name: str | None = None
    extensions: list[str] = Field([], max_length=100, description="URIs. Only without a card.")
    a2ui_functions: bool = Field(False, alias="a2uiFunctions", strict=True)
    credentials: Credentials | None = None
    binding: Literal["JSONRPC", "HTTP+JSON"] | None = None
    protocol_version: Literal["1.0", "0.3"] | None = None
    file_encoding: FileEncoding = Field(FileEncoding.TWICE, description=FILE_ENCODING)
    trust_endpoint: bool = Field(
        False, strict=True, description="Call the origin that the card names, not the card's own."
    )
    identify: bool = Field(False, strict=True, description=IDENTIFY)
    certificates: Certificates | None = None
    card_keys: Pem | None = Field(None, description=CARD_KEYS)


class Skill(Output):
    id: str
    name: str
    description: str


class Connection(Output):
    card_url: str
    card_read_at: Time | None
    endpoint: str
    binding: str | None = Field(description="For A2A.")
    protocol_version: str | None = Field(description="For A2A.")
    file_encoding: FileEncoding | None = Field(description=FILE_ENCODING)
    discovery: bool = Field(description="Whether work that began elsewhere comes into the inbox.")
    auth_scheme: str | None
    last_error: str | None


class AgentDetail(Output):
    id: Id
    name: str
    description: str
    enabled: bool
    archived_at: Time | None
    identify: bool = Field(description=IDENTIFY)
    protocol: str = Field(examples=[*CONNECTORS, WEBHOOK])
    has_card: bool
    private_by_default: bool = Field(description="For its new conversations.")
    skills: list[Skill]
    input_modes: list[str]
    output_modes: list[str]
    extensions: list[str]
    a2ui_functions: bool = Field(alias="a2uiFunctions")
    created_at: Time
    connection: Connection | None = Field(description="For admins, if the agent has a card.")
    trust: Trust | None = Field(description="For admins, if the agent has a card.")
    previous_token_until: Time | None = Field(
        description="For admins: until when its previous webhook token works, if that still does."
    )
    problems: list[str] = Field(description="For admins: what to know about the card.")

    @classmethod
    def of(cls, agent: Agent, reader: User, **more: str) -> Self:
        card, is_managed = agent.card, reader.may_administer
        return cls(
            id=agent.pk,
            name=agent.name,
            description=card.description,
            enabled=agent.enabled,
            archived_at=agent.archived_at,
            identify=agent.identify,
            protocol=agent.spoken_protocol,
            has_card=agent.has_card,
            private_by_default=agent.private_by_default,
            skills=[Skill(id=s.id, name=s.name, description=s.description) for s in card.skills],
            input_modes=list(card.input_modes),
            output_modes=list(card.output_modes),
            extensions=[extension.uri for extension in card.extensions],
            a2uiFunctions=agent.a2ui_functions,
            created_at=agent.created_at,
            connection=_connection(agent) if is_managed and agent.has_card else None,
            trust=Trust.of(agent) if is_managed and agent.has_card else None,
            previous_token_until=agent.overlap_ends_at if is_managed else None,
            problems=registry.problems_of(agent) if is_managed else [],
            **more,
        )


class WebhookToken(Output):
    webhook_token: str = Field(description="Shown once.")


class ConnectedAgent(WebhookToken, AgentDetail):
    pass


class Overlap(Input):
    overlap_seconds: int = Field(
        0,
        ge=0,
        le=webhook_tokens.LONGEST_OVERLAP_SECONDS,
        strict=True,
        description="For the old token.",
    )


class ReplacedToken(WebhookToken):
    previous_token_until: Time | None


class AgentPage(Page[AgentDetail]):
    pass


def readable_agent(user: User, agent_id: UUID) -> Agent:
    return get_object_or_404(Agent.objects.readable_by(user), pk=agent_id)


def managed_agent(user: User, agent_id: UUID) -> Agent:
    agent = readable_agent(user, agent_id)
    require_admin(user)
    return agent


@router.get("/agents", response=AgentPage, openapi_extra=refusals(400))
def list_agents(request: ApiRequest, paging: Query[Paging], archived: bool = False) -> JsonObject:
    """With `archived`, only those that are otherwise left out."""
    readable = Agent.objects.readable_by(request.auth)
    agents = readable.archived() if archived else readable.listed()
    return page_of(agents, paging, lambda agent: AgentDetail.of(agent, request.auth))


@router.post("/agents", response={201: ConnectedAgent}, openapi_extra=refusals(400, 403))
def connect_agent(request: ApiRequest, body: NewAgent) -> ConnectedAgent:
    require_admin(request.auth)
    url = body.url or body.card_url
    agent = _from_card(body, url) if url else _without_card(body)
    agent.a2ui_functions, agent.file_encoding = body.a2ui_functions, body.file_encoding.value
    trust.set_identify(agent, enabled=body.identify, console_url=console_url(request))
    token = registry.connect(agent, by=request.auth)
    return ConnectedAgent.of(agent, request.auth, webhook_token=token)


@router.post(
    "/agents/{uuid:agent_id}/refresh", response=AgentDetail, openapi_extra=refusals(403, 404, 409)
)
def refresh_card(request: ApiRequest, agent_id: UUID) -> AgentDetail:
    """If the card cannot be read, the last good one stays and `connection.lastError` says why."""
    agent = _managed_server(request.auth, agent_id)
    if agent.is_archived:
        raise Conflict(f"{agent} is archived, so it is not called.", code="disabled")
    registry.refresh_card(agent)
    return AgentDetail.of(agent, request.auth)


@router.post(
    "/agents/{uuid:agent_id}/webhook-token",
    response=ReplacedToken,
    openapi_extra=refusals(400, 403, 404),
)
def rotate_webhook_token(
    request: ApiRequest, agent_id: UUID, body: Overlap | None = None
) -> ReplacedToken:
    """Without `overlapSeconds`, the old token stops working at once."""
    agent, seconds = managed_agent(request.auth, agent_id), body.overlap_seconds if body else 0
    token = webhook_tokens.rotate_webhook_token(agent, overlap_seconds=seconds, by=request.auth)
    return ReplacedToken(webhook_token=token, previous_token_until=agent.previous_token_until)


@router.put(
    "/agents/{uuid:agent_id}/credentials",
    response={204: None},
    openapi_extra=refusals(400, 403, 404, 409),
)
def put_credentials(request: ApiRequest, agent_id: UUID, body: Credentials) -> None:
    """What Taskbay presents to the agent. No route returns the secret."""
    agent = _managed_server(request.auth, agent_id)
    registry.change_credentials(agent, *body.unpack(), by=request.auth)


@router.delete(
    "/agents/{uuid:agent_id}/credentials",
    response={204: None},
    openapi_extra=refusals(403, 404, 409),
)
def delete_credentials(request: ApiRequest, agent_id: UUID) -> None:
    agent = _managed_server(request.auth, agent_id)
    registry.change_credentials(agent, AuthScheme.NONE, "", by=request.auth)


def _managed_server(user: User, agent_id: UUID) -> Agent:
    agent = managed_agent(user, agent_id)
    if not agent.is_called:
        raise Conflict("This agent has no card: it only calls the webhook.")
    return agent


def _without_card(body: NewAgent) -> Agent:
    if body.name is None:
        raise Invalid("Give url or cardUrl, or name for an agent that only calls the webhook.")
    if body.protocol or body.assistant_id:
        raise Invalid("protocol and assistantId need a url.")
    if body.credentials or body.binding or body.protocol_version or body.trust_endpoint:
        raise Invalid("credentials, binding, protocolVersion and trustEndpoint need a cardUrl.")
    if body.identify or body.certificates or body.card_keys:
        raise Invalid("identify, certificates and cardKeys need a url.")
    return registry.webhook_agent(body.name, body.extensions)


def _from_card(body: NewAgent, url: str) -> Agent:
    if body.extensions:
        raise Invalid("extensions is for an agent without a cardUrl: a card lists its own.")
    if body.url and body.card_url:
        raise Invalid("Give url or cardUrl, not both.")
    protocol = body.protocol or (LANGGRAPH if body.assistant_id else A2A if body.card_url else "")
    if body.assistant_id and protocol != LANGGRAPH:
        raise Invalid("assistantId is for the protocol langgraph.")
    agent = Agent(name=one_line(body.name or "", 200), protocol=protocol)
    if given := body.credentials:
        set_credentials(agent, *given.unpack())
    if pems := body.certificates:
        certificates.set_ca(agent, pems.ca or "")
        certificates.set_client_certificate(agent, *(pems.client or ("", "")))
    with about("cardKeys"):
        trust.set_card_keys(agent, body.card_keys or "")
    registry.inspect(agent, url, body.assistant_id or "")
    if body.binding or body.protocol_version:
        agent.dialect = editing.dialect_with(agent, body.binding, body.protocol_version)
    if body.trust_endpoint:
        registry.trust_named_origin(agent)
    registry.read_extended_card(agent)
    return agent


def _connection(agent: Agent) -> Connection:
    dialect = agent.interface.dialect if agent.card.interfaces else None
    return Connection(
        card_url=agent.card_url,
        card_read_at=agent.card_read_at,
        endpoint=agent.endpoint,
        binding=dialect.binding if dialect else None,
        protocol_version=dialect.version if dialect else None,
        file_encoding=FileEncoding(agent.file_encoding) if agent.has_file_encoding else None,
        discovery=agent.discovers,
        auth_scheme=agent.auth_scheme or None,
        last_error=agent.last_error or None,
    )
