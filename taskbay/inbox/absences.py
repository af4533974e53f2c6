"""Going away, and coming back."""

from datetime import datetime

from django.db import transaction
from django.utils import timezone

from taskbay.accounts.models import User
from taskbay.audit.log import record
from taskbay.errors import Invalid
from taskbay.inbox import assignments
from taskbay.inbox.models import LATEST, Absence


def go_away(user: User, until: datetime, delegate: str = "") -> None:
    """From now on. It replaces the absence that the user has."""
    if not timezone.now() < until < LATEST:
        raise Invalid("The end of an absence must be a time to come.")
    named = User.objects.named(delegate).filter(is_active=True).first() if delegate else None
    if delegate and (not named or named == user):
        raise Invalid("The delegate must be another person with an active account.")
    with transaction.atomic():
        Absence.objects.update_or_create(user=user, defaults={"until": until, "delegate": named})
        detail = {"until": until.isoformat(), "delegate": named.username if named else None}
        record(user, "user.away", user, **detail)
    assignments.review_cover()


def come_back(user: User) -> None:
    with transaction.atomic():
        if Absence.objects.filter(user=user).delete()[0]:
            record(user, "user.back", user)
    assignments.review_cover()


@transaction.atomic
def end(absence: Absence) -> None:
    """Unless its person has prolonged it meanwhile."""
    if Absence.objects.filter(pk=absence.pk, until__lte=timezone.now()).delete()[0]:
        record(None, "user.back", absence.user)
