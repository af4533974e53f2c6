"""Bearer secrets: random enough that a plain hash protects them."""

import hashlib
import secrets
from contextlib import suppress
from datetime import timedelta

from django.db import DatabaseError, transaction
from django.utils import timezone

from taskbay.accounts.models import ApiToken, User
from taskbay.audit.log import record

_USE_RESOLUTION = timedelta(minutes=5)


def new_secret(prefix: str) -> str:
    return f"{prefix}_{secrets.token_urlsafe(32)}"


def hash_secret(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


@transaction.atomic
def issue_token(user: User, label: str = "", *, by: User | None = None) -> str:
    secret = new_secret("tb")
    token = ApiToken.objects.create(user=user, label=label, digest=hash_secret(secret))
    record(by, "token.issued", token)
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
    tokens = ApiToken.objects.filter(digest=hash_secret(secret), user__is_active=True)
    token = tokens.select_related("user").first()
    if not token:
        return None
    now = timezone.now()
    if not token.last_used_at or now - token.last_used_at > _USE_RESOLUTION:
        # A store that is full or read-only can still be read.
        with suppress(DatabaseError), transaction.atomic():
            ApiToken.objects.filter(pk=token.pk).update(last_used_at=now)
    return token.user
