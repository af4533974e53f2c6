"""The one way in: events go into the ledger and the projection in one transaction."""

from collections.abc import Sequence

from django.utils import timezone

from taskbay.db import rows
from taskbay.protocol import exactjson
from taskbay.protocol.events import Received, State, Status, StatusUpdate
from taskbay.protocol.writing import write_event
from taskbay.tasks import ledger, projection
from taskbay.tasks.changes import Change
from taskbay.tasks.fold.events import apply
from taskbay.tasks.models import Source, Task

_PROJECTED = (
    *("state", "turn", "question_id", "replied", "memory", "event_count", "snapshot_digest"),
    *("context_id", "updated_at", "finished_at"),
)


def ingest(change: Change, task: Task | None, batch: Sequence[Received], source: Source) -> bool:
    """Record events of one task, or direct messages. Returns whether any of them was news.

    The task comes from `change.lock_task`.
    """
    if not (kept := ledger.append(change, task, batch, source)):
        return False
    timeline = projection.load(change, task, [each.event for each in kept])
    for event, digest in kept:
        timeline.cause = digest
        apply(timeline, event, own=source is Source.TASKBAY)
        _learn_context(change, task, event.context_id)
    projection.save(timeline)

    if task:
        task.updated_at = timezone.now()
        if task.is_finished and not task.finished_at:
            task.finished_at = task.updated_at
        if not task.question_id:
            task.question = task.question  # A new question has only now got its id.
        rows.update(task, _PROJECTED)
    change.happened = True
    return True


def report(change: Change, task: Task, state: State) -> None:
    """Record a change of state that Taskbay made itself, so that the ledger stays whole."""
    update = StatusUpdate(task_id=task.remote_id, context_id=task.context_id, status=Status(state))
    ingest(change, task, [Received(update, exactjson.dumps(write_event(update)))], Source.TASKBAY)


def _learn_context(change: Change, task: Task | None, context_id: str) -> None:
    conversation = change.conversation
    conversation.context_id = conversation.context_id or context_id
    conversation.agent_context_id = conversation.agent_context_id or context_id
    if task:
        task.context_id = task.context_id or context_id
