from typing import Self

from ninja import Router
from pydantic import Field

from taskbay.accounts.models import Role, User
from taskbay.api.openapi import refusals
from taskbay.api.schema import GivenTime, Input, Output, Time
from taskbay.inbox import absences
from taskbay.inbox.models import Absence
from taskbay.web.auth import ApiRequest

router = Router(tags=["People"], by_alias=True)


class Me(Output):
    username: str
    name: str
    # As an enum, it would take the place of a message's Role in the OpenAPI document.
    role: str = Field(json_schema_extra={"enum": [*Role.values]})
    teams: list[str]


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


@router.get("/me", response=Me, openapi_extra=refusals())
def get_me(request: ApiRequest) -> Me:
    """Whom the token or session stands for."""
    user = request.auth
    teams = [team.name for team in user.teams.all()]
    return Me(username=user.username, name=user.name, role=user.role, teams=teams)


@router.get("/me/away", response=AbsenceDetail, openapi_extra=refusals())
def get_away(request: ApiRequest) -> AbsenceDetail:
    return AbsenceDetail.of(request.auth)


@router.put("/me/away", response=AbsenceDetail, openapi_extra=refusals(400))
def put_away(request: ApiRequest, body: NewAbsence) -> AbsenceDetail:
    """Your delegate gets your work only where they could act on it anyway."""
    if body.until:
        absences.go_away(request.auth, body.until, body.delegate or "")
    else:
        absences.come_back(request.auth)
    return AbsenceDetail.of(request.auth)
