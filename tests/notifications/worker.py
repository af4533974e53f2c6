"""Runs the jobs in this process, as a worker would."""

from datetime import timedelta

from django.db.models import F
from django.utils import timezone

from taskbay.notifications import jobs
from taskbay.notifications.models import Dispatch, Notice, Notification


def spread(within=timedelta(minutes=1)):
    for notice in Notice.objects.filter(due_at__lte=timezone.now() + within).order_by("pk"):
        jobs.spread(notice.pk)


def deliver():
    """Whatever may leave by now. A failed message is tried again without its wait."""
    spread()
    for dispatch in Dispatch.objects.filter(due_at__isnull=False):
        jobs.deliver(dispatch.pk, dispatch.attempts)


def let_pass(**time):
    """As if every message had been queued that much earlier."""
    spread()
    earlier = timedelta(**time)
    Dispatch.objects.update(leaves_at=F("leaves_at") - earlier, due_at=F("due_at") - earlier)


def told(topic, minutes=1):
    spread(timedelta(minutes=minutes))
    unread = Notification.objects.unread().filter(notice__topic=topic)
    return sorted(unread.values_list("user__username", flat=True))
