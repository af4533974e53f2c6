"""How long the relay's hold on a task or a command lasts."""

from datetime import datetime, timedelta

from django.conf import settings
from django.utils import timezone

from taskbay.tasks.models import Task


def lease_end() -> datetime:
    return timezone.now() + timedelta(seconds=settings.TASKBAY_LEASE_SECONDS)


def keep(*tasks: Task) -> None:
    """Extend locked tasks' leases where that is due. The relay's timer skips a locked row."""
    end = lease_end()
    renewed_by = end - timedelta(seconds=settings.TASKBAY_LEASE_SECONDS / 3)
    if due := [task for task in tasks if task.lease and task.due_at and task.due_at < renewed_by]:
        Task.objects.filter(pk__in=[task.pk for task in due]).update(due_at=end)
        for task in due:
            task.due_at = end
