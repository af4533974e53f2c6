"""A command's row, from when it is stored to its final status. It changes no task's state.

Callers hold the conversation's lock.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from uuid import UUID

from django.db.models import Q, QuerySet
from django.utils import timezone

from a2ui.surface.state import CAPABILITIES
from taskbay.audit.log import record
from taskbay.db import prepared, rows
from taskbay.live import announce
from taskbay.protocol import requests
from taskbay.protocol.events import PAUSED, Message, Role
from taskbay.protocol.exactjson import JsonObject
from taskbay.protocol.extensions import A2UI
from taskbay.protocol.parts import DataPart, Part, from_stored, to_stored
from taskbay.protocol.serializer import is_a2ui_list
from taskbay.protocol.text import one_line
from taskbay.tasks import files
from taskbay.tasks.changes import Change, redrawing
from taskbay.tasks.commands import data_models, questions, signoff
from taskbay.tasks.models import (
    Action,
    Command,
    Delivery,
    Entry,
    Kind,
    SignOff,
    Surface,
    Task,
    Transcript,
)

RELAY_GROUP = "relay"
HELD = "An approval request blocks this conversation. Decide on it, or cancel its task."
ASKING = "The agent is waiting for an answer. Answer its question, or cancel that task."
MISLEADING = (
    "Another task of this conversation has run since, and the agent could take this for that"
    " task's approval. Cancel this task, and ask again."
)
OVERTAKEN, ENDED = questions.OVERTAKEN, questions.ENDED
ARCHIVED = "The agent was archived before this was sent."
ID_REUSED = "The agent has given this task's id to another, so nothing more can be sent to it."

# In a command's metadata, and never sent: the finished task that its sender addressed it to.
FOLLOWS = "taskbay:follows"

_REFUSALS = ("rejected", "expired")
_KINDS: dict[str, Kind] = {
    Action.SEND: Kind.MESSAGE,
    Action.CANCEL: Kind.CANCEL,
    Action.REPORT: Kind.REPORT,
}


def store(
    change: Change, command: Command, parts: Sequence[Part], shown: Sequence[Part] | None
) -> None:
    """Save a new command with its entry and its audit record."""
    task = command.task
    if task and not (command.answers or command.repeats):
        questions.aim_at_present(command, task)
    parts = [files.archive(part) for part in parts]
    command.conversation = change.conversation
    command.position = change.next_position()
    command.parts = [to_stored(part) for part in parts]
    if command.is_message and command.agent.advertises(*A2UI):
        command.metadata = data_models.added_to(command.metadata, command.conversation_id)
    command.save(force_insert=True)

    entry = Entry(
        conversation=change.conversation,
        task=task,
        command=command,
        position=command.position,
        turn=task.turn if task else 0,
        kind=_KINDS[command.action],
        role=Role.USER,
        key=f"{Kind.MESSAGE}:{command.pk}" if command.is_message else "",
        name=command.repeats.entry.name if command.repeats else "",
        version=change.version,
        redrawn=change.version,
    )
    entry.set_parts(parts if shown is None else shown)
    entry.save()
    files.attach(parts, change.conversation, task, command)
    if command.repeats:
        redraw(change, command.repeats)
        Surface.objects.filter(answer=command.repeats).update(answer=command)
    record(command.user, f"command.{command.action}", command, agent=str(command.agent_id))
    change.entries.append(entry)
    change.commands.append(command)
    change.happened = True


def set_status(change: Change, command: Command, status: Delivery, error: str = "") -> None:
    """Save a command at a status, and show that under its message."""
    if (command.status, status) == (Delivery.UNCERTAIN, Delivery.SUCCEEDED):
        change.confirmed.append(command)
    command.status, command.error = status, one_line(error, 2000)
    if status not in (Delivery.PENDING, Delivery.DISPATCHING):
        command.due_at, command.settled_at = None, command.settled_at or timezone.now()
    if status == Delivery.SUCCEEDED:
        command.effective_version = command.effective_version or change.version
    progress = "status", "error", "attempts", "settled_at", "effective_version"
    rows.update(command, [*progress, "task_id", "due_at", "lease"])
    redraw(change, command)
    if status == Delivery.PENDING and command.cursor is None:
        announce(RELAY_GROUP)  # It has a new time.
    if (task := command.task) and task.replied:
        replies = task.commands.unsettled().filter(action=Action.SEND, turn__gte=task.turn)
        mark_reply(change, task, replied=replies.exists())


def withdraw(change: Change, command: Command, reason: str) -> None:
    """Take back a pending command."""
    command.withdrawn = True
    command.save(update_fields=["withdrawn"])
    set_status(change, command, Delivery.FAILED, reason)


def redraw(change: Change, command: Command) -> None:
    _redraw_message(change.version, command.pk, command.task_id)
    if command.settled_at and change.conversation.length > 1:
        _redraw_surface(change.version, command.pk)  # It is open again if this has not arrived.
        if _redraw_line(change.version, command.conversation_id):
            announce(RELAY_GROUP)  # The next may go.
    change.commands.append(command)
    change.happened = True


@prepared.update
def _redraw_message(version: int, command_id: UUID, task_id: UUID | None) -> prepared.Update:
    return redrawing(Entry.objects.filter(command=command_id), version, task=task_id)


@prepared.update
def _redraw_surface(version: int, answer_id: UUID) -> prepared.Update:
    return redrawing(Entry.objects.filter(surface__answer=answer_id), version)


@prepared.update
def _redraw_line(version: int, conversation_id: UUID) -> prepared.Update:
    # Asked for a status, SQLite would go through every pending command by that index.
    unsent = Command.objects.filter(conversation=conversation_id, settled_at=None, cursor=None)
    waiting = unsent.exclude(status=Delivery.DISPATCHING)
    return redrawing(Entry.objects.filter(command__in=waiting), version)


def is_held(change: Change, command: Command) -> bool:
    return bool(change.conversation.hold) and command.is_message and not command.outcome


def needs_own_turn(command: Command) -> bool:
    """Whether it starts a task, which must not run beside another of its conversation."""
    can_overlap = command.agent.can_overlap and command.sign_off != SignOff.FOLLOWS
    return command.is_message and not (command.task_id or can_overlap)


def is_misleading(command: Command, parts: Iterable[Part]) -> bool:
    """Whether its agent may since have asked something in another task, and take this for a yes."""
    if not ((task := command.task) and any(map(requests.could_approve_another, parts))):
        return False
    asked_at = task.question.created_at if task.question else task.created_at
    unheard = Q(closed_by__isnull=False, finished_at__gt=task.created_at)
    running = Q(finished_at=None, forgotten=False) & ~Q(state__in=PAUSED)
    others = Task.objects.filter(conversation=task.conversation_id).exclude(pk=task.pk)
    return others.filter(Q(updated_at__gt=asked_at) | unheard | running).exists()


def obstacle(change: Change, command: Command) -> str:
    """What has happened since a command was accepted that forbids handing it to any agent."""
    if command.agent.is_archived:
        return ARCHIVED
    if is_held(change, command):
        return HELD
    if needs_own_turn(command) and change.conversation.tasks.waiting().exists():
        return ASKING
    if reason := questions.obstacle(command):
        return reason
    if command.action == Action.REPORT and (reason := questions.obstacle_to_reporting(command)):
        return reason
    if is_misleading(command, map(from_stored, command.parts)):
        return MISLEADING
    if signoff.is_needed(command):
        return signoff.TOO_LATE
    says_no = command.action == Action.CANCEL or command.outcome in _REFUSALS
    return (
        "" if command.agent.enabled or says_no else "The agent was disabled before this was sent."
    )


def message_of(command: Command) -> Message:
    """What the agent gets, files included."""
    task, conversation = command.task, command.conversation
    context_id = conversation.agent_context_id or conversation.context_id
    offers = {"a2uiClientCapabilities": CAPABILITIES} if command.agent.advertises(*A2UI) else {}
    return Message(
        message_id=str(command.pk),
        role=Role.USER,
        task_id=task.remote_id if task else "",
        context_id=task.context_id if task else context_id,
        parts=_parts_of(command),
        metadata={key: value for key, value in command.metadata.items() if key != FOLLOWS} | offers,
        reference_task_ids=() if task else _followed_by(command),
    )


def _parts_of(command: Command) -> tuple[Part, ...]:
    """An SDK that wraps its own lists of A2UI messages cannot read a bare one."""
    parts = tuple(files.inline(from_stored(part)) for part in command.parts)
    if not any(map(is_a2ui_list, parts)):
        return parts
    wraps = Surface.objects.filter(
        entry__conversation=command.conversation_id, wrapped=True
    ).exists()
    return tuple(
        replace(part, wrapped=wraps) if isinstance(part, DataPart) and is_a2ui_list(part) else part
        for part in parts
    )


def _followed_by(command: Command) -> tuple[str, ...]:
    """The task that a follow-up was addressed to, or else the last of its conversation."""
    if named := command.metadata.get(FOLLOWS):
        found = list(_known_in(command.conversation_id).filter(pk=named))
    else:
        found = _last_known_in(command.conversation_id)
    return tuple(remote_id for (remote_id,) in found)


def _known_in(conversation_id: UUID) -> QuerySet[Task, tuple[str]]:
    known = Task.objects.filter(conversation=conversation_id, forgotten=False, id_reused=False)
    return known.values_list("remote_id")


@prepared.select
def _last_known_in(conversation_id: UUID) -> QuerySet[Task, tuple[str]]:
    return _known_in(conversation_id).order_by("-created_at")[:1]


def history_of(command: Command) -> dict[str, JsonObject]:
    """The transcripts of its conversation, for an agent that keeps nothing."""
    kept = Transcript.objects.filter(task__conversation=command.conversation_id)
    return dict(kept.order_by("task__created_at").values_list("task__remote_id", "content"))


def mark_reply(change: Change, task: Task, *, replied: bool) -> None:
    """A question counts as answered while a reply is on its way, and again open if none arrives."""
    if task.is_paused and task.replied != replied:
        task.replied = replied
        task.save(update_fields=["replied"])
        change.moved(task, task.state)
