"""Teams, as admins look after them."""

from typing import Any, Self

from django.shortcuts import get_object_or_404
from ninja import Query, Router
from pydantic import Field

from taskbay.accounts import teams
from taskbay.accounts.models import Team, User, folded
from taskbay.api.openapi import refusals
from taskbay.api.pagination import Page, Paging, page_of
from taskbay.api.schema import Clearable, Input, Output, Text
from taskbay.api.scopes import ADMIN
from taskbay.errors import Invalid
from taskbay.protocol.exactjson import JsonObject
from taskbay.web.auth import ApiRequest, require_admin

router = Router(tags=["People"], auth=ADMIN, by_alias=True)

MOST_MEMBERS = 10_000
_TEAM = "/teams/{int:team_id}"


class TeamOptions(Input):
    sso_group: Clearable = Field(None, description="Its people join and leave as they sign in.")
    members: list[Text] | None = Field(None, max_length=MOST_MEMBERS, description="Usernames.")

    def given(self) -> dict[str, Any]:
        fields = self.model_dump(exclude_none=True)
        return fields if self.members is None else fields | {"members": _people(self.members)}


class NewTeam(TeamOptions):
    name: Text


class TeamChanges(TeamOptions):
    name: Text | None = None


class TeamDetail(Output):
    id: int
    name: str
    sso_group: str
    members: list[str]

    @classmethod
    def of(cls, team: Team) -> Self:
        members = [member.username for member in team.members.all()]
        return cls(id=team.pk, name=team.name, sso_group=team.sso_group, members=members)


class TeamPage(Page[TeamDetail]):
    pass


@router.get("/teams", response=TeamPage, openapi_extra=refusals(400, 403))
def list_teams(request: ApiRequest, paging: Query[Paging]) -> JsonObject:
    require_admin(request.auth)
    return page_of(Team.objects.prefetch_related("members"), paging, TeamDetail.of, by="id")


@router.post("/teams", response={201: TeamDetail}, openapi_extra=refusals(400, 403, 409))
def add_team(request: ApiRequest, body: NewTeam) -> TeamDetail:
    require_admin(request.auth)
    return TeamDetail.of(teams.add_team(by=request.auth, **body.given()))


@router.get(_TEAM, response=TeamDetail, openapi_extra=refusals(403, 404))
def get_team(request: ApiRequest, team_id: int) -> TeamDetail:
    return TeamDetail.of(_managed(request, team_id))


@router.patch(_TEAM, response=TeamDetail, openapi_extra=refusals(400, 403, 404, 409))
def change_team(request: ApiRequest, team_id: int, body: TeamChanges) -> TeamDetail:
    """`members` replaces them all."""
    team = _managed(request, team_id)
    return TeamDetail.of(teams.change_team(team, by=request.auth, **body.given()))


@router.delete(_TEAM, response={204: None}, openapi_extra=refusals(403, 404, 409))
def delete_team(request: ApiRequest, team_id: int) -> None:
    """Its grants and shares go with it. A team that a policy or a rule names gives 409."""
    teams.delete_team(_managed(request, team_id), by=request.auth)


def _managed(request: ApiRequest, team_id: int) -> Team:
    require_admin(request.auth)
    return get_object_or_404(Team, pk=team_id)


def _people(usernames: list[str]) -> list[User]:
    found = User.objects.in_bulk(set(map(folded, usernames)), field_name="folded_username")
    for index, username in enumerate(usernames):
        if folded(username) not in found:
            raise Invalid(f"members[{index}] names no user.")
    return list(found.values())
