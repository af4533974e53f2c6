"""Text that many streams add to their answers, committed together.

This is `ingest` for the commonest case. Each task's part is folded in memory, and only if that did
nothing but append is it written, in a few statements for all. Any other is left for `ingest`.
"""

import functools
import logging
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import compress, takewhile
from typing import Self
from uuid import UUID

from django.db import connection, transaction
from django.utils import timezone

from taskbay.db import given, rows
from taskbay.live import announce_all
from taskbay.protocol.events import (
    ArtifactUpdate,
    Message,
    Received,
    State,
    Status,
    StatusUpdate,
    contents_of,
)
from taskbay.protocol.parts import TextPart
from taskbay.tasks import append_rows, leases, ledger, projection, quotas
from taskbay.tasks.changes import Change, group_of
from taskbay.tasks.fold.content import key_of
from taskbay.tasks.fold.events import apply
from taskbay.tasks.fold.timeline import Timeline
from taskbay.tasks.models import Conversation, Entry, Event, Receipt, Source, Task

logger = logging.getLogger(__name__)

# More than this at once is worth a transaction of its own, and would hold up the others.
MOST_CHARACTERS = 32 * 1024
# Of all tasks, in one commit.
MOST_EVENTS = 1000
KEEP_SECONDS = 10


@dataclass(frozen=True, slots=True)
class Append:
    """Events that seem only to add text. `task` is as its caller last saw it, with its lease."""

    task: Task
    batch: Sequence[Received]
    source: Source
    receipt: Receipt | None = None  # Stored with them, or not at all.

    @classmethod
    def of(
        cls, task: Task, batch: Sequence[Received], source: Source, receipt: Receipt | None = None
    ) -> Self | None:
        if not task.is_active or sum(len(each.original) for each in batch) > MOST_CHARACTERS:
            return None
        # A status or a message is a token only while a text is being written in such pieces.
        has_draft = task.memory.get("drafts")
        for received in batch:
            goes_on = has_draft or isinstance(received.event, ArtifactUpdate)
            if not (goes_on and is_text(received) and task.owns(received.event)):
                return None
        return cls(task, batch, source, receipt)


def is_text(received: Received) -> bool:
    """Whether it could be one more piece of a text."""
    match received.event:
        case ArtifactUpdate(append=True, last_chunk=None | False, artifact=content):
            parts = content.parts
        case StatusUpdate(status=Status(state=State.WORKING, message=Message(parts=parts))):
            pass
        case Message(parts=parts):
            pass
        case _:
            return False
    return not received.transcript and {type(part) for part in parts} == {TextPart}


@dataclass(slots=True)
class _Known:
    """A conversation as the last commit left it. That holds for as long as its version does."""

    conversation: Conversation
    timelines: dict[UUID, Timeline] = field(default_factory=dict)
    used_at: float = 0

    @property
    def version(self) -> int:
        return self.conversation.version

    def take(self, leased: Task, fresh: Task | None) -> Timeline:
        """A task's timeline to fold into. It is known again only once that has been committed."""
        if fresh:
            return projection.load(Change(self.conversation), fresh, ())
        last = self.timelines.pop(leased.pk)
        assert last.task
        last.task.lease = leased.lease  # A lease can change hands without a new version.
        stored = (entry for entry in last.entries.values() if entry.pk)
        return Timeline(last.change, last.task, last.memory, stored)


class Appender:
    """Commits appends, and remembers their tasks for the next time. For one thread at a time."""

    def __init__(self) -> None:
        self._known: dict[UUID, _Known] = {}

    def commit(self, appends: Sequence[Append]) -> list[bool]:
        """Whether each is now stored. Nothing is written of those that are not.

        It raises only if the database is lost at a moment that leaves this open.
        """
        if not appends:
            return []
        homes = {each.task.conversation_id for each in appends}
        known = {pk: self._known.pop(pk) for pk in homes if pk in self._known}
        folded, now = [], timezone.now()
        try:
            with _shared_transaction():
                folded = _within_quotas(_fold_all(_lock(_by_task(appends), known)))
                held = {(each.task.pk, each.task.lease) for each in folded}
                stored = [(each.task.pk, each.task.lease) in held for each in appends]
                append_rows.write(folded, now)
                Receipt.objects.bulk_create(
                    e.receipt for e in compress(appends, stored) if e.receipt
                )
        except Exception as error:
            logger.warning("A shared commit failed, so each part goes by itself: %r", error)
            if not (folded and _has_landed(folded[0], now)):
                return [False] * len(appends)
        self._remember(folded, known)
        announce_all([group_of(each.task.conversation_id) for each in folded])
        return stored

    def _remember(self, folded: Iterable[append_rows.Folded], known: dict[UUID, _Known]) -> None:
        now = time.monotonic()
        for each in folded:
            home = self._known[each.task.conversation_id] = known[each.task.conversation_id]
            home.timelines[each.task.pk], home.used_at = each.timeline, now
        unused = takewhile(lambda each: each.used_at < now - KEEP_SECONDS, self._known.values())
        for home in list(unused):
            del self._known[home.conversation.pk]


