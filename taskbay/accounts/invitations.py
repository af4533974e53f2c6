"""Inviting people, who then choose their own username and password."""

from collections.abc import Collection
from datetime import timedelta

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone

from taskbay.accounts import teams, users
from taskbay.accounts.models import Invitation, Role, Team, User
from taskbay.accounts.tokens import hash_secret, new_secret
from taskbay.audit.edits import edit
from taskbay.audit.log import record
from taskbay.errors import Conflict, NotFound
from taskbay.protocol.exactjson import Json, JsonObject

LIFETIME = timedelta(days=7)

_GONE = "This invitation has been used or revoked."


@transaction.atomic
def invite(
    *, by: User, email: str = "", role: str = Role.VIEWER, teams: Collection[Team] = ()
) -> tuple[Invitation, str]:
    """Returns it with its secret, which is not stored. Raises `Refusal`."""
    if email and User.objects.filter(email__iexact=email).exists():
        raise Conflict("Someone with that address already has an account.")
    invitation = Invitation()
    secret = _start(invitation, by)
    edit(invitation, email=email, role=role)
    invitation.teams.set(teams)
    record(by, "invitation.made", invitation, **_detail(invitation))
    return invitation, secret


@transaction.atomic
def renew(invitation: Invitation, *, by: User) -> tuple[Invitation, str]:
    """A new secret and a new week, on the word of whoever renews it. The old link ends."""
    invitation = _locked(invitation)
    secret = _start(invitation, by)
    invitation.save()
    record(by, "invitation.renewed", invitation, **_detail(invitation))
    return invitation, secret


@transaction.atomic
def revoke(invitation: Invitation, *, by: User) -> None:
    invitation = _locked(invitation)
    record(by, "invitation.revoked", invitation)
    invitation.delete()


def find(digest: str) -> Invitation | None:
    """The one whose secret has this hash, if it can still be accepted."""
    return Invitation.objects.usable().filter(digest=digest).first()


@transaction.atomic
def accept(digest: str, username: str, password: str, name: str = "") -> User:
    """Raises `NotFound`, or `ValidationError` for what the person chose."""
    if not (invitation := Invitation.objects.select_for_update().filter(digest=digest).first()):
        raise NotFound(_GONE)
    if not invitation.is_usable:
        raise NotFound("This invitation has expired.")
    if User().resembles_another(username):
        raise ValidationError({"username": "That username is taken, or too like a name in use."})
    inviter = invitation.invited_by
    user = users.add_user(
        username, invitation.role, password, name=name, email=invitation.email, by=inviter
    )
    teams.set_teams(user, list(invitation.teams.all()), by=inviter)
    # Its subject is their own account, so that joining alone gives nobody a history.
    record(user, "invitation.accepted", user, invitation=invitation.pk, invited_by=inviter.username)
    invitation.delete()
    return user


def expire_those_of(inviter: User) -> None:
    """Their links stay dead even if they become an admin again."""
    now = timezone.now()
    Invitation.objects.filter(invited_by=inviter, expires_at__gt=now).update(expires_at=now)


def _start(invitation: Invitation, by: User) -> str:
    secret = new_secret("tbi")
    invitation.digest, invitation.invited_by = hash_secret(secret), by
    invitation.expires_at = timezone.now() + LIFETIME
    return secret


def _locked(invitation: Invitation) -> Invitation:
    if not (current := Invitation.objects.select_for_update().filter(pk=invitation.pk).first()):
        raise NotFound(_GONE)
    return current


def _detail(invitation: Invitation) -> JsonObject:
    names: Json = [team.name for team in invitation.teams.all()]
    return {"role": invitation.role, "teams": names}
