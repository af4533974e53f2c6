"""Keeping events as they came."""

import copy
from collections.abc import Iterable, Sequence
from contextlib import aclosing
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from django.utils import timezone

from taskbay.db import deltas, rows
from taskbay.db.threads import Pool
from taskbay.protocol import events, exactjson, outlines
from taskbay.protocol.connectors.base import Events
from taskbay.protocol.events import Received, Snapshot, StatusUpdate
from taskbay.protocol.parts import BrokenPart, FilePart, Part, RawPart
from taskbay.protocol.serializer import write_event
from taskbay.tasks import files
from taskbay.tasks.changes import Change
from taskbay.tasks.fold import tokens
from taskbay.tasks.fold.timeline import Fingerprint
from taskbay.tasks.models import Entry, Event, Source, Task
from taskbay.tasks.models.ledger import SEPARATOR

_ROW_BYTES = 200
_LARGE_SNAPSHOT = 2048

_depositors = Pool("files", 2)


class Kept(NamedTuple):
    """An event in the ledger, its files archived."""

    event: events.Event
    digest: str
    spared: int = 0  # How much of it an earlier snapshot has stored.


class Row(NamedTuple):
    """What an event's row does not share with the others of its batch."""

    number: int
    dialect: str
    digest: str
    body: str
    translation: str | None = None
    pieces: str | None = None
    size: int | None = None
    filled_size: int | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class _Outlined(Received):
    digest: str
    outline: str | None


def deposit(received: Received, deposits: files.Deposits) -> Received:
    """Do what takes long for an event with large files, before its transaction begins."""
    if not _may_hold_large_files(received):
        return received
    # Each poll lists a task's files again, which is no reason to read them back from storage.
    add = partial(deposits.add, repairs=not isinstance(received.event, Snapshot))
    return _outlined(replace(received, event=events.map_parts(received.event, add)))


async def depositing(stream: Events) -> Events:
    """A stream with `deposit` done. The sweep settles its deposits."""
    async with aclosing(stream):
        async for received in stream:
            if _may_hold_large_files(received):
                received = await _depositors.run(deposit, received, files.Deposits())
            yield received


def add_to_ledger(
    change: Change, task: Task | None, batch: Sequence[Received], source: Source
) -> list[Kept]:
    """Keep events as they came, but for repeated snapshots, with their inline bytes as blobs.

    There are at most `MAX_BATCH`. The caller saves the task.
    """
    kept, new = prepare(change, task, batch, source)
    if new:
        shared = {
            "conversation": change.conversation.pk,
            "task": task and task.pk,
            "version": change.version,
            "received_at": timezone.now(),
            "source": source.value,
        }
        rows.insert(Event, shared, Row._fields, new)
    return kept


def prepare(
    change: Change, task: Task | None, batch: Sequence[Received], source: Source
) -> tuple[list[Kept], list[Row]]:
    """Number and count events, and make their rows. For mere text, this needs no database.

    A status that holds all of a long text so far is kept as what it adds to that, and a large
    snapshot as what it changes in the last. The quota counts what is stored.
    """
    kept, new, last = [], [], None
    for received in batch:
        received = _shortened(task, received) if task else received
        event = received.event
        if task and _is_repeat(task, event):
            continue
        if task:
            task.event_count += 1
        number, gained, spared = task.event_count if task else 0, 0, 0

        if has_bytes := any(isinstance(part, RawPart | BrokenPart) for part in _parts_of(event)):
            outlined = _outlined(received)
            digest, outline = outlined.digest, outlined.outline
            event, gained = _archive(change, task, event)
        else:
            digest, outline = exactjson.digest_of_text(received.original), None
        is_readable = received.dialect and not has_bytes
        translation = None if is_readable else exactjson.dumps(write_event(event))
        row = Row(number, str(received.dialect or ""), digest, received.original, translation)
        if outline:
            row = row._replace(body=outline, filled_size=outlines.size_of(outline))

        if task and isinstance(event, Snapshot) and (whole := _bytes_of(row)) > _LARGE_SNAPSHOT:
            row, last = _in_pieces(row, last or _last_in_pieces(task))
            spared = max(whole - _bytes_of(row), 0)
        if source is not Source.TASKBAY:
            (task or change.conversation).received_bytes += _ROW_BYTES + _bytes_of(row) + gained
        new.append(row)
        kept.append(Kept(event, digest, spared))
    return kept, new


