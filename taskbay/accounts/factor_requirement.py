"""Who must have a second factor."""

from django.db import transaction
from django.db.models import QuerySet

from taskbay.accounts.models import RequiredOf, SignInPolicy, User, has_factor
from taskbay.audit.log import record
from taskbay.errors import Conflict


def required_of() -> RequiredOf:
    policy = SignInPolicy.objects.first()
    return RequiredOf(policy.second_factor) if policy else RequiredOf.OFF


def is_required(user: User) -> bool:
    level = required_of()
    return level == RequiredOf.EVERYONE or (level == RequiredOf.ADMINS and user.is_admin)


def without_factor() -> QuerySet[User]:
    return User.objects.filter(~has_factor(), is_active=True)


@transaction.atomic
def require(level: RequiredOf, *, by: User) -> None:
    """It holds at once for sessions that are open. Raises `Conflict`."""
    policy, _ = SignInPolicy.objects.select_for_update().get_or_create(pk=1)
    if level == (before := policy.second_factor):
        return
    if level != RequiredOf.OFF and without_factor().filter(pk=by.pk).exists():
        raise Conflict(
            "Add a second factor of your own first, so that this cannot lock you out.",
            code="no_second_factor",
        )
    policy.second_factor = level
    policy.save()
    record(by, "second_factor.required", of=level.value, before=str(before))
