"""People, as admins look after them."""

from typing import Self

from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.shortcuts import get_object_or_404
from ninja import Query, Router
from pydantic import Field

from taskbay.accounts import teams, users
from taskbay.accounts.models import Team, User
from taskbay.api.grants import team_named
from taskbay.api.me import Me, ProfileChanges, RoleName, keep_session
from taskbay.api.openapi import refusals
from taskbay.api.pagination import Page, Paging, page_of
from taskbay.api.schema import Input, Secret, Text, Time
from taskbay.api.scopes import ADMIN
from taskbay.audit.edits import refusal_of
from taskbay.errors import Conflict
from taskbay.protocol.exactjson import JsonObject
from taskbay.web.auth import ApiRequest, require_admin

router = Router(tags=["People"], auth=ADMIN, by_alias=True)

MOST_TEAMS = 200


class UserFilters(Paging):
    username: str = Field("", max_length=150, description="In any case.")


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


def managed_user(admin: User, user_id: int) -> User:
    require_admin(admin)
    return get_object_or_404(User, pk=user_id)


@router.get("/users", response=UserPage, openapi_extra=refusals(400, 403))
def list_users(request: ApiRequest, filters: Query[UserFilters]) -> JsonObject:
    require_admin(request.auth)
    found = User.objects.named(filters.username) if filters.username else User.objects.all()
    return page_of(found.prefetch_related("teams"), filters, UserDetail.in_full)


@router.post("/users", response={201: UserDetail}, openapi_extra=refusals(400, 403, 409))
def add_user(request: ApiRequest, body: NewUser) -> UserDetail:
    require_admin(request.auth)
    try:
        with transaction.atomic():
            user = users.add_user(**body.model_dump(exclude={"teams"}), by=request.auth)
            teams.set_teams(user, _teams(body.teams), by=request.auth)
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
            teams.set_teams(user, _teams(body.teams), by=request.auth)
    if body.password is not None:
        keep_session(request, user)
    return UserDetail.in_full(user)


def _teams(names: list[str]) -> list[Team]:
    return [team_named(name, f"teams[{index}]") for index, name in enumerate(names)]
