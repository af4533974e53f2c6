"""Inviting people."""

from typing import Any, Self

from django.shortcuts import get_object_or_404
from ninja import Query, Router
from pydantic import Field

from taskbay.accounts import invitations
from taskbay.accounts.models import Invitation
from taskbay.api.keys import only_once
from taskbay.api.me import RoleName
from taskbay.api.openapi import IDEMPOTENCY_KEY, refusals
from taskbay.api.pagination import Page, Paging, page_of
from taskbay.api.schema import Input, Output, Text, Time
from taskbay.api.scopes import ADMIN
from taskbay.api.users import MOST_TEAMS, teams_named
from taskbay.notifications import account_mail
from taskbay.protocol.exactjson import JsonObject
from taskbay.web.auth import ApiRequest, require_admin
from taskbay.web.links import absolute_url

router = Router(tags=["People"], auth=ADMIN, by_alias=True)

_INVITATION = "/invitations/{int:invitation_id}"
_KEYED = {"parameters": [IDEMPOTENCY_KEY]}


class NewInvitation(Input):
    email: Text = Field("", description="It becomes the account's, and the link is sent to it.")
    role: RoleName = "viewer"
    teams: list[Text] = Field([], max_length=MOST_TEAMS, description="Their names.")
    send: bool = Field(True, strict=True, description="False to pass the link on yourself.")


class InvitationDetail(Output):
    id: int
    email: str
    role: RoleName
    teams: list[str]
    invited_by: str
    created_at: Time
    expires_at: Time
    expired: bool

    @classmethod
    def of(cls, row: Invitation, **more: Any) -> Self:
        shown = {name: getattr(row, name) for name in ("email", "role", "created_at", "expires_at")}
        return cls(
            id=row.pk,
            teams=[team.name for team in row.teams.all()],
            invited_by=row.invited_by.username,
            expired=not row.is_usable,
            **shown,
            **more,
        )


class IssuedInvitation(InvitationDetail):
    url: str = Field(description="Shown once.")
    sent: bool
    error: str | None = Field(description="Why the email was not sent.")


class InvitationPage(Page[InvitationDetail]):
    pass


@router.get("/invitations", response=InvitationPage, openapi_extra=refusals(400, 403))
def list_invitations(request: ApiRequest, paging: Query[Paging]) -> JsonObject:
    require_admin(request.auth)
    rows = Invitation.objects.select_related("invited_by").prefetch_related("teams")
    return page_of(rows, paging, InvitationDetail.of)


@router.post(
    "/invitations", response={201: IssuedInvitation}, openapi_extra=refusals(400, 403, 409) | _KEYED
)
def invite(request: ApiRequest, body: NewInvitation) -> IssuedInvitation:
    require_admin(request.auth)
    with only_once(request):
        invitation, secret = invitations.invite(
            by=request.auth, email=body.email, role=body.role, teams=teams_named(body.teams)
        )
    return _issued(request, invitation, secret, send=body.send)


@router.post(
    f"{_INVITATION}/renew",
    response=IssuedInvitation,
    openapi_extra=refusals(403, 404, 409) | _KEYED,
)
def renew_invitation(request: ApiRequest, invitation_id: int) -> IssuedInvitation:
    """The old link stops working. The new one is emailed, if the invitation has an address."""
    with only_once(request):
        invitation, secret = invitations.renew(_managed(request, invitation_id), by=request.auth)
    return _issued(request, invitation, secret, send=True)


@router.delete(_INVITATION, response={204: None}, openapi_extra=refusals(403, 404))
def revoke_invitation(request: ApiRequest, invitation_id: int) -> None:
    invitations.revoke(_managed(request, invitation_id), by=request.auth)


def _managed(request: ApiRequest, invitation_id: int) -> Invitation:
    require_admin(request.auth)
    return get_object_or_404(Invitation, pk=invitation_id)


def _issued(request: ApiRequest, row: Invitation, secret: str, *, send: bool) -> IssuedInvitation:
    url = absolute_url(request, account_mail.invitation_path(secret))
    send = send and bool(row.email)
    error = account_mail.send_invitation(row, url) if send else ""
    return IssuedInvitation.of(row, url=url, sent=send and not error, error=error or None)
