"""Who is let into a private conversation."""

from typing import Self
from uuid import UUID

from django.shortcuts import get_object_or_404
from ninja import Query, Router
from pydantic import Field

from taskbay.api.agents import AgentDetail, managed_agent
from taskbay.api.conversations import readable_conversation
from taskbay.api.grants import Holder
from taskbay.api.openapi import refusals
from taskbay.api.pagination import Page, Paging, page_of
from taskbay.api.schema import Input, Output
from taskbay.api.scopes import ADMIN, WORK
from taskbay.protocol.exactjson import JsonObject
from taskbay.tasks import privacy
from taskbay.tasks.models import Conversation, Share
from taskbay.tasks.models.shares import PURPOSE_LENGTH
from taskbay.web.auth import ApiRequest, require_admin

router = Router(tags=["Conversations"], auth=WORK, by_alias=True)

_SHARES = "/conversations/{uuid:conversation_id}/shares"


class Opening(Input):
    purpose: str = Field(max_length=PURPOSE_LENGTH, description="Its owner reads this.")


class Privacy(Input):
    private_by_default: bool = Field(strict=True)


class ShareDetail(Output):
    id: int
    username: str | None
    team: str | None
    purpose: str | None = Field(description="Set if an admin let themselves in.")

    @classmethod
    def of(cls, share: Share) -> Self:
        return cls(
            id=share.pk,
            username=share.user.username if share.user else None,
            team=share.team.name if share.team else None,
            purpose=share.purpose or None,
        )


class SharePage(Page[ShareDetail]):
    pass


@router.get(_SHARES, response=SharePage, openapi_extra=refusals(400, 404))
def list_shares(request: ApiRequest, conversation_id: UUID, paging: Query[Paging]) -> JsonObject:
    shares = readable_conversation(request.auth, conversation_id).shares
    return page_of(shares.select_related("user", "team"), paging, ShareDetail.of, by="id")


@router.post(_SHARES, response={201: ShareDetail}, openapi_extra=refusals(400, 403, 404, 409))
def share(request: ApiRequest, conversation_id: UUID, body: Holder) -> ShareDetail:
    """For whoever started it. The person or the team needs a grant."""
    conversation = readable_conversation(request.auth, conversation_id)
    return ShareDetail.of(privacy.share(request.auth, conversation, body.find()))


@router.delete(_SHARES + "/{int:share_id}", response={204: None}, openapi_extra=refusals(403, 404))
def unshare(request: ApiRequest, conversation_id: UUID, share_id: int) -> None:
    """Whoever started it removes anyone, and anyone else only themselves."""
    shares = readable_conversation(request.auth, conversation_id).shares.all()
    privacy.unshare(request.auth, get_object_or_404(shares, pk=share_id))


@router.post(
    "/conversations/{uuid:conversation_id}/open",
    response={201: ShareDetail},
    auth=ADMIN,
    openapi_extra=refusals(400, 403, 404, 409),
)
def open_as_admin(request: ApiRequest, conversation_id: UUID, body: Opening) -> ShareDetail:
    """An admin lets themselves into a private conversation. It is audited, and its owner told."""
    require_admin(request.auth)
    conversation = get_object_or_404(Conversation, pk=conversation_id)
    return ShareDetail.of(privacy.open_as_admin(request.auth, conversation, body.purpose))


@router.put(
    "/agents/{uuid:agent_id}/privacy",
    response=AgentDetail,
    auth=ADMIN,
    openapi_extra=refusals(400, 403, 404),
    tags=["Agents"],
)
def put_privacy(request: ApiRequest, agent_id: UUID, body: Privacy) -> AgentDetail:
    """Conversations that exist stay as they are."""
    agent = managed_agent(request.auth, agent_id)
    privacy.set_default(agent, private=body.private_by_default, by=request.auth)
    return AgentDetail.of(agent, request.auth)
