"""Finding audit records. That takes tasks, since a task's id stands for all that belongs to it."""

from contextlib import suppress
from datetime import UTC, date, datetime, time
from uuid import UUID

from django.db.models import Q

from taskbay.audit.models import Record, RecordQuerySet
from taskbay.tasks.models import Task

# What a record without an actor is shown under.
TASKBAY = "Taskbay"


def find_records(
    *,
    actor: str = "",
    action: str = "",
    subject: str = "",
    since: date | None = None,
    until: date | None = None,
) -> RecordQuerySet:
    """`subject` is an id, or a part of a title. The days are UTC's, and both are included."""
    records = Record.objects.shown()
    if actor:
        itself = Q(actor="") if actor.casefold() == TASKBAY.casefold() else Q()
        records = records.filter(Q(actor__iexact=actor) | itself)
    if subject:
        titled = Q(subject__icontains=subject, is_withheld=False)
        records = records.filter(titled | Q(subject_id__in=_ids_under(subject)))
    wanted = {
        "action": action,
        "at__gte": since and datetime.combine(since, time.min, UTC),
        "at__lte": until and datetime.combine(until, time.max, UTC),
    }
    return records.filter(**{key: value for key, value in wanted.items() if value})


def ids_of(task: Task, most: int) -> list[str]:
    """Its own, and those of its latest commands and approvals."""
    commands = task.commands.order_by("-position").values_list("pk", flat=True)[:most]
    approvals = task.approvals.order_by("-created_at").values_list("pk", flat=True)[:most]
    return [*map(str, (task.pk, *commands, *approvals))]


def _ids_under(subject: str) -> list[str]:
    with suppress(ValueError):
        subject = str(UUID(subject))
        if task := Task.objects.only("pk").filter(pk=subject).first():
            return ids_of(task, most=10_000)
    return [subject]
