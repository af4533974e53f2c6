"""Runs the jobs in this process, as a worker would."""

from datetime import timedelta

from django.utils import timezone

from taskbay.notifications import jobs
from taskbay.notifications.models import Dispatch, Notice, Notification


def spread(within=timedelta(minutes=1)):
    for notice in Notice.objects.filter(due_at__lte=timezone.now() + within).order_by("pk"):
        jobs.spread(notice.pk)


def deliver():
    spread()
    for dispatch in Dispatch.objects.filter(due_at__isnull=False):
        jobs.deliver(dispatch.pk, dispatch.attempts)


def told(topic):
    spread()
    unread = Notification.objects.unread().filter(notice__topic=topic)
    return sorted(unread.values_list("user__username", flat=True))
