"""Which dispatches make up one message, and when that leaves."""

from collections.abc import Mapping
from datetime import timedelta

from django.conf import settings
from django.db.models import Max, Min, QuerySet
from django.utils import timezone

from taskbay.accounts.models import User
from taskbay.db.due import fallback
from taskbay.notifications.models import Dispatch, Preference, Topic
from taskbay.notifications.receivers import hurry

# These are in every digest for as long as they are current. The others are in one.
_LASTING = (Topic.QUESTION, Topic.APPROVAL, Topic.ESCALATION, Topic.OVERDUE)
# The clock of the process that sends may be behind that of the one that queued.
_SKEW = timedelta(seconds=1)


def queue(dispatches: list[Dispatch], preferences: Mapping[int, Preference]) -> None:
    """The first to a destination leaves at once. Those that follow it wait for its window's end."""
    if not dispatches:
        return
    now, window = timezone.now(), timedelta(seconds=settings.TASKBAY_GATHER_SECONDS)
    recent = Dispatch.objects.filter(in_digest=False, leaves_at__gt=now - window)
    by_destination = recent.values_list("channel", "user").annotate(Max("leaves_at"))
    latest = {(channel, user): moment for channel, user, moment in by_destination}
    for each in dispatches:
        preference = preferences.get(each.user_id) if each.user_id else None
        if digest := preference and preference.next_digest():
            each.in_digest, each.leaves_at, each.due_at = True, digest, digest
        elif last := latest.get((each.channel_id, each.user_id)):
            each.leaves_at = each.due_at = last if last > now else last + window
        else:
            each.leaves_at, each.due_at = now, fallback()
    for each in Dispatch.objects.bulk_create(dispatches):
        if each.leaves_at == now:
            hurry("deliver", each.pk, 0)


def bound_like(dispatch: Dispatch) -> QuerySet[Dispatch]:
    return Dispatch.objects.filter(
        channel=dispatch.channel_id, user=dispatch.user_id, in_digest=dispatch.in_digest
    )


def sent_with(dispatch: Dispatch) -> QuerySet[Dispatch]:
    """A first attempt takes all whose time has come. A later one repeats the same message."""
    unsent = bound_like(dispatch).filter(attempts=dispatch.attempts, due_at__isnull=False)
    if dispatch.attempts:
        return unsent.filter(leaves_at=dispatch.leaves_at)
    return unsent.filter(leaves_at__lte=timezone.now() + _SKEW)


def one_a_message(due: QuerySet[Dispatch]) -> QuerySet[Dispatch]:
    """Of several failed messages to a destination, the others follow in the next sweeps."""
    messages = due.values("channel", "user", "in_digest", "attempts").annotate(first=Min("pk"))
    return Dispatch.objects.filter(pk__in=messages.values("first"))


def carry_over(sent: QuerySet[Dispatch], user: User | None) -> None:
    preference = Preference.objects.filter(user=user).first()
    if digest := preference and preference.next_digest():
        topics = [each for each in _LASTING if preference and each not in preference.unsent]
        sent.filter(notice__topic__in=topics).update(attempts=0, leaves_at=digest, due_at=digest)


def reschedule(preference: Preference) -> None:
    """Move what waits for a person's digest to its new time, or send it now if there is none."""
    waiting = Dispatch.objects.filter(
        user=preference.user, in_digest=True, attempts=0, leaves_at__gt=timezone.now()
    )
    moment = preference.next_digest() or timezone.now()
    waiting.exclude(due_at=None).update(leaves_at=moment, due_at=moment)
