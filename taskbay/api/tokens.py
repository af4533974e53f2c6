"""API tokens: a person's own, and anyone's for an admin."""

from typing import Annotated, Any, Self

from django.shortcuts import get_object_or_404
from ninja import Query, Router
from pydantic import Field, StringConstraints

from taskbay.accounts import tokens
from taskbay.accounts.models import ApiToken, Scope, User
from taskbay.api.keys import only_once
from taskbay.api.openapi import IDEMPOTENCY_KEY, refusals
from taskbay.api.pagination import Page, Paging, page_of
from taskbay.api.schema import WITHOUT_NUL, Input, Output, Time
from taskbay.api.scopes import ADMIN
from taskbay.api.users import managed_user
from taskbay.errors import Conflict
from taskbay.protocol.exactjson import JsonObject
from taskbay.web.auth import ApiRequest

router = Router(tags=["People"], auth=ADMIN, by_alias=True)

_OF_USER = "/users/{int:user_id}/tokens"
_KEYED = {"parameters": [IDEMPOTENCY_KEY]}


class NewToken(Input):
    label: Annotated[
        str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100), WITHOUT_NUL
    ]
    scopes: list[Scope] | None = Field(
        None, min_length=1, max_length=100, description="If left out, those of the caller."
    )
    expires_days: int | None = Field(
        None, ge=1, le=tokens.MOST_DAYS, description="It never outlives the token that makes it."
    )


class TokenDetail(Output):
    id: int
    label: str
    scopes: list[Scope] | None = Field(description="Null if it has all its user's rights.")
    expires_at: Time | None
    created_at: Time
    last_used_at: Time | None = Field(description="To within five minutes.")

    @classmethod
    def of(cls, row: ApiToken, **more: Any) -> Self:
        return cls(
            id=row.pk,
            label=row.label,
            scopes=row.scopes,
            expires_at=row.expires_at,
            created_at=row.created_at,
            last_used_at=row.last_used_at,
            **more,
        )


class IssuedToken(TokenDetail):
    token: str = Field(description="Shown once.")


class TokenPage(Page[TokenDetail]):
    pass


@router.get("/me/tokens", response=TokenPage, openapi_extra=refusals(400))
def list_tokens(request: ApiRequest, paging: Query[Paging]) -> JsonObject:
    return page_of(request.auth.tokens.all(), paging, TokenDetail.of)


@router.post("/me/tokens", response={201: IssuedToken}, openapi_extra=refusals(400, 409) | _KEYED)
def add_token(request: ApiRequest, body: NewToken) -> IssuedToken:
    """Only its hash is kept, so a repeated key gets 409 and not the token again."""
    return _issue(request, request.auth, body)


@router.delete("/me/tokens/{int:token_id}", response={204: None}, openapi_extra=refusals(404))
def revoke_token(request: ApiRequest, token_id: int) -> None:
    tokens.revoke_token(get_object_or_404(request.auth.tokens, pk=token_id), by=request.auth)


@router.get(_OF_USER, response=TokenPage, openapi_extra=refusals(400, 403, 404))
def list_tokens_of(request: ApiRequest, user_id: int, paging: Query[Paging]) -> JsonObject:
    return page_of(managed_user(request.auth, user_id).tokens.all(), paging, TokenDetail.of)


@router.post(
    _OF_USER, response={201: IssuedToken}, openapi_extra=refusals(400, 403, 404, 409) | _KEYED
)
def add_token_for(request: ApiRequest, user_id: int, body: NewToken) -> IssuedToken:
    """It acts as that person. The audit log says who issued it."""
    user = managed_user(request.auth, user_id)
    if not user.is_active:
        raise Conflict(f"{user.username} is deactivated, so a token would not work.")
    return _issue(request, user, body)


@router.delete(_OF_USER + "/{int:token_id}", response={204: None}, openapi_extra=refusals(403, 404))
def revoke_token_of(request: ApiRequest, user_id: int, token_id: int) -> None:
    held = managed_user(request.auth, user_id).tokens
    tokens.revoke_token(get_object_or_404(held, pk=token_id), by=request.auth)


def _issue(request: ApiRequest, user: User, body: NewToken) -> IssuedToken:
    with only_once(request):
        secret = tokens.issue_token(
            user,
            body.label,
            by=request.auth,
            scopes=body.scopes,
            expires_at=tokens.days_from_now(body.expires_days),
        )
        return IssuedToken.of(ApiToken.objects.get(digest=tokens.hash_secret(secret)), token=secret)
