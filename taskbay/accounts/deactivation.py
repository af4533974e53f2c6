"""Deactivating someone ends their sessions and tokens for good, whatever saves the user."""

from collections.abc import Collection

from django.db import transaction

from taskbay.accounts import sessions, tokens
from taskbay.accounts.models import User


def on_save(instance: User, update_fields: Collection[str] | None, **_: object) -> None:
    """Reactivation does the same, for whatever slipped in or was missed by a bulk update."""
    if not instance.pk or (update_fields is not None and "is_active" not in update_fields):
        return
    if not instance.is_active or User.objects.filter(pk=instance.pk, is_active=False).exists():
        with transaction.atomic():
            sessions.end_sessions(instance)
            for token in instance.tokens.all():
                tokens.revoke_token(token)
