"""The one way in: events go into the ledger and the projection in one transaction."""

import hashlib
from collections.abc import Sequence

from django.utils import timezone

from artifacts import store
from taskbay.protocol import events, exactjson
from taskbay.protocol.dialects import Dialect
from taskbay.protocol.events import Received, Snapshot, State, Status, StatusUpdate
from taskbay.protocol.parts import BrokenPart, Part, RawPart
from taskbay.protocol.writing import write_event
from taskbay.tasks import files, projection
from taskbay.tasks.changes import Change
from taskbay.tasks.fold.events import apply
from taskbay.tasks.models import Event, Source, Task

_PROJECTED = (
    *("state", "turn", "question", "replied", "memory", "event_count", "snapshot_digest"),
    *("context_id", "updated_at", "finished_at"),
)


def ingest(change: Change, task: Task | None, batch: Sequence[Received], source: Source) -> bool:
    """Record events of one task, or direct messages. Returns whether any of them was news.

    The task comes from `change.lock_task`.
    """
    recorded = [pair for received in batch if (pair := _record(change, task, received, source))]
    if not recorded:
        return False
    Event.objects.bulk_create([row for row, _ in recorded])

    timeline = projection.load(change, task, [event for _, event in recorded])
    for row, event in recorded:
        timeline.cause = row.digest
        apply(timeline, event, own=source is Source.TASKBAY)
        _learn_context(change, task, event.context_id)
    projection.save(timeline)

    if task:
        task.updated_at = timezone.now()
        if task.is_finished and not task.finished_at:
            task.finished_at = task.updated_at
        task.save(update_fields=_PROJECTED)
    change.happened = True
    return True


def report(change: Change, task: Task, state: State) -> None:
    """Record a change of state that Taskbay made itself, so that the ledger stays whole."""
    update = StatusUpdate(task_id=task.remote_id, context_id=task.context_id, status=Status(state))
    ingest(change, task, [Received(update, exactjson.dumps(write_event(update)))], Source.TASKBAY)


def _record(
    change: Change, task: Task | None, received: Received, source: Source
) -> tuple[Event, events.Event] | None:
    """An event's unsaved row, and the event with its files archived. None for a repeat."""
    event = received.event
    has_bytes = any(isinstance(part, RawPart | BrokenPart) for part in _parts_of(event))
    if has_bytes:
        event = events.map_parts(event, files.archive)
    if task and _is_repeat(task, event):
        return None

    original = received.original.encode()
    row = Event(
        conversation=change.conversation,
        task=task,
        number=0,
        version=change.version,
        source=source,
        dialect=received.dialect,
        digest=hashlib.sha256(original).hexdigest(),
        body=received.original,
    )
    if has_bytes:
        row.blob = store.stage(original)
        row.body, row.dialect = exactjson.dumps(write_event(event)), Dialect.JSONRPC_1_0
        files.attach(_parts_of(event), change.conversation, task)
    if task:
        row.number = task.event_count = task.event_count + 1
    return row, event


def _is_repeat(task: Task, event: events.Event) -> bool:
    """Whether this is the last snapshot again, with no other status since."""
    if isinstance(event, StatusUpdate):
        task.snapshot_digest = ""
    if not isinstance(event, Snapshot):
        return False
    last, task.snapshot_digest = task.snapshot_digest, exactjson.digest(write_event(event))
    return last == task.snapshot_digest


def _learn_context(change: Change, task: Task | None, context_id: str) -> None:
    conversation = change.conversation
    conversation.context_id = conversation.context_id or context_id
    conversation.agent_context_id = conversation.agent_context_id or context_id
    if task:
        task.context_id = task.context_id or context_id


def _parts_of(event: events.Event) -> list[Part]:
    return [part for content in events.contents_of(event) for part in content.parts]
