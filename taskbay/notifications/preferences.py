"""What a person wants to hear of, and when."""

from django.db import transaction

from taskbay.accounts.models import User
from taskbay.notifications import gathering
from taskbay.notifications.models import Preference, Topic


def topics_for(user: User) -> list[Topic]:
    """Those that can be turned off. Nobody can miss that an admin has read their private work."""
    fixed = {Topic.OPENING} if user.is_admin else {Topic.OPENING, Topic.UNANSWERABLE}
    return [each for each in Topic if each not in fixed]


def preference_of(user: User) -> Preference:
    return Preference.objects.filter(user=user).first() or Preference(user=user)


@transaction.atomic
def change_preference(user: User, **fields: object) -> Preference:
    preference, _ = Preference.objects.update_or_create(user=user, defaults=fields)
    gathering.reschedule(preference)
    return preference
