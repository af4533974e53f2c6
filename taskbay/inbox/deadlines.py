"""When a task is due."""

from datetime import datetime

from django.utils import timezone

from taskbay.accounts.models import User
from taskbay.audit.log import record
from taskbay.errors import Invalid
from taskbay.inbox import signals
from taskbay.inbox.items import wake
from taskbay.inbox.models import EARLIEST, LATEST, Deadline, Subject
from taskbay.tasks.changes import changing
from taskbay.tasks.models import Task


def due_at(subject: Subject) -> datetime | None:
    return Deadline.objects.filter(pk=subject.pk).values_list("due_at", flat=True).first()


def store(by: User, task: Task, moment: datetime | None) -> None:
    """The caller has checked the person's access, and holds the conversation's lock."""
    if moment and not EARLIEST < moment < LATEST:
        raise Invalid(f"A due time must be between the years {EARLIEST.year} and {LATEST.year}.")
    if moment == due_at(task):
        return
    if moment:
        Deadline(task=task, due_at=moment).save()
        record(by, "task.due_set", task, dueAt=moment.isoformat())
    else:
        Deadline.objects.filter(task=task).delete()
        record(by, "task.due_cleared", task)
    wake()


def announce(deadline: Deadline) -> None:
    """Once for each due time."""
    with changing(deadline.task.conversation_id):
        passed = Deadline.objects.filter(pk=deadline.pk, due_at__lte=timezone.now())
        if passed.filter(announced=False).update(announced=True):
            signals.overdue.send(Deadline, task=deadline.task)
            wake()


def forget_finished() -> None:
    """Only open tasks keep a row, so that finding the overdue ones costs no more with the years."""
    Deadline.objects.filter(task__finished_at__isnull=False).delete()
