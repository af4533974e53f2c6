"""What a timeline shows, loaded in queries and bytes that do not grow with its length."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cached_property
from typing import NamedTuple, Self
from uuid import UUID

from django.urls import reverse
from django.utils import timezone

from console.surfaces.renderer import Sent
from taskbay.accounts.models import User
from taskbay.agents.access import may_operate
from taskbay.agents.models import Agent
from taskbay.db import prepared
from taskbay.db.budgets import count_fitting
from taskbay.inbox.models import Item as InboxItem
from taskbay.tasks.commands import questions
from taskbay.tasks.excerpts import PAGE_WEIGHT, weight_read
from taskbay.tasks.models import Conversation, Entry, Kind, Place, Task
from taskbay.tasks.models.conversations import TaskQuerySet
from taskbay.tasks.models.entries import EntryQuerySet
from taskbay.timeline.badges import awaiting_approval
from taskbay.timeline.entries import to_draw

ENTRIES = 50
MOST_ENTRIES = 250
STEPS = 20
MOST_OPEN_TASKS = 10
SILENCE = timedelta(minutes=1)


@dataclass(frozen=True, slots=True)
class ReplyTarget:
    """Somewhere that the composer can send. Its question is quoted if there are others too."""

    task: Task
    value: str
    quote: str


@dataclass(frozen=True)
class Scope:
    """A conversation or one task of it, as shown to someone who may act on it or not."""

    conversation: Conversation
    task: Task | None = None
    may_operate: bool = False

    @classmethod
    def by(cls, user: User, subject: Conversation | Task) -> Self:
        allowed = may_operate(user, subject.agent, subject.skill_id)
        if isinstance(subject, Task):
            return cls(subject.conversation, subject, allowed)
        return cls(subject, None, allowed)

    @property
    def subject(self) -> Conversation | Task:
        return self.task or self.conversation

    @property
    def agent(self) -> Agent:
        return self.subject.agent

    @property
    def socket_url(self) -> str:
        return f"/ws{self.subject.get_absolute_url()}"

    @property
    def earlier_url(self) -> str:
        return reverse("task_earlier" if self.task else "earlier", args=[self.subject.pk])

    @property
    def entries(self) -> EntryQuerySet:
        entries = Entry.objects.filter(conversation=self.conversation)
        return entries.filter(task=self.task) if self.task else entries

    @cached_property
    def open_tasks(self) -> list[Task]:
        """Those that wait on a person first, and then the newest."""
        if self.task:
            return [] if self.task.is_finished else [self.task]
        newest = _newest_open(self.conversation.pk)
        if len(newest) == MOST_OPEN_TASKS:  # Only then can an older one be waiting.
            waiting = _open_in(self.conversation.pk).waiting()[:MOST_OPEN_TASKS]
            newest = list(dict.fromkeys([*waiting, *newest]))
        for task in newest:
            task.conversation = self.conversation
        return sorted(newest, key=lambda task: not task.is_waiting)[:MOST_OPEN_TASKS]

    @cached_property
    def awaiting(self) -> set[UUID]:
        return awaiting_approval(self.open_tasks) if self.conversation.hold else set()

    @cached_property
    def reply_targets(self) -> list[ReplyTarget]:
        """A webhook agent cannot be given new tasks, so any open one takes a message."""
        tasks = [task for task in self.open_tasks if task.is_waiting or not self.agent.is_called]
        quotes = {}
        if len(tasks) > 1:
            quoted = InboxItem.objects.filter(pk__in=[task.pk for task in tasks])
            quotes = dict(quoted.values_list("pk", "summary"))
        return [
            ReplyTarget(task, questions.open_id(task) or f"{task.pk}:none", quotes.get(task.pk, ""))
            for task in tasks
        ]

    @property
    def silent_tasks(self) -> list[Task]:
        since = timezone.now() - SILENCE
        return [task for task in self.open_tasks if task.is_active and task.heard_at < since]


def _open_in(conversation_id: UUID) -> TaskQuerySet:
    tasks = Task.objects.filter(conversation=conversation_id).unfinished()
    return tasks.defer("memory").order_by("-created_at")


@prepared.select
def _newest_open(conversation_id: UUID) -> TaskQuerySet:
    return _open_in(conversation_id)[:MOST_OPEN_TASKS]


@dataclass(frozen=True, slots=True)
class Item:
    entry: Entry
    steps: "Window | None" = None
    sent: Sent | None = None


@dataclass(frozen=True, slots=True)
class Window:
    """Items in order. If there are earlier ones, they are those before position `before`."""

    items: list[Item] = field(default_factory=list)
    before: int | None = None

    @property
    def latest(self) -> Entry | None:
        return self.items[-1].entry if self.items else None


class _Listed(NamedTuple):
    """An entry, before its content is read."""

    pk: int
    position: int
    within: int | None
    weight: int
    kind: str

    @property
    def weight_read(self) -> int:
        return weight_read(self.weight, PAGE_WEIGHT)


def back_to(viewing: Scope, position: int | None) -> Window:
    """The latest entries and, within a limit, all from a position on."""
    since = viewing.entries.in_timeline().filter(position__gte=position or 0)
    wanted = 0 if position is None else since[:MOST_ENTRIES].count()
    return window(viewing, count=max(wanted, ENTRIES))


def window(viewing: Scope, before: int | None = None, count: int = ENTRIES) -> Window:
    """The latest entries that fit a page. Their steps have as much room again."""
    shown = _last(viewing.entries.in_timeline(), count, before)
    activities = [item.entry for item in shown.items if item.entry.kind == Kind.ACTIVITY]
    runs = _runs(viewing, activities)
    items = [Item(item.entry, runs.get(item.entry.position)) for item in shown.items]
    return Window(items, shown.before)


def steps(activity: Entry, before: int | None = None, count: int = STEPS) -> Window:
    return _last(Entry.objects.steps_of(activity), count, before)


def _runs(viewing: Scope, activities: Sequence[Entry]) -> dict[int, Window]:
    """The latest steps of each activity, by its position."""
    short = [each.position for each in activities if each.size <= STEPS]
    listed = _newest(viewing.entries.filter(place=Place.STEP, within__in=short))
    for long in (each for each in activities if each.size > STEPS):
        listed += _newest(Entry.objects.steps_of(long), STEPS)
    listed.sort(key=lambda step: -step.position)
    items = defaultdict[int | None, list[Item]](list)
    for item in _fitting(listed):
        items[item.entry.within].append(item)
    ends = {step.within: step.position + 1 for step in reversed(listed)}

    def run_of(activity: Entry) -> Window:
        shown = items[activity.position]
        first = shown[0].entry.position if shown else ends.get(activity.position)
        return Window(shown, first if len(shown) < activity.size else None)

    return {activity.position: run_of(activity) for activity in activities}


def _last(entries: EntryQuerySet, count: int, before: int | None) -> Window:
    if before is not None:
        entries = entries.filter(position__lt=before)
    listed = _newest(entries, count + 1)
    items = _fitting(listed[:count])
    return Window(items, items[0].entry.position if items and len(listed) > len(items) else None)


def _newest(entries: EntryQuerySet, count: int | None = None) -> list[_Listed]:
    return list(
        map(_Listed._make, entries.order_by("-position").values_list(*_Listed._fields)[:count])
    )


def _fitting(newest: Sequence[_Listed]) -> list[Item]:
    """Those that fit a page, oldest first."""
    count = count_fitting((each.weight_read for each in newest), PAGE_WEIGHT)
    return list(map(Item, to_draw([each.pk for each in newest[:count]])))