@contextmanager
def _shared_transaction() -> Iterator[None]:
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite" and not connection.in_atomic_block:
            # Else each of its statements keeps what would undo it in a temporary file.
            cursor.execute("PRAGMA temp_store=MEMORY")
        with transaction.atomic():
            if connection.vendor == "postgresql":
                # It gives way to a frozen process, and in a deadlock, such as with a twin request.
                cursor.execute("SET LOCAL lock_timeout = '500ms'")
            yield


def _by_task(appends: Iterable[Append]) -> list[Append]:
    """Those of one task and one lease as one, in their order."""
    joined: dict[tuple[UUID, UUID | None], Append] = {}
    for each in appends:
        if first := joined.get(key := (each.task.pk, each.task.lease)):
            each = replace(first, batch=[*first.batch, *each.batch])
        joined[key] = each
    return list(joined.values())


def _lock(appends: Sequence[Append], known: dict[UUID, _Known]) -> list[tuple[Append, Timeline]]:
    """Those whose lease holds and whose rows are free, each with its timeline as it is now."""
    held = given.rows((each.task.pk, each.task.lease) for each in appends)
    running_out = connection.ops.adapt_datetimefield_value(leases.running_out())
    found = given.fetch(_lock_sql(), running_out, held)
    leases.extend([appends[number].task.pk for number, _, is_due in found if is_due])

    versions = {appends[number].task.conversation_id: version for number, version, _ in found}
    stale = {pk for pk, at in versions.items() if pk not in known or known[pk].version != at}
    known.update((each.pk, _Known(each)) for each in rows.select(Conversation, {"pk": stale}))
    for pk in versions:
        known[pk].conversation.version += 1

    locked = [
        (appends[number], known[appends[number].task.conversation_id]) for number, *_ in found
    ]
    unknown = {each.task.pk for each, home in locked if each.task.pk not in home.timelines}
    tasks = {task.pk: task for task in rows.select(Task, {"pk": unknown})}
    return [(each, home.take(each.task, tasks.get(each.task.pk))) for each, home in locked]


@functools.cache
def _lock_sql() -> str:
    """A conversation that is held up holds up no other.

    A task is locked without its conversation only for a moment, but a renewal of leases does that
    to all of them at once. So those are waited for.
    """
    locks = "FOR NO KEY UPDATE OF conversation SKIP LOCKED FOR NO KEY UPDATE OF task"
    return f"""
        SELECT number, conversation.version, held IS NOT NULL AND task.due_at < %s
        FROM {given.table(task="uuid", held="uuid")}
        JOIN tasks_task AS task ON task.id = given.task
            AND (task.lease = held OR task.lease IS NULL AND held IS NULL)
        JOIN tasks_conversation AS conversation ON conversation.id = task.conversation_id
        ORDER BY conversation.id
        {locks if connection.features.has_select_for_update else ""}
    """


def _fold_all(locked: Sequence[tuple[Append, Timeline]]) -> list[append_rows.Folded]:
    folded = []
    repeats = _with_stored_keys(locked)
    for append, timeline in locked:
        conversation = timeline.change.conversation
        length = conversation.length
        each = None
        with suppress(Exception):  # Then `ingest` meets the same fault, and fails for it alone.
            each = None if append.task.pk in repeats else _fold(append, timeline)
        if each:
            folded.append(each)
        else:
            conversation.length = length
    return folded


def _with_stored_keys(locked: Sequence[tuple[Append, Timeline]]) -> set[UUID]:
    """The tasks whose events name an entry that is stored, but not in their timeline."""
    unknown = [
        (append.task.pk, key)
        for append, timeline in locked
        for received in append.batch
        for key in map(key_of, contents_of(received.event))
        if not timeline.find(key)
    ]
    if not unknown:
        return set()
    stored = Entry._meta.get_field("key").get_prep_value
    found = _key_lookup()((pk, stored(key)) for pk, key in unknown)
    return {pk for (pk, _), (entry,) in zip(unknown, found, strict=True) if entry}


@functools.cache
def _key_lookup() -> given.Lookup:
    named = Entry.objects.filter(task=given.column("task"), key=given.column("key"))
    return given.lookup(named.values("pk"), task="uuid", key="text")


def _fold(append: Append, timeline: Timeline) -> append_rows.Folded | None:
    task, change = timeline.task, timeline.change
    assert task
    conversation, had_bytes = change.conversation, task.received_bytes
    has_context = task.context_id and conversation.context_id and conversation.agent_context_id
    teaches = not has_context and any(each.event.context_id for each in append.batch)
    if not task.is_active or task.problem or task.forgotten or teaches or not had_bytes:
        return None
    kept, new = ledger.prepare(change, task, append.batch, append.source)
    for each in kept:
        timeline.cause = each.digest
        apply(timeline, each.event)
    if change.moves or not timeline.has_only_appended:
        return None
    return append_rows.Folded.of(timeline, new, append.source, had_bytes)


def _within_quotas(folded: Sequence[append_rows.Folded]) -> list[append_rows.Folded]:
    refused = quotas.charge_all((each.task, each.had_bytes) for each in folded)
    return [each for each in folded if each.task.pk not in refused]


@transaction.atomic
def _has_landed(first: append_rows.Folded, at: datetime) -> bool:
    """A commit can succeed though its answer is lost. The lock waits for it to end, either way."""
    task = first.task
    rows.find(Conversation, task.conversation_id, lock=True)
    return Event.objects.filter(task=task, number=task.event_count, received_at=at).exists()
