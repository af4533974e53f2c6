"""Keeping events as they came."""

import copy
import hashlib
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from django.utils import timezone

from artifacts import store
from taskbay.db import rows
from taskbay.protocol import events, exactjson
from taskbay.protocol.dialects import Dialect
from taskbay.protocol.events import Received, Snapshot, StatusUpdate
from taskbay.protocol.parts import BrokenPart, Part, RawPart
from taskbay.protocol.serializer import write_event
from taskbay.tasks import files, quotas
from taskbay.tasks.changes import Change
from taskbay.tasks.fold import tokens
from taskbay.tasks.fold.timeline import Fingerprint
from taskbay.tasks.models import Event, Source, Task


class Kept(NamedTuple):
    """An event in the ledger, its files archived."""

    event: events.Event
    digest: str


class Row(NamedTuple):
    """What an event's row does not share with the others of its batch."""

    number: int
    dialect: str
    digest: str
    body: str
    blob: str | None = None
    translation: str | None = None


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

    A status that holds all of a long text so far is kept as what it adds to that.
    """
    kept, new = [], []
    for received in batch:
        received = _shortened(task, received) if task else received
        event = received.event
        if task and _is_repeat(task, event):
            continue
        if has_bytes := any(isinstance(part, RawPart | BrokenPart) for part in _parts_of(event)):
            event = events.map_parts(event, files.archive)
        if source is not Source.TASKBAY:
            (task or change.conversation).received_bytes += quotas.bytes_of(received)
        if task:
            task.event_count += 1
        number = task.event_count if task else 0

        if has_bytes:
            digest = store.stage(received.original.encode()).digest
            body = exactjson.dumps(write_event(event))
            new.append(Row(number, Dialect.JSONRPC_1_0.value, digest, body, digest))
            files.attach(_parts_of(event), change.conversation, task)
        else:
            digest = hashlib.sha256(received.original.encode()).hexdigest()
            row = Row(number, str(received.dialect or ""), digest, received.original)
            if not received.dialect:
                row = row._replace(translation=exactjson.dumps(write_event(event)))
            new.append(row)
        kept.append(Kept(event, digest))
    return kept, new


def is_repeat(task: Task, event: events.Event) -> bool:
    """Whether the ledger would leave it out. This changes nothing."""
    return _is_repeat(copy.copy(task), event)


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
        return replace(part, raw=hashlib.sha256(part.raw).digest())
    return part


def _parts_of(event: events.Event) -> list[Part]:
    return [part for content in events.contents_of(event) for part in content.parts]
