"""One agent: reading it, changing its settings, and archiving or deleting it."""

from typing import Literal
from uuid import UUID

from django.db import transaction
from ninja import Router
from pydantic import Field

from taskbay.agents import editing, registry, trust, webhook_tokens
from taskbay.api.agents import FILE_ENCODING, AgentDetail, managed_agent, readable_agent
from taskbay.api.openapi import refusals
from taskbay.api.schema import Input, Text
from taskbay.api.trust_fields import IDENTIFY
from taskbay.protocol.dialects import FileEncoding
from taskbay.tasks import archive
from taskbay.web.auth import ApiRequest
from taskbay.web.links import console_url

router = Router(tags=["Agents"], by_alias=True)

_AGENT = "/agents/{uuid:agent_id}"


class Discovery(Input):
    enabled: bool = Field(strict=True)


class Files(Input):
    file_encoding: FileEncoding = Field(description=FILE_ENCODING)


class AgentChanges(Input):
    """A field that is left out stays as it is."""

    name: Text | None = None
    enabled: bool | None = Field(None, strict=True, description="Off, it takes no new work.")
    private_by_default: bool | None = Field(None, strict=True)
    a2ui_functions: bool | None = Field(None, alias="a2uiFunctions", strict=True)
    card_url: Text | None = None
    origin: Text | None = Field(None, description="The only one that gets its messages.")
    binding: Literal["JSONRPC", "HTTP+JSON"] | None = None
    protocol_version: Literal["1.0", "0.3"] | None = None
    file_encoding: FileEncoding | None = None
    discovery: bool | None = Field(None, strict=True)
    identify: bool | None = Field(None, strict=True, description=IDENTIFY)


@router.get(_AGENT, response=AgentDetail, openapi_extra=refusals(404))
def get_agent(request: ApiRequest, agent_id: UUID) -> AgentDetail:
    return AgentDetail.of(readable_agent(request.auth, agent_id), request.auth)


@router.patch(_AGENT, response=AgentDetail, openapi_extra=refusals(400, 403, 404, 409))
def change_agent(request: ApiRequest, agent_id: UUID, body: AgentChanges) -> AgentDetail:
    """If any field is refused, none changes."""
    agent = managed_agent(request.auth, agent_id)
    apart = {"binding", "protocol_version", "file_encoding", "discovery", "identify"}
    fields = body.model_dump(exclude_none=True, exclude=apart)
    if body.binding or body.protocol_version:
        fields["dialect"] = editing.dialect_with(agent, body.binding, body.protocol_version)
    with transaction.atomic():
        agent = editing.change_agent(agent, by=request.auth, **fields)
        if body.file_encoding:
            registry.set_file_encoding(agent, body.file_encoding, by=request.auth)
        if body.discovery is not None:
            registry.set_discovery(agent, enabled=body.discovery, by=request.auth)
        if body.identify is not None:
            url = console_url(request)
            agent = trust.change_identify(
                agent, enabled=body.identify, console_url=url, by=request.auth
            )
    return AgentDetail.of(agent, request.auth)


@router.delete(_AGENT, response={204: None}, openapi_extra=refusals(403, 404, 409))
def delete_agent(request: ApiRequest, agent_id: UUID) -> None:
    """An agent that has conversations gives 409. Archive it instead."""
    editing.delete_agent(managed_agent(request.auth, agent_id), by=request.auth)


@router.post(f"{_AGENT}/archive", response=AgentDetail, openapi_extra=refusals(403, 404))
def archive_agent(request: ApiRequest, agent_id: UUID) -> AgentDetail:
    """It is disabled, its open tasks are closed, and it leaves the lists. Its history stays."""
    agent = archive.archive_agent(managed_agent(request.auth, agent_id), by=request.auth)
    return AgentDetail.of(agent, request.auth)


@router.post(f"{_AGENT}/restore", response=AgentDetail, openapi_extra=refusals(403, 404))
def restore_agent(request: ApiRequest, agent_id: UUID) -> AgentDetail:
    """Bring an archived agent back, enabled."""
    agent = archive.restore_agent(managed_agent(request.auth, agent_id), by=request.auth)
    return AgentDetail.of(agent, request.auth)


@router.delete(
    f"{_AGENT}/webhook-token/previous", response={204: None}, openapi_extra=refusals(403, 404)
)
def end_token_overlap(request: ApiRequest, agent_id: UUID) -> None:
    """The previous webhook token stops working at once."""
    webhook_tokens.end_overlap(managed_agent(request.auth, agent_id), by=request.auth)


@router.put(
    "/agents/{uuid:agent_id}/discovery",
    response=AgentDetail,
    openapi_extra=refusals(400, 403, 404, 409),
)
def put_discovery(request: ApiRequest, agent_id: UUID, body: Discovery) -> AgentDetail:
    """Bring its waiting work into the inbox, wherever that began. For LangGraph and A2A 1.0."""
    agent = managed_agent(request.auth, agent_id)
    registry.set_discovery(agent, enabled=body.enabled, by=request.auth)
    return AgentDetail.of(agent, request.auth)


@router.put(
    "/agents/{uuid:agent_id}/file-encoding",
    response=AgentDetail,
    openapi_extra=refusals(400, 403, 404, 409),
)
def put_file_encoding(request: ApiRequest, agent_id: UUID, body: Files) -> AgentDetail:
    """The Python SDK encodes files twice, and the specification once. Stored files stay as read."""
    agent = managed_agent(request.auth, agent_id)
    registry.set_file_encoding(agent, body.file_encoding, by=request.auth)
    return AgentDetail.of(agent, request.auth)
