"""Every write to a conversation: under its lock, at a new version, and then made known.

`taskbay.tasks.appends` does the same for many conversations at once, for streamed text alone.
"""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from uuid import UUID

from django.db import transaction
from django.db.models import Q, QuerySet
from django.dispatch import Signal
from django.utils import timezone

from taskbay.agents.models import Agent
from taskbay.db import prepared, rows
from taskbay.live import announce
from taskbay.protocol.exactjson import JsonObject
from taskbay.tasks.models import Command, Conversation, Entry, Kind, Place, Task
from taskbay.tasks.models.commands import UNDELIVERED

# Sent with `change`, inside its transaction, to those that `taskbay.receivers` lists.
# A receiver may add to the change that it is given.
changed = Signal()

_CHANGEABLE = (
    *("version", "redrawn", "length", "updated_at", "title", "renamed"),
    *("context_id", "agent_context_id", "skill_id", "hold", "received_bytes"),
)


@dataclass(frozen=True, slots=True)
class Transition:
    """A task that was opened, changed its state, or paused on a new question."""

    task: Task
    was: str


@dataclass(frozen=True, slots=True)
class Faults:
    """The A2UI errors of a task, or of direct messages, as `fold.faults` keeps them."""

    task: Task | None
    kept: list[JsonObject]

    @property
    def parts(self) -> list[JsonObject]:
        return [fault["part"] for fault in self.kept]


@dataclass(slots=True)
class Change:
    """What one transaction does to one conversation."""

    conversation: Conversation
    moves: dict[UUID, Transition] = field(default_factory=dict)
    entries: list[Entry] = field(default_factory=list)
    questions: list[Entry] = field(default_factory=list)  # Even those that its task has gone past.
    commands: list[Command] = field(default_factory=list)
    confirmed: list[Command] = field(default_factory=list)  # They were uncertain, and arrived.
    faults: dict[UUID | None, Faults] = field(default_factory=dict)
    renamed: bool = False
    privacy_changed: bool = False  # It became private or public, or its shares changed.
    happened: bool = False

    @property
    def version(self) -> int:
        return self.conversation.version

    def next_position(self) -> int:
        self.conversation.length += 1
        return self.conversation.length

    def moved(self, task: Task, was: str = "") -> None:
        earlier = self.moves.get(task.pk)
        self.moves[task.pk] = Transition(task, earlier.was if earlier else was)
        self.happened = True

    def opens(self, task: Task) -> bool:
        return task.pk in self.moves and not self.moves[task.pk].was

    def redraw(self, entries: QuerySet[Entry], **fields: object) -> None:
        """Have viewers draw stored entries anew, after any change to their `fields`."""
        entries.update(version=self.version, redrawn=self.version, **fields)
        self.happened = True

    def lock_task(self, task_id: UUID) -> Task:
        """Leases are taken without the conversation's lock, so a task has to be locked too."""
        task = rows.get(Task, task_id, lock=True)
        task.conversation = self.conversation
        return task


def group_of(conversation_id: UUID) -> str:
    return f"conversation.{conversation_id}"


def lock_agent(agent_id: UUID) -> None:
    """Hold off others who would open a task or a context. This lock comes before all others."""
    if not rows.select(Agent, {"pk": agent_id}, ("id",), lock=True):
        raise Agent.DoesNotExist


@contextmanager
def changing(conversation_id: UUID) -> Iterator[Change]:
    """Lock a conversation. Its version rises if the block sets `happened`. Do not nest for one."""
    with (
        transaction.atomic(savepoint=False),
        changing_locked(rows.get(Conversation, conversation_id, lock=True)) as change,
    ):
        yield change


@contextmanager
def changing_locked(conversation: Conversation) -> Iterator[Change]:
    """Likewise for one that this transaction has made, or has read under its lock."""
    conversation.version += 1
    change = Change(conversation)
    yield change
    if change.happened:
        changed.send(Conversation, change=change)
        for move in change.moves.values():
            if not change.opens(move.task):
                _redraw_dependents(change.version, move.task.pk, move.task.turn - 1)
        conversation.redrawn, conversation.updated_at = conversation.version, timezone.now()
        rows.update(conversation, _CHANGEABLE)
        announce(group_of(conversation.pk))


@contextmanager
def changing_all(
    conversation_ids: Iterable[UUID], made: Iterable[Conversation] = ()
) -> Iterator[dict[UUID, Change]]:
    """Lock several, always in the same order, so that two callers cannot wait for each other.

    Those of them that this transaction has `made` need no lock.
    """
    new = {conversation.pk: conversation for conversation in made}
    with ExitStack() as stack:
        yield {
            pk: stack.enter_context(changing_locked(new[pk]) if pk in new else changing(pk))
            for pk in sorted(set(conversation_ids))
        }


def redrawing(entries: QuerySet[Entry], version: int, **fields: object) -> prepared.Update:
    """`Change.redraw`, for a prepared statement. Its caller sets `happened`."""
    return entries, {"version": version, "redrawn": version, **fields}


@prepared.update
def _redraw_dependents(version: int, task_id: UUID, last_turn: int) -> prepared.Update:
    """Questions, activities, surfaces and unsent messages look different in each state."""
    lately = Q(turn__gte=last_turn) & (Q(place=Place.QUESTION) | Q(kind=Kind.ACTIVITY))
    unsent = Q(command__in=Command.objects.filter(task=task_id, status__in=UNDELIVERED))
    dependents = Entry.objects.filter(lately | unsent | Q(kind=Kind.SURFACE), task=task_id)
    return redrawing(dependents.exclude(place=Place.HIDDEN), version)
