"""Puts what waits on a person into the inbox, and takes it out again."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from uuid import UUID

from django.utils import timezone

from taskbay.agents.models import Agent
from taskbay.approvals.models import Approval
from taskbay.approvals.outcomes import rules_behind
from taskbay.db import rows
from taskbay.inbox.models import SUMMARY_LENGTH, Item, Subject, naming
from taskbay.live import announce
from taskbay.protocol.events import PAUSED
from taskbay.protocol.text import one_line
from taskbay.tasks.changes import Change
from taskbay.tasks.models import Action, Delivery, Entry, Task
from taskbay.tasks.summaries import wording_of

INBOX_GROUP = "inbox"


def wake(**_: object) -> None:
    announce(INBOX_GROUP)


def on_change(change: Change, **_: object) -> None:
    canceled = _canceled_by_rules(change)
    waiting = {item.pk: item for item in _waiting(change) if item.pk not in canceled}
    if waiting:
        Item.objects.bulk_create(
            waiting.values(),
            update_conflicts=True,
            unique_fields=["id"],
            update_fields=["summary", "created_at"],
        )
    over = [item.pk for item in rows.select(Item, {"pk": set(_over(change, waiting))}, ("id",))]
    left = over and Item.objects.filter(pk__in=over).delete()[0]
    # An approval's page shows how far the delivery of its outcome has got.
    is_delivering = any(command.outcome for command in change.commands)
    if change.moves or waiting or left or is_delivering or change.privacy_changed:
        wake()


def let_go(approval: Approval, **_: object) -> None:
    """An agent may report progress while it waits, and then only its request keeps it here."""
    if not approval.task.is_waiting:
        Item.objects.filter(pk=approval.task_id).delete()


def on_archive(agent: Agent, **_: object) -> None:
    """Its uncertain sends stay uncertain, but nobody can send them again."""
    Item.objects.filter(agent=agent, command__isnull=False).delete()
    wake()


def _waiting(change: Change) -> Iterator[Item]:
    for task in [*(move.task for move in change.moves.values()), *_refused(change)]:
        holding = task.approvals.filter(holds=True) if change.conversation.hold else []
        # An agent that repeats its request has not begun another wait.
        if approval := next((each for each in holding if each.is_pending), None):
            summary = _first_words(task.question) if task.is_waiting else approval.title
            yield _item(task, summary, approval.created_at)
        elif task.is_waiting and not any(map(_is_in_doubt, holding)):
            question = task.question
            yield _item(task, _first_words(question), question.created_at if question else None)
    repeated = {command.repeats_id for command in change.commands}
    for command in change.commands:
        is_in_doubt = command.status == Delivery.UNCERTAIN and command.needs_attention
        if is_in_doubt and command.pk not in repeated and not command.agent.is_archived:
            yield _item(command, _first_words(command.entry), command.settled_at)


def _refused(change: Change) -> Iterable[Task]:
    """A rejection may be a cancellation, whose delivery goes on without moving its task."""
    refusals = (each for each in change.commands if each.outcome and each.action == Action.CANCEL)
    ids = {each.task_id for each in refusals if each.task_id and each.settled_at} - set(
        change.moves
    )
    return Task.objects.waiting().filter(pk__in=ids) if ids else ()


def _is_in_doubt(approval: Approval) -> bool:
    """Its decision may have arrived. That send is then what waits, and not the question."""
    command = approval.command
    return bool(command and command.status == Delivery.UNCERTAIN and approval.is_redeliverable)


def _over(change: Change, waiting: dict[UUID, Item]) -> Iterator[UUID]:
    yield from (task.pk for task in _refused(change) if task.pk not in waiting)
    for pk, move in change.moves.items():
        if move.was in PAUSED and pk not in waiting:
            yield pk
    yield from (command.pk for command in change.confirmed)
    for command in change.commands:
        if command.repeats_id and command.status == Delivery.PENDING:
            yield command.repeats_id


def _canceled_by_rules(change: Change) -> set[UUID | None]:
    """Such a task needs nobody, unless it still waits once its agent has been told."""
    cancellations = (each for each in change.commands if each.action == Action.CANCEL)
    return {each.task_id for each in cancellations if rules_behind(each) and not each.settled_at}


def _item(subject: Subject, summary: str, since: datetime | None) -> Item:
    return Item(
        conversation_id=subject.conversation_id,
        agent_id=subject.agent_id,
        skill_id=subject.skill_id,
        summary=summary,
        created_at=since or timezone.now(),
        **naming(subject),
    )


def _first_words(entry: Entry | None) -> str:
    return one_line(wording_of(entry), SUMMARY_LENGTH)
