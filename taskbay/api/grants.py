"""Who may read or operate an agent."""

from typing import Self
from uuid import UUID

from django.shortcuts import get_object_or_404
from ninja import Query, Router
from pydantic import Field

from taskbay.accounts.models import Team, User
from taskbay.agents import access
from taskbay.agents.models import Grant, Level
from taskbay.api.agents import managed_agent
from taskbay.api.openapi import refusals
from taskbay.api.pagination import Page, Paging, page_of
from taskbay.api.schema import Input, Output
from taskbay.api.scopes import ADMIN
from taskbay.errors import Invalid
from taskbay.protocol.exactjson import JsonObject
from taskbay.protocol.text import printable
from taskbay.web.auth import ApiRequest

router = Router(tags=["Grants"], auth=ADMIN, by_alias=True)


class Holder(Input):
    """Give either `username` or `team`."""

    username: str | None = Field(None, max_length=150)
    team: str | None = Field(None, max_length=150)

    def find(self) -> User | Team:
        if self.username and not self.team:
            if user := User.objects.named(self.username).first():
                return user
            raise Invalid("username names no user.")
        if self.team and not self.username:
            return team_named(self.team)
        raise Invalid("Give either username or team.")


class NewGrant(Holder):
    """Give either `username` or `team`."""

    level: Level
    skill_id: str | None = None


class GrantDetail(Output):
    id: int
    username: str | None
    team: str | None
    level: Level
    skill_id: str | None

    @classmethod
    def of(cls, grant: Grant) -> Self:
        return cls(
            id=grant.pk,
            username=grant.user.username if grant.user else None,
            team=grant.team.name if grant.team else None,
            level=Level(grant.level),
            skill_id=grant.skill_id or None,
        )


class GrantPage(Page[GrantDetail]):
    pass


@router.get(
    "/agents/{uuid:agent_id}/grants", response=GrantPage, openapi_extra=refusals(400, 403, 404)
)
def list_grants(request: ApiRequest, agent_id: UUID, paging: Query[Paging]) -> JsonObject:
    grants = managed_agent(request.auth, agent_id).grants.select_related("user", "team")
    return page_of(grants, paging, GrantDetail.of, by="id")


@router.post(
    "/agents/{uuid:agent_id}/grants",
    response={201: GrantDetail},
    openapi_extra=refusals(400, 403, 404),
)
def give_grant(request: ApiRequest, agent_id: UUID, body: NewGrant) -> GrantDetail:
    """If the person or team has such a grant already, its level changes."""
    agent = managed_agent(request.auth, agent_id)
    return GrantDetail.of(
        access.give_grant(agent, body.find(), body.level, body.skill_id or "", by=request.auth)
    )


@router.delete(
    "/agents/{uuid:agent_id}/grants/{int:grant_id}",
    response={204: None},
    openapi_extra=refusals(403, 404),
)
def revoke_grant(request: ApiRequest, agent_id: UUID, grant_id: int) -> None:
    grants = managed_agent(request.auth, agent_id).grants.all()
    access.revoke_grant(get_object_or_404(grants, pk=grant_id), by=request.auth)


def team_named(name: str, field: str = "team") -> Team:
    if team := Team.objects.filter(name=printable(name)).first():
        return team
    raise Invalid(f"{field} names no team.")
