"""Sessions and second factors. Adding or removing a factor takes a browser, and the person."""

from typing import Literal, Self, cast
from uuid import UUID

from ninja import Router
from pydantic import Field

from taskbay.accounts import factor_requirement, factors, sessions
from taskbay.accounts.browsers import browser_name
from taskbay.accounts.models import RequiredOf, SignIn
from taskbay.api.openapi import refusals
from taskbay.api.schema import Id, Input, Output, Time
from taskbay.api.scopes import ADMIN
from taskbay.api.users import managed_user
from taskbay.web.auth import ApiRequest, require_admin
from taskbay.web.lookout import Caller

router = Router(tags=["People"], by_alias=True)

Level = Literal["off", "admins", "everyone"]


class SessionDetail(Output):
    id: Id
    browser: str
    address: str = Field(description="Where it signed in from.")
    signed_in_at: Time | None = Field(description="Null if it is older than this list.")
    last_seen_at: Time | None = Field(description="To within five minutes.")
    owes_second_factor: bool
    current: bool

    @classmethod
    def of(cls, row: SignIn, own: SignIn | None) -> Self:
        return cls(
            id=row.pk,
            browser=browser_name(row.user_agent),
            address=row.address,
            signed_in_at=row.created_at,
            last_seen_at=row.seen_at,
            owes_second_factor=row.owes,
            current=row == own,
        )


class SessionList(Output):
    items: list[SessionDetail]


class FactorDetail(Output):
    kind: Literal["passkey", "totp"]
    name: str
    created_at: Time
    last_used_at: Time | None


class FactorList(Output):
    items: list[FactorDetail]
    recovery_codes_left: int
    required: bool


class NewSignInPolicy(Input):
    second_factor: Level = Field(description="Who must have one.")


class SignInPolicyDetail(Output):
    second_factor: Level


@router.get("/me/sessions", response=SessionList, openapi_extra=refusals())
def list_sessions(request: ApiRequest) -> SessionList:
    own = _own_session(request)
    return SessionList(
        items=[SessionDetail.of(it, own) for it in sessions.sessions_of(request.auth)]
    )


@router.delete("/me/sessions", response={204: None}, openapi_extra=refusals())
def end_other_sessions(request: ApiRequest) -> None:
    """All but the one that asks. With a token, that is all of them."""
    sessions.end_sessions(request.auth, by=request.auth, keep=_own_session(request))


@router.delete(
    "/me/sessions/{uuidstr:session_id}", response={204: None}, openapi_extra=refusals(404)
)
def end_session(request: ApiRequest, session_id: UUID) -> None:
    sessions.end_session(request.auth, session_id)


@router.get("/me/second-factors", response=FactorList, openapi_extra=refusals())
def list_second_factors(request: ApiRequest) -> FactorList:
    held = factors.factors_of(request.auth)
    return FactorList(
        items=[FactorDetail.model_validate(each, from_attributes=True) for each in held],
        recovery_codes_left=factors.recovery_codes_left(request.auth),
        required=factor_requirement.is_required(request.auth),
    )


@router.delete(
    "/users/{int:user_id}/second-factors", response={204: None}, openapi_extra=refusals(403, 404)
)
def reset_second_factors(request: ApiRequest, user_id: int) -> None:
    """Remove all of another person's second factors, and end their sessions."""
    factors.reset(managed_user(request.auth, user_id), by=request.auth)


@router.get("/sign-in-policy", response=SignInPolicyDetail, auth=ADMIN, openapi_extra=refusals(403))
def get_sign_in_policy(request: ApiRequest) -> SignInPolicyDetail:
    require_admin(request.auth)
    return SignInPolicyDetail(second_factor=cast(Level, factor_requirement.required_of().value))


@router.put("/sign-in-policy", response=SignInPolicyDetail, openapi_extra=refusals(400, 403, 409))
def put_sign_in_policy(request: ApiRequest, body: NewSignInPolicy) -> SignInPolicyDetail:
    """To require a second factor, you must have one. API tokens are not affected."""
    require_admin(request.auth)
    factor_requirement.require(RequiredOf(body.second_factor), by=request.auth)
    return SignInPolicyDetail(second_factor=body.second_factor)


def _own_session(request: ApiRequest) -> SignIn | None:
    return sessions.find(Caller.of(request, request.auth.pk).session_key)
