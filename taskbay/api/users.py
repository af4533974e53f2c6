"""People, as admins look after them."""

from typing import Self

from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.shortcuts import get_object_or_404
from ninja import Query, Router
from pydantic import Field

from taskbay.accounts import resets, teams, users
from taskbay.accounts.models import Team, User, folded
from taskbay.agents.models import Level
from taskbay.api.grants import team_named
from taskbay.api.me import Me, ProfileChanges, RoleName, keep_session
from taskbay.api.openapi import refusals
from taskbay.api.pagination import Page, Paging, page_of
from taskbay.api.schema import Id, Input, Output, Secret, Text, Time
from taskbay.api.scopes import ADMIN
from taskbay.audit.edits import refusal_of
from taskbay.errors import Conflict
from taskbay.notifications.account_mail import reset_path
from taskbay.protocol.exactjson import JsonObject
from taskbay.tasks.reach import reach_of
from taskbay.web.auth import ApiRequest, require_admin
from taskbay.web.links import absolute_url

router = Router(tags=["People"], auth=ADMIN, by_alias=True)

MOST_TEAMS = 200


class UserFilters(Paging):
    username: str = Field("", max_length=150, description="In any case.")
    removed: bool = Field(False, description="Only those who were deleted, and have a history.")


class NewUser(Input):
    username: Text
    password: Secret
    role: RoleName = "viewer"
    name: Text = ""
    email: Text = ""
    teams: list[Text] = Field([], max_length=MOST_TEAMS, description="Their names.")


class UserChanges(ProfileChanges):
    username: Text | None = None
    password: Secret | None = None
    role: RoleName | None = None
    is_active: bool | None = Field(None, alias="active", strict=True)
    teams: list[Text] | None = Field(None, max_length=MOST_TEAMS, description="All of them.")


class UserDetail(Me):
    id: int
    active: bool
    created_at: Time
    last_login: Time | None

    @classmethod
    def in_full(cls, user: User) -> Self:
        return cls.of(
            user,
            id=user.pk,
            active=user.is_active,
            created_at=user.created_at,
            last_login=user.last_login,
        )


class UserPage(Page[UserDetail]):
    pass


class AgentReach(Output):
    agent_id: Id
    agent_name: str
    level: Level = Field(description="What the person's role leaves of the grant's.")
    skill_id: str | None
    grant_id: int
    team: str | None = Field(description="Null for a grant of their own.")


class ReachDetail(Output):
    every_agent: bool = Field(description="True for an admin.")
    grants: list[AgentReach]
    shared_conversations: int = Field(description="Other people's private ones.")


class ResetLink(Output):
    url: str = Field(description="Shown once. It works once, for a day.")
    has_password: bool = Field(description="If not, the link gives them a way past single sign-on.")


def managed_user(admin: User, user_id: int) -> User:
    require_admin(admin)
    return get_object_or_404(User, pk=user_id)


@router.get("/users", response=UserPage, openapi_extra=refusals(400, 403))
def list_users(request: ApiRequest, filters: Query[UserFilters]) -> JsonObject:
    require_admin(request.auth)
    found = User.objects.with_removed().filter(removed_at__isnull=not filters.removed)
    if filters.username:
        found = found.filter(folded_username=folded(filters.username))
    return page_of(found.prefetch_related("teams"), filters, UserDetail.in_full)


@router.post("/users", response={201: UserDetail}, openapi_extra=refusals(400, 403, 409))
def add_user(request: ApiRequest, body: NewUser) -> UserDetail:
    require_admin(request.auth)
    try:
        with transaction.atomic():
            user = users.add_user(**body.model_dump(exclude={"teams"}), by=request.auth)
            teams.set_teams(user, teams_named(body.teams), by=request.auth)
    except ValidationError as error:
        raise refusal_of(error) from None
    except IntegrityError:
        raise Conflict("Someone else has just taken that username.") from None
    return UserDetail.in_full(user)


@router.get("/users/{int:user_id}", response=UserDetail, openapi_extra=refusals(403, 404))
def get_user(request: ApiRequest, user_id: int) -> UserDetail:
    return UserDetail.in_full(managed_user(request.auth, user_id))


@router.patch(
    "/users/{int:user_id}", response=UserDetail, openapi_extra=refusals(400, 403, 404, 409)
)
def change_user(request: ApiRequest, user_id: int, body: UserChanges) -> UserDetail:
    """The last active admin cannot be demoted or deactivated."""
    user = managed_user(request.auth, user_id)
    fields = body.model_dump(exclude_none=True, exclude={"teams"})
    with transaction.atomic():
        user = users.change_user(user, by=request.auth, **fields)
        if body.teams is not None:
            teams.set_teams(user, teams_named(body.teams), by=request.auth)
        if body.password is not None:
            keep_session(request, user)
    return UserDetail.in_full(user)


@router.get("/users/{int:user_id}/reach", response=ReachDetail, openapi_extra=refusals(403, 404))
def get_reach(request: ApiRequest, user_id: int) -> ReachDetail:
    """For a deactivated person, what they would reach if they were reactivated."""
    reach = reach_of(managed_user(request.auth, user_id))
    grants = [
        AgentReach(
            agent_id=way.grant.agent_id,
            agent_name=way.grant.agent.name,
            level=way.level,
            skill_id=way.grant.skill_id or None,
            grant_id=way.grant.pk,
            team=way.grant.team.name if way.grant.team else None,
        )
        for way in reach.ways
    ]
    shared = reach.shared_conversations
    return ReachDetail(every_agent=reach.every_agent, grants=grants, shared_conversations=shared)


@router.post(
    "/users/{int:user_id}/reset-link",
    response={201: ResetLink},
    openapi_extra=refusals(403, 404, 409),
)
def make_reset_link(request: ApiRequest, user_id: int) -> ResetLink:
    """Their password stays as it is until the link is used."""
    user = managed_user(request.auth, user_id)
    url = absolute_url(request, reset_path(resets.issue(user, by=request.auth)))
    return ResetLink(url=url, has_password=user.has_usable_password())


def teams_named(names: list[str]) -> list[Team]:
    return [team_named(name, f"teams[{index}]") for index, name in enumerate(names)]
