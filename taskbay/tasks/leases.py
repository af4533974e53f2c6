"""How long the relay's hold on a task or a command lasts."""

from collections.abc import Collection
from datetime import datetime, timedelta
from uuid import UUID

from django.conf import settings
from django.utils import timezone

from taskbay.db import given
from taskbay.tasks.models import Task


def lease_end() -> datetime:
    return timezone.now() + timedelta(seconds=settings.TASKBAY_LEASE_SECONDS)


def running_out() -> datetime:
    """A lease that ends sooner has missed a renewal: the relay's timer skips a locked row."""
    return timezone.now() + timedelta(seconds=settings.TASKBAY_LEASE_SECONDS * 0.6)


def keep(task: Task) -> None:
    """Extend a locked task's lease if it is running out."""
    if task.lease and task.due_at and task.due_at < running_out():
        extend([task.pk])


def extend(task_ids: Collection[UUID]) -> None:
    """The caller has locked the tasks, and holds their leases."""
    given.update(Task, ("id",), zip(task_ids), due_at=lease_end())
