"""Deleting old finished work, a row at a time, so that no lock is held for long."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from functools import partial
from typing import Any
from uuid import UUID

from django.db import models, transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from artifacts import store
from artifacts.models import Blob
from taskbay.audit.log import record
from taskbay.operations.models import DiscardedFile
from taskbay.tasks import quotas
from taskbay.tasks.changes import changing, lock_agent
from taskbay.tasks.models import Command, Conversation, Receipt, Task

logger = logging.getLogger(__name__)

_PAGE = 500
_LONGEST_DAYS = 100_000


@dataclass(frozen=True, slots=True)
class Pruned:
    tasks: int
    conversations: int
    files: int


@dataclass(slots=True)
class _Round:
    """A row that cannot be deleted is logged, and holds up no other."""

    first_failure: Exception | None = None

    def count(self, delete: Callable[..., bool], rows: QuerySet[Any], *columns: str) -> int:
        """Call `delete` with each row's primary key and columns, and count those that went."""
        deleted = 0
        for pk, *values in _each(rows, *columns):
            try:
                deleted += delete(pk, *values)
            except Exception as error:
                logger.warning("%s %s was not deleted: %r", rows.model._meta.label, pk, error)
                self.first_failure = self.first_failure or error
        return deleted


def prune(days: float) -> Pruned:
    """The caller holds the housekeeping lock. A row's failure is raised after the other rows."""
    cutoff = timezone.now() - timedelta(days=min(days, _LONGEST_DAYS))
    old, idle, round_ = _old_tasks(cutoff), _idle_conversations(cutoff), _Round()
    tasks = round_.count(partial(_delete, old), old, "agent", "conversation")
    conversations = round_.count(partial(_delete, idle), idle, "agent", "id")
    if tasks or conversations:
        quotas.recount()
    round_.count(_delete_receipt, Receipt.objects.filter(created_at__lt=cutoff))
    unused = _unreferenced().filter(archive_due_at=None)
    # Discarding a document frees the images of its pages.
    while round_.count(partial(_discard_blob, unused), unused):
        pass
    files = round_.count(_delete_file, DiscardedFile.objects.all())
    pruned = Pruned(tasks, conversations, files)
    if tasks or conversations or files:
        record(None, "store.pruned", before=cutoff.isoformat(), **asdict(pruned))
    if round_.first_failure:
        raise round_.first_failure
    return pruned


def _old_tasks(cutoff: datetime) -> QuerySet[Task]:
    awaited = Command.objects.unsettled().filter(task=OuterRef("pk"), cursor=None)
    return Task.objects.filter(~Exists(awaited), finished_at__lt=cutoff, updated_at__lt=cutoff)


def _idle_conversations(cutoff: datetime) -> QuerySet[Conversation]:
    return Conversation.objects.filter(
        ~Exists(Task.objects.filter(conversation=OuterRef("pk"))),
        ~Exists(Command.objects.unsettled().filter(conversation=OuterRef("pk"), cursor=None)),
        updated_at__lt=cutoff,
    )


@transaction.atomic
def _delete(rows: QuerySet[Any], pk: UUID, agent_id: UUID, conversation_id: UUID) -> bool:
    """Delete a row if it still matches, under the locks that those who add to it take."""
    lock_agent(agent_id)
    with changing(conversation_id):
        return bool(rows.filter(pk=pk).delete()[0])


@transaction.atomic
def _delete_receipt(pk: int) -> bool:
    return bool(Receipt.objects.filter(pk=pk).delete()[0])


@transaction.atomic
def _discard_blob(unused: QuerySet[Blob], digest: str) -> bool:
    """Whoever stages a blob that exists holds a share of its lock until their reference commits."""
    locked = Blob.objects.select_for_update(skip_locked=True).filter(pk=digest).exists()
    if not (locked and unused.filter(pk=digest).delete()[0]):
        return False
    DiscardedFile.objects.get_or_create(digest=digest)
    return True


@transaction.atomic
def _delete_file(digest: str) -> bool:
    """Delete a discarded file, unless the same bytes have come again since."""
    is_unclaimed = store.delete_unclaimed(digest)
    DiscardedFile.objects.filter(pk=digest).delete()
    return is_unclaimed


def _unreferenced() -> QuerySet[Blob]:
    """A row that would be deleted along with a blob is part of it. Any other keeps it."""
    blobs = Blob.objects.all()
    for relation in Blob._meta.get_fields(include_hidden=True):
        if isinstance(relation, models.ManyToOneRel) and relation.on_delete is not models.CASCADE:
            holders = relation.field.model._base_manager
            blobs = blobs.filter(~Exists(holders.filter(**{relation.field.name: OuterRef("pk")})))
    return blobs


def _each(rows: QuerySet[Any], *columns: str) -> Iterator[tuple[Any, ...]]:
    """Primary keys and other columns, in pages, with no cursor open between two."""
    ordered = rows.order_by("pk").values_list("pk", *columns)
    page = list(ordered[:_PAGE])
    while page:
        yield from page
        page = list(ordered.filter(pk__gt=page[-1][0])[:_PAGE])