def is_repeat(task: Task, event: events.Event) -> bool:
    """Whether the ledger would leave it out. This changes nothing."""
    return _is_repeat(copy.copy(task), event)


def weight_of(entries: Iterable[Entry]) -> int:
    """What a snapshot is spared in the ledger, it may still add to the timeline, under new ids."""
    return sum(each.weight + len(each.name) + len(each.description) for each in entries)


def _may_hold_large_files(received: Received) -> bool:
    return len(received.original) > files.LARGE and any(
        isinstance(part, RawPart) for part in _parts_of(received.event)
    )


def _outlined(received: Received) -> _Outlined:
    if isinstance(received, _Outlined):
        return received
    sent = (files.as_sent(part) for part in _parts_of(received.event) if isinstance(part, RawPart))
    return _Outlined(
        received.event,
        received.original,
        received.dialect,
        received.transcript,
        digest=exactjson.digest_of_text(received.original),
        outline=outlines.outline(received.original, sent),
    )


def _archive(change: Change, task: Task | None, event: events.Event) -> tuple[events.Event, int]:
    """The event with its files as blobs, and the bytes of those that are new to its task.

    Sending a file again repairs its blob. A snapshot only lists it again.
    """
    held = files.held_by(change.conversation, task, _parts_of(event))
    archive = partial(files.archive, held=held if isinstance(event, Snapshot) else None)
    archived, sizes = events.map_parts(event, archive), dict[str, int]()
    for part, file in zip(_parts_of(event), _parts_of(archived), strict=True):
        if isinstance(part, RawPart) and isinstance(file, FilePart):
            sizes |= {file.digest: len(part.raw), file.once_digest: len(part.once)}
    files.attach(_parts_of(archived), change.conversation, task)
    return archived, sum(size for digest, size in sizes.items() if digest not in held)


def _last_in_pieces(task: Task) -> deltas.Stored:
    last = Event.objects.filter(task=task, size__isnull=False).order_by("-number").first()
    return last.stored() if last else deltas.Stored()


def _in_pieces(row: Row, last: deltas.Stored) -> tuple[Row, deltas.Stored]:
    text = SEPARATOR.join([row.body, row.translation or ""])
    stored = deltas.store(text, row.number, last)
    return row._replace(
        body=stored.bodies[row.number],
        translation=None,
        pieces=exactjson.dumps([list(piece) for piece in stored.pieces]),
        size=len(text if text.isascii() else text.encode()),
    ), stored


def _bytes_of(row: Row) -> int:
    return len(row.body) + len(row.translation or "") + len(row.pieces or "")


def _shortened(task: Task, received: Received) -> Received:
    event, mark = tokens.shorten(received.event, Fingerprint(*task.last_text))
    task.last_text = list(mark)
    if event is received.event:
        return received
    return Received(event, exactjson.dumps(write_event(event)))


def _is_repeat(task: Task, event: events.Event) -> bool:
    """Whether this is the last snapshot again, with no other status since."""
    if isinstance(event, StatusUpdate):
        task.snapshot_digest = ""
    if not isinstance(event, Snapshot):
        return False
    digest = exactjson.digest(write_event(events.map_parts(event, _with_digest)))
    last, task.snapshot_digest = task.snapshot_digest, digest
    return last == digest


def _with_digest(part: Part) -> Part:
    if isinstance(part, RawPart):
        return replace(part, raw=bytes.fromhex(files.digest_of(part)))
    return part


def _parts_of(event: events.Event) -> list[Part]:
    return [part for content in events.contents_of(event) for part in content.parts]
