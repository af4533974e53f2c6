"""Rows that stand for work which a job has yet to do."""

from datetime import datetime, timedelta

from django.db import models
from django.db.models import Q
from django.utils import timezone


def fallback() -> datetime:
    """The `due_at` of work whose job is queued now: when the sweep takes over from that."""
    return timezone.now() + timedelta(seconds=30)


class Due(models.Model):
    """Work for a job. The sweep finds it at `due_at`, until the job clears that."""

    due_at = models.DateTimeField(null=True)

    class Meta:
        abstract = True
        indexes = [
            models.Index(fields=["due_at"], condition=Q(due_at__isnull=False), name="%(class)s_due")
        ]
