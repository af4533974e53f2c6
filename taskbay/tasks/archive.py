"""Archiving an agent: it is disabled, its open work is closed, and it leaves the lists."""

from uuid import UUID

from django.db import transaction
from django.db.models import Q, QuerySet
from django.dispatch import Signal
from django.utils import timezone

from taskbay.accounts.models import User
from taskbay.agents import editing
from taskbay.agents.models import Agent
from taskbay.audit.log import record
from taskbay.background import ROUND, sweep_rows
from taskbay.tasks.changes import changing
from taskbay.tasks.commands import cancellation, outbox
from taskbay.tasks.models import Action, Command, Conversation, Delivery, Task

# Sent with `agent`, inside the transaction that archives it.
archived = Signal()

_CLOSED = "The agent was archived while this task was open."
_IN_FLIGHT = "The agent was archived while this was on its way, so it may or may not have arrived."
_COLUMNS = ("enabled", "archived_at", "archived_by")


def archive_agent(agent: Agent, *, by: User) -> Agent:
    """Each conversation is closed in a transaction of its own, so that no other work waits long."""
    with transaction.atomic():
        agent = editing.locked(agent)
        if not agent.is_archived:
            agent.enabled, agent.archived_at, agent.archived_by = False, timezone.now(), by
            agent.save(update_fields=_COLUMNS)
            record(by, "agent.archived", agent)
            archived.send(Agent, agent=agent)
    for conversation in _with_open_work([agent.pk])[:ROUND]:
        _close_work(conversation)
    return agent


@transaction.atomic
def restore_agent(agent: Agent, *, by: User) -> Agent:
    """It is enabled again. What was closed stays closed."""
    agent = editing.locked(agent)
    if agent.is_archived:
        agent.enabled, agent.archived_at, agent.archived_by = True, None, None
        agent.card_due_at = timezone.now() if agent.has_card else None
        agent.save(update_fields=[*_COLUMNS, "card_due_at"])
        record(by, "agent.restored", agent)
    return agent


def sweep() -> None:
    """Close what was arriving as its agent was archived, or was too much for that request."""
    if ids := list(Agent.objects.archived().values_list("pk", flat=True)):
        sweep_rows(_with_open_work(ids), _close_work)


def _with_open_work(agent_ids: list[UUID]) -> QuerySet[Conversation]:
    tasks = Task.objects.unfinished().filter(agent__in=agent_ids).values("conversation")
    commands = _to_stop().filter(agent__in=agent_ids).values("conversation")
    return Conversation.objects.filter(Q(pk__in=tasks) | Q(pk__in=commands)).only("pk")


def _to_stop() -> QuerySet[Command]:
    """A cancellation stays in a mailbox, so that a program that is restored learns of it."""
    return Command.objects.unsettled().exclude(action=Action.CANCEL, cursor__isnull=False)


def _close_work(conversation: Conversation) -> None:
    with changing(conversation.pk) as change:
        agent = change.conversation.agent
        if not agent.is_archived:
            return
        tasks = {}
        for pk in change.conversation.tasks.unfinished().values_list("pk", flat=True):
            task = tasks[pk] = change.lock_task(pk)
            cancellation.close(change, agent.archived_by, task, _CLOSED)
        for command in _to_stop().filter(conversation=conversation):
            if command.task_id:
                command.task = tasks.get(command.task_id) or change.lock_task(command.task_id)
            command.lease = None  # A relay that is sending it can now store nothing.
            if command.status == Delivery.DISPATCHING:
                outbox.set_status(change, command, Delivery.UNCERTAIN, _IN_FLIGHT)
            else:
                outbox.set_status(change, command, Delivery.FAILED, outbox.ARCHIVED)
