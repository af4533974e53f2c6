"""Deleting old finished work, a row at a time, so that no lock is held for long."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.core.files.storage import default_storage
from django.db import models, transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from artifacts.models import Blob
from taskbay.audit.log import record
from taskbay.operations.models import DiscardedFile
from taskbay.tasks.changes import changing, lock_agent
from taskbay.tasks.models import Command, Conversation, Receipt, Task

_PAGE = 500
_LONGEST_DAYS = 100_000


@dataclass(frozen=True, slots=True)
class Pruned:
    tasks: int
    conversations: int
    files: int


def prune(days: float) -> Pruned:
    """The caller holds the housekeeping lock."""
    cutoff = timezone.now() - timedelta(days=min(days, _LONGEST_DAYS))
    tasks, conversations = _delete_tasks(cutoff), _delete_conversations(cutoff)
    for (pk,) in _each(Receipt.objects.filter(created_at__lt=cutoff)):
        with transaction.atomic():
            Receipt.objects.filter(pk=pk).delete()
    # Discarding a document frees the images of its pages.
    while _discard_blobs():
        pass
    files = sum(_delete_file(digest) for (digest,) in _each(DiscardedFile.objects.all()))
    pruned = Pruned(tasks, conversations, files)
    if tasks or conversations or files:
        record(None, "store.pruned", before=cutoff.isoformat(), **asdict(pruned))
    return pruned


def _delete_tasks(cutoff: datetime) -> int:
    awaited = Command.objects.unsettled().filter(task=OuterRef("pk"), cursor=None)
    old = Task.objects.filter(~Exists(awaited), finished_at__lt=cutoff, updated_at__lt=cutoff)
    return sum(
        _delete(old.filter(pk=pk), agent_id, conversation_id)
        for pk, agent_id, conversation_id in _each(old, "agent", "conversation")
    )


def _delete_conversations(cutoff: datetime) -> int:
    idle = Conversation.objects.filter(
        ~Exists(Task.objects.filter(conversation=OuterRef("pk"))),
        ~Exists(Command.objects.unsettled().filter(conversation=OuterRef("pk"))),
        updated_at__lt=cutoff,
    )
    return sum(_delete(idle.filter(pk=pk), agent_id, pk) for pk, agent_id in _each(idle, "agent"))


@transaction.atomic
def _delete(row: QuerySet[Any], agent_id: UUID, conversation_id: UUID) -> bool:
    """Delete a row if it still matches, under the locks that those who add to it take."""
    lock_agent(agent_id)
    with changing(conversation_id):
        return bool(row.delete()[0])


def _discard_blobs() -> int:
    """Whoever stages a blob that exists holds a share of its lock until their reference commits."""
    unused = _unreferenced().filter(archive_due_at=None)
    count = 0
    for (digest,) in _each(unused):
        with transaction.atomic():
            locked = Blob.objects.select_for_update(skip_locked=True).filter(pk=digest).exists()
            if locked and unused.filter(pk=digest).delete()[0]:
                DiscardedFile.objects.get_or_create(digest=digest)
                count += 1
    return count


@transaction.atomic
def _delete_file(digest: str) -> bool:
    """Delete a discarded file, unless the same bytes have come again since.

    The placeholder is never seen by others, but whoever stages these bytes waits for it to go.
    Else their copy could be verified against the old file, just before that is deleted.
    """
    placeholder, is_unclaimed = Blob.objects.get_or_create(digest=digest, defaults={"size": 0})
    if is_unclaimed:
        default_storage.delete(placeholder.storage_name)
        placeholder.delete()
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
