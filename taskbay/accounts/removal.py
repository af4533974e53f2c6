"""Deleting a person. One who has a history keeps their row, so that all of it keeps their name.

What a relation does on deletion says what it is: `SET_NULL` marks an act, which stays, and
`CASCADE` a possession, which goes. So a new table needs no line here, unless it is an exception.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from django.db import models, transaction
from django.utils import timezone

from taskbay.audit.models import Record

if TYPE_CHECKING:
    from taskbay.accounts.models import User

# These cascade, and are history all the same. An identity keeps its person from enrolling anew.
_KEPT = (
    "accounts.Identity.user",
    "accounts.FormerUsername.user",
    "admin.LogEntry.user",
    "inbox.Assignment.user",
)
# These are plans, and no acts.
_CLEARED = ("inbox.Absence.delegate", "inbox.Assignment.stand_in")


def has_history(user: "User") -> bool:
    """Signing in and looking after one's own account make none."""
    acts = Record.objects.filter(actor=user.username, at__gte=user.created_at).exclude(
        subject_type=user._meta.label_lower, subject_id=str(user.pk)
    )
    kept = (rows for field, rows in _references(user) if is_history(field))
    return any(rows.exists() for rows in (*kept, acts))


def is_history(field: "models.Field[Any, Any]") -> bool:
    return str(field) in _KEPT or not (_cascades(field) or str(field) in _CLEARED)


@transaction.atomic
def remove(user: "User") -> None:
    """Leave nothing of the account but its names and its history."""
    user.is_active, user.removed_at = False, user.removed_at or timezone.now()
    user.email = user.unproven_email = ""
    user.set_unusable_password()
    user.save(update_fields=["is_active", "email", "unproven_email", "removed_at", "password"])
    for field, rows in _references(user):
        if str(field) in _CLEARED:
            rows.update(**{field.name: None})
        elif not is_history(field):
            rows.delete()


def _cascades(field: "models.Field[Any, Any]") -> bool:
    return getattr(field.remote_field, "on_delete", None) is models.CASCADE


def _references(user: "User") -> Iterator[tuple["models.Field[Any, Any]", models.QuerySet[Any]]]:
    for relation in user._meta.get_fields(include_hidden=True):
        if isinstance(relation, models.ManyToOneRel):
            field = relation.field
            yield field, field.model._base_manager.filter(**{field.name: user})
