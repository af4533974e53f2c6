"""What a timeline shows: a conversation or one task of it, to someone who may act on it or not."""

from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from typing import Self
from uuid import UUID

from django.urls import reverse
from django.utils import timezone

from console.approvals.looks import awaiting_approval
from taskbay.accounts.models import User
from taskbay.agents.access import may_operate
from taskbay.agents.models import Agent
from taskbay.inbox.models import Item
from taskbay.tasks.commands import questions
from taskbay.tasks.models import Conversation, Entry, Task
from taskbay.tasks.models.entries import EntryQuerySet

MOST_OPEN_TASKS = 10
SILENCE = timedelta(minutes=1)


@dataclass(frozen=True, slots=True)
class ReplyTarget:
    """Somewhere that the composer can send. Its question is quoted if there are others too."""

    task: Task
    value: str
    quote: str


@dataclass(frozen=True)
class Viewing:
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
        tasks = self.conversation.tasks.unfinished().defer("memory").order_by("-created_at")
        newest = list(tasks[:MOST_OPEN_TASKS])
        if len(newest) == MOST_OPEN_TASKS:  # Only then can an older one be waiting.
            newest = list(dict.fromkeys([*tasks.waiting()[:MOST_OPEN_TASKS], *newest]))
        return sorted(newest, key=lambda task: not task.is_waiting)[:MOST_OPEN_TASKS]

    @cached_property
    def awaiting(self) -> set[UUID]:
        return awaiting_approval(self.open_tasks) if self.conversation.hold else set()

    @cached_property
    def reply_targets(self) -> list[ReplyTarget]:
        """A webhook agent cannot be given new tasks, so any open one takes a message."""
        tasks = [task for task in self.open_tasks if task.is_waiting or not self.agent.is_called]
        asked = Item.objects.filter(pk__in=[task.pk for task in tasks] if len(tasks) > 1 else [])
        quotes = dict(asked.values_list("pk", "summary"))
        return [
            ReplyTarget(task, questions.open_id(task) or f"{task.pk}:none", quotes.get(task.pk, ""))
            for task in tasks
        ]

    @property
    def silent_tasks(self) -> list[Task]:
        since = timezone.now() - SILENCE
        return [task for task in self.open_tasks if task.is_active and task.updated_at < since]
