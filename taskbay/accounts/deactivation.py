"""What someone loses for good when they are deactivated or demoted, whatever saves the user."""

from collections.abc import Collection

from django.db import transaction

from taskbay.accounts import invitations, sessions, tokens
from taskbay.accounts.models import User


def on_save(instance: User, update_fields: Collection[str] | None, **_: object) -> None:
    """Reactivation does the same, for whatever slipped in or was missed by a bulk update."""
    columns = [it for it in ("is_active", "role") if update_fields is None or it in update_fields]
    if not (columns and instance.differs_in(*columns)):
        return
    with transaction.atomic():
        invitations.expire_those_of(instance)
        if "is_active" in columns and instance.differs_in("is_active"):
            sessions.end_sessions(instance)
            for token in instance.tokens.all():
                tokens.revoke_token(token)
