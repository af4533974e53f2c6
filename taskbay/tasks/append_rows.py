"""What a shared commit writes: a statement for each table, however many tasks it holds."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Self
from uuid import UUID

from taskbay.db import given
from taskbay.protocol.exactjson import dumps
from taskbay.protocol.parts import join_text, to_stored
from taskbay.tasks import excerpts, ledger
from taskbay.tasks.fold.timeline import Timeline
from taskbay.tasks.models import (
    Chunk,
    Conversation,
    Entry,
    Event,
    Kind,
    Place,
    Source,
    Task,
)

_EVENT = ("conversation", "task", "version", "source", *ledger.Row._fields)
_NOTE = ("conversation", "task", "version", "redrawn", "position", "turn", "key", "cause")
_TASK = ("id", "memory", "event_count", "received_bytes", "snapshot_digest", "last_text")


@dataclass(frozen=True, slots=True)
class Folded:
    """A task whose events did nothing but append, and are yet to be written."""

    task: Task
    timeline: Timeline
    events: list[ledger.Row]
    chunks: list[tuple[Entry, str]]
    source: Source
    had_bytes: int

    @classmethod
    def of(
        cls, timeline: Timeline, events: list[ledger.Row], source: Source, had_bytes: int
    ) -> Self | None:
        """None if an entry has become heavy, and so needs an excerpt."""
        assert timeline.task
        chunks = []
        for position, appended in timeline.appended.items():
            entry, parts = timeline.entries[position], join_text(appended)
            weight = entry.weight + excerpts.weigh_appended(parts)
            if entry.weight <= excerpts.LIGHT < weight:
                return None
            entry.weight = weight
            chunks.append((entry, dumps([to_stored(part) for part in parts])))
        return cls(timeline.task, timeline, events, chunks, source, had_bytes)


def write(folded: Sequence[Folded], now: datetime) -> None:
    """The caller holds the locks of all their conversations and tasks."""
    events = (
        (each.task.conversation_id, each.task.pk, each.timeline.change.version, each.source, *row)
        for each in folded
        for row in each.events
    )
    given.insert(Event, _EVENT, events, received_at=now)

    chunks = [chunk for each in folded for chunk in each.chunks]
    given.insert(Chunk, ("entry", "version", "parts"), ((e.pk, e.version, p) for e, p in chunks))
    grown = ((e.pk, e.version, e.size, e.checksum, e.weight, e.cause) for e, _ in chunks)
    given.update(Entry, ("id", "version", "size", "checksum", "weight", "cause"), grown)
    _write_notes([e for each in folded for e in each.timeline.edited.values() if not e.pk], now)

    given.update(Task, _TASK, map(_task_row, folded), updated_at=now, heard_at=now)
    homes = {each.task.conversation_id: each.timeline.change.conversation for each in folded}
    versions = ((pk, each.version, each.length) for pk, each in homes.items())
    given.update(Conversation, ("id", "version", "length"), versions, updated_at=now)


def _task_row(folded: Folded) -> tuple[UUID | int | str, ...]:
    task = folded.task
    counts = task.event_count, task.received_bytes
    memory = dumps(folded.timeline.memory.stored())
    return task.pk, memory, *counts, task.snapshot_digest, dumps(task.last_text)


def _write_notes(notes: Sequence[Entry], now: datetime) -> None:
    """Each holds nothing but the id of a message that was a token."""
    if not notes:
        return
    blank = Entry(kind=Kind.MESSAGE, place=Place.HIDDEN, created_at=now)
    others = (each for each in Entry._meta.concrete_fields if each.name not in ("id", *_NOTE))
    shared = {each.name: getattr(blank, each.attname) for each in others}
    stored = Entry._meta.get_field("key").get_prep_value
    own = (
        (
            e.conversation_id,
            e.task_id,
            e.version,
            e.redrawn,
            e.position,
            e.turn,
            stored(e.key),
            e.cause,
        )
        for e in notes
    )
    given.insert(Entry, _NOTE, own, **shared)
