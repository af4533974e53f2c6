"""What waits on a person."""

from dataclasses import dataclass

from django.db.models import QuerySet, prefetch_related_objects
from django.urls import reverse

from taskbay.accounts.models import User
from taskbay.protocol.parts import TextPart
from taskbay.protocol.text import one_line
from taskbay.tasks.models import Conversation, Task

_COUNT_LIMIT = 100


@dataclass(frozen=True, slots=True)
class Item:
    task: Task
    question: str
    url: str


def waiting_for(user: User) -> QuerySet[Task]:
    return Task.objects.readable_by(user).waiting()


def count(user: User) -> int:
    """Every page shows this, so it stops counting where the badge says "99+"."""
    return waiting_for(user)[:_COUNT_LIMIT].count()


def items_of(tasks: list[Task], user: User) -> list[Item]:
    """Each leads to its conversation, or to the task if a grant on a skill covers only that."""
    prefetch_related_objects(tasks, "agent", "question__chunks")
    around = Conversation.objects.filter(pk__in=[task.conversation_id for task in tasks])
    readable = set(around.readable_by(user).values_list("pk", flat=True))
    return [
        Item(
            task,
            _question_of(task),
            reverse("conversation", args=[task.conversation_id])
            if task.conversation_id in readable
            else task.get_absolute_url(),
        )
        for task in tasks
    ]


def _question_of(task: Task) -> str:
    parts = task.question.content if task.question else ()
    return one_line(" ".join(part.text for part in parts if isinstance(part, TextPart)), 200)
