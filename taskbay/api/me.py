from typing import Any, Literal, Self

from django.contrib.auth import update_session_auth_hash
from django.db import transaction
from ninja import Router
from pydantic import Field

from taskbay.accounts import passwords, users
from taskbay.accounts.models import User
from taskbay.api.openapi import refusals
from taskbay.api.schema import Clearable, GivenTime, Input, Output, Secret, Time
from taskbay.api.scopes import ANY, WORK
from taskbay.errors import Invalid, about
from taskbay.inbox import absences
from taskbay.inbox.models import Absence
from taskbay.web.auth import ApiRequest

router = Router(tags=["People"], by_alias=True)


# As an enum, it would take the place of a message's Role in the OpenAPI document.
RoleName = Literal["admin", "operator", "viewer"]


class Me(Output):
    username: str
    name: str
    email: str
    role: RoleName
    teams: list[str]

    @classmethod
    def of(cls, user: User, **more: Any) -> Self:
        shown = {name: getattr(user, name) for name in ("username", "name", "email", "role")}
        return cls(teams=[team.name for team in user.teams.all()], **shown, **more)


class ProfileChanges(Input):
    name: Clearable = None
    email: Clearable = None


class OwnChanges(ProfileChanges):
    current_password: Secret | None = Field(
        None, description="An `email` that is set without it gets no link to reset the password."
    )


class NewPassword(Input):
    current_password: Secret
    new_password: Secret


class NewAbsence(Input):
    until: GivenTime | None = Field(description="Null if you are back.")
    delegate: str | None = Field(None, max_length=150, description="A username.")


class AbsenceDetail(Output):
    until: Time | None
    delegate: str | None

    @classmethod
    def of(cls, user: User) -> Self:
        if not (absence := Absence.objects.current().filter(user=user).first()):
            return cls(until=None, delegate=None)
        delegate = absence.delegate
        return cls(until=absence.until, delegate=delegate.username if delegate else None)


@router.get("/me", response=Me, auth=ANY, openapi_extra=refusals())
def get_me(request: ApiRequest) -> Me:
    """Whom the token or session stands for."""
    return Me.of(request.auth)


@router.patch("/me", response=Me, openapi_extra=refusals(400, 429))
def change_me(request: ApiRequest, body: OwnChanges) -> Me:
    fields = body.model_dump(exclude_none=True, exclude={"current_password"})
    if body.current_password is not None:
        _check_password(request.auth, body.current_password)
    users.change_profile(request.auth, gave_password=body.current_password is not None, **fields)
    return Me.of(request.auth)


@router.put("/me/password", response={204: None}, openapi_extra=refusals(400, 429))
def change_password(request: ApiRequest, body: NewPassword) -> None:
    """Your other sessions end. Your API tokens stay."""
    _check_password(request.auth, body.current_password)
    with about("newPassword"), transaction.atomic():
        passwords.change_own(request.auth, body.new_password)
        keep_session(request, request.auth)


@router.get("/me/away", response=AbsenceDetail, openapi_extra=refusals())
def get_away(request: ApiRequest) -> AbsenceDetail:
    return AbsenceDetail.of(request.auth)


@router.put("/me/away", response=AbsenceDetail, auth=WORK, openapi_extra=refusals(400))
def put_away(request: ApiRequest, body: NewAbsence) -> AbsenceDetail:
    """Your delegate gets your work only where they could act on it anyway."""
    if body.until:
        absences.go_away(request.auth, body.until, body.delegate or "")
    else:
        absences.come_back(request.auth)
    return AbsenceDetail.of(request.auth)


def _check_password(user: User, given: str) -> None:
    passwords.spend_try(user)
    if not user.check_password(given):
        raise Invalid("currentPassword is not your password.")


def keep_session(request: ApiRequest, changed: User) -> None:
    """A new password ends every session of its user but the one that set it.

    Call it in the password's transaction, or that session's other tabs may take it for ended.
    """
    if request.user == changed:
        update_session_auth_hash(request, changed)
