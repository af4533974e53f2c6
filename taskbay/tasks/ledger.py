"""Keeping each event as it came, with its inline bytes as blobs."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

from django.utils import timezone

from artifacts import store
from taskbay.db import rows
from taskbay.protocol import events, exactjson
from taskbay.protocol.dialects import Dialect
from taskbay.protocol.events import Received, Snapshot, StatusUpdate
from taskbay.protocol.parts import BrokenPart, Part, RawPart
from taskbay.protocol.writing import write_event
from taskbay.tasks import files
from taskbay.tasks.changes import Change
from taskbay.tasks.models import Event, Source, Task


class Kept(NamedTuple):
    """An event in the ledger, its files archived."""

    event: events.Event
    digest: str


class _Row(NamedTuple):
    number: int
    dialect: str
    digest: str
    body: str
    blob: str | None


def append(
    change: Change, task: Task | None, batch: Sequence[Received], source: Source
) -> list[Kept]:
    """Add at most `MAX_BATCH` events, but for repeated snapshots. The caller saves the task."""
    kept, new = [], []
    for received in batch:
        event = received.event
        has_bytes = any(isinstance(part, RawPart | BrokenPart) for part in _parts_of(event))
        if has_bytes:
            event = events.map_parts(event, files.archive)
        if task and _is_repeat(task, event):
            continue
        if task:
            task.event_count += 1
        number = task.event_count if task else 0

        if has_bytes:
            digest = store.stage(received.original.encode()).digest
            body = exactjson.dumps(write_event(event))
            new.append(_Row(number, Dialect.JSONRPC_1_0.value, digest, body, digest))
            files.attach(_parts_of(event), change.conversation, task)
        else:
            digest = hashlib.sha256(received.original.encode()).hexdigest()
            new.append(_Row(number, received.dialect.value, digest, received.original, None))
        kept.append(Kept(event, digest))

    if new:
        shared = {
            "conversation": change.conversation.pk,
            "task": task and task.pk,
            "version": change.version,
            "received_at": timezone.now(),
            "source": source.value,
        }
        rows.insert(Event, shared, _Row._fields, new)
    return kept


def _is_repeat(task: Task, event: events.Event) -> bool:
    """Whether this is the last snapshot again, with no other status since."""
    if isinstance(event, StatusUpdate):
        task.snapshot_digest = ""
    if not isinstance(event, Snapshot):
        return False
    last, task.snapshot_digest = task.snapshot_digest, exactjson.digest(write_event(event))
    return last == task.snapshot_digest


def _parts_of(event: events.Event) -> list[Part]:
    return [part for content in events.contents_of(event) for part in content.parts]
