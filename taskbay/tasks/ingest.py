"""The one way in: events go into the ledger and the projection in one transaction."""

from collections.abc import Sequence

from django.utils import timezone

from taskbay.db import rows
from taskbay.protocol import exactjson
from taskbay.protocol.events import Received, Snapshot, State, Status, StatusUpdate
from taskbay.protocol.serializer import write_event
from taskbay.tasks import projection, quotas
from taskbay.tasks.changes import Change
from taskbay.tasks.fold.events import apply
from taskbay.tasks.ledger import Kept, add_to_ledger, weight_of
from taskbay.tasks.models import Quota, Source, Task, Transcript

_PROJECTED = (
    *("state", "turn", "question_id", "replied", "memory", "event_count", "snapshot_digest"),
    *("last_text", "context_id", "updated_at", "heard_at", "finished_at", "received_bytes"),
)


def ingest(change: Change, task: Task | None, batch: Sequence[Received], source: Source) -> bool:
    """Record events of one task, or direct messages. Returns whether any of them was news.

    The task comes from `change.lock_task`. Past a quota it keeps these events, and then fails.
    Events that can still be refused, and those without a task to stop, raise `OverQuota` instead.
    """
    is_late = task and task.is_finished and source not in (Source.WEBHOOK, Source.TASKBAY)
    if task and is_late and quotas.excess(task, Quota.of(task.agent_id)):
        return False
    holder = task or change.conversation
    had_bytes, had_state = holder.received_bytes, task and task.state
    if not (kept := add_to_ledger(change, task, batch, source)):
        return False
    timeline = projection.load(change, task, [each.event for each in kept])
    spared = sum(each.spared for each in kept)
    had_weight = spared and weight_of(timeline.entries.values())
    for each in kept:
        timeline.cause = each.digest
        apply(timeline, each.event, own=source is Source.TASKBAY)
        _learn_context(change, task, each.event.context_id)
    projection.save(timeline)
    if spared:
        added = weight_of(timeline.entries.values()) - had_weight
        holder.received_bytes += max(0, min(added, spared))

    if task:
        task.updated_at = timezone.now()
        changed = bool(timeline.written or timeline.appended) or task.state != had_state
        if _is_heard(kept, source, changed=changed):
            task.heard_at = task.updated_at
        if task.is_finished and not task.finished_at:
            task.finished_at = task.updated_at
        if not task.question_id:
            task.question = task.question  # A new question has only now got its id.
        for transcript in [each.transcript for each in batch if each.transcript][-1:]:
            Transcript.objects.update_or_create(task=task, defaults={"content": transcript})
            task.received_bytes += len(exactjson.dumps(transcript))
        rows.update(task, _PROJECTED)
    change.happened = True
    if reason := quotas.charge(holder, had_bytes):
        if source is Source.WEBHOOK or not task:
            raise quotas.OverQuota(reason, task.pk if task else None)
        stop(change, task, reason)
    return True


def stop(change: Change, task: Task, reason: str) -> None:
    """Fail a task that Taskbay will take no more of."""
    if not task.is_finished:
        task.problem = reason
        task.save(update_fields=["problem"])
        record_state(change, task, State.FAILED)


def record_state(change: Change, task: Task, state: State) -> None:
    """Record a change of state that Taskbay made itself, so that the ledger stays whole."""
    update = StatusUpdate(task_id=task.remote_id, context_id=task.context_id, status=Status(state))
    ingest(change, task, [Received(update, exactjson.dumps(write_event(update)))], Source.TASKBAY)


def reopen_question(change: Change, task: Task) -> None:
    """The agent still waits on its last question, though that has had an answer, or may have."""
    record_state(change, task, State(task.memory["pause"]["state"]))


def _is_heard(kept: Sequence[Kept], source: Source, *, changed: bool) -> bool:
    """A snapshot that Taskbay asked for, and that changed nothing, does not break a silence."""
    if source in (Source.POLL, Source.SUBSCRIPTION):
        return changed or not all(isinstance(each.event, Snapshot) for each in kept)
    return source is not Source.TASKBAY


def _learn_context(change: Change, task: Task | None, context_id: str) -> None:
    conversation = change.conversation
    conversation.context_id = conversation.context_id or context_id
    conversation.agent_context_id = conversation.agent_context_id or context_id
    if task:
        task.context_id = task.context_id or context_id
