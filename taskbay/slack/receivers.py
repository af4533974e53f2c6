"""Notes, in the transaction of its cause, that a message is to be posted or changed."""

from uuid import UUID

from django.db.models import Q, QuerySet

from taskbay import background
from taskbay.approvals.models import Approval
from taskbay.db import prepared
from taskbay.protocol.events import PAUSED
from taskbay.slack.models import Installation, Message, MessageQuerySet, Route
from taskbay.tasks.changes import Change
from taskbay.tasks.models import Conversation, Task


def is_concerned(change: Change) -> bool:
    return bool((change.privacy_changed or _asking(change)) and _installed())


def on_change(change: Change, **_: object) -> None:
    if change.privacy_changed:
        refresh(Message.objects.filter(conversation=change.conversation))
    for task in _asking(change):
        questions = Message.objects.filter(task=task, turn__isnull=False)
        refresh(questions.filter(Q(is_open=True) | Q(turn__gte=task.turn - 1)))
        if task.is_waiting and not questions.filter(turn=task.turn).exists():
            is_request = task.approvals.filter(question__turn=task.turn).exists()
            if not is_request:
                _post(change.conversation, task, turn=task.turn)


def on_request(approval: Approval, **_: object) -> None:
    if approval.is_pending and _installed():
        _post(approval.conversation, approval.task, approval=approval)


def on_decision(approval: Approval, **_: object) -> None:
    if _installed():
        refresh(Message.objects.filter(approval=approval))


def refresh(messages: MessageQuerySet) -> None:
    if messages.outdate():
        _hurry()


def _asking(change: Change) -> list[Task]:
    """The tasks that have paused or gone on, or whose answer has got further."""
    moved = [m.task for m in change.moves.values() if m.task.is_paused or m.was in PAUSED]
    answered = [each.task for each in change.commands if each.answers and each.task]
    return list({task.pk: task for task in [*answered, *moved]}.values())


def _post(conversation: Conversation, task: Task, **subject: object) -> None:
    if not conversation.private and (channels := _channel_of(task.agent_id)):
        channel = channels[0][0]
        Message.objects.create(conversation=conversation, task=task, channel=channel, **subject)
        _hurry()


def _hurry() -> None:
    background.hurry("taskbay.slack.jobs.send")


@prepared.select
def _installed() -> QuerySet[Installation, tuple[int]]:
    return Installation.objects.values_list("pk")


@prepared.select
def _channel_of(agent_id: UUID) -> QuerySet[Route, tuple[str]]:
    return Route.objects.filter(agent=agent_id).values_list("channel")
