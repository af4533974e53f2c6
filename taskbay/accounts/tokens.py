"""Bearer secrets: random enough that a plain hash protects them."""

import hashlib
import secrets
from collections.abc import Collection
from contextlib import suppress
from datetime import datetime, timedelta

from django.db import DatabaseError, transaction
from django.utils import timezone

from taskbay.accounts.models import ApiToken, Scope, User
from taskbay.audit.log import record
from taskbay.protocol.serializer import present

MOST_DAYS = 3650
_USE_RESOLUTION = timedelta(minutes=5)


def new_secret(prefix: str) -> str:
    return f"{prefix}_{secrets.token_urlsafe(32)}"


def hash_secret(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def days_from_now(days: int | None) -> datetime | None:
    return None if days is None else timezone.now() + timedelta(days=days)


@transaction.atomic
def issue_token(
    user: User,
    label: str = "",
    *,
    by: User | None = None,
    scopes: Collection[str] | None = None,
    expires_at: datetime | None = None,
) -> str:
    """With no `scopes` it has all its user's rights, and with no `expires_at` it never expires.

    A token makes none that can do more than itself, or that outlives it. Raises `Forbidden`.
    """
    if by and by.token:
        scopes = by.token.scopes if scopes is None else scopes
        for scope in scopes or ():
            by.require_scope(scope)
        expires_at = min(filter(None, [expires_at, by.token.expires_at]), default=None)
    secret = new_secret("tb")
    token = ApiToken.objects.create(
        user=user,
        label=label,
        digest=hash_secret(secret),
        scopes=None if scopes is None else sorted(set(scopes), key=Scope.values.index),
        expires_at=expires_at,
    )
    limits = present(scopes=token.scopes, expires=expires_at and expires_at.isoformat())
    record(by, "token.issued", token, **limits)
    return secret


@transaction.atomic
def revoke_tokens(user: User, label: str) -> int:
    """Revoke the user's tokens that have this label. Returns how many there were."""
    tokens = list(user.tokens.filter(label=label))
    for token in tokens:
        revoke_token(token)
    return len(tokens)


@transaction.atomic
def revoke_token(token: ApiToken, *, by: User | None = None) -> None:
    record(by, "token.revoked", token)
    token.delete()


def user_for_token(secret: str) -> User | None:
    """The user, narrowed to the token's scopes."""
    tokens = ApiToken.objects.filter(digest=hash_secret(secret), user__is_active=True)
    token = tokens.select_related("user").first()
    if not token or token.has_expired:
        return None
    now = timezone.now()
    if not token.last_used_at or now - token.last_used_at > _USE_RESOLUTION:
        # A store that is full or read-only can still be read.
        with suppress(DatabaseError), transaction.atomic():
            ApiToken.objects.filter(pk=token.pk).update(last_used_at=now)
    token.user.token = token
    return token.user


def why_refused(secret: str) -> str:
    token = ApiToken.objects.filter(digest=hash_secret(secret)).first()
    if token and token.has_expired:
        return f"That API token expired at {token.expires_at:%Y-%m-%d %H:%M} UTC."
    return "That token is not valid."
