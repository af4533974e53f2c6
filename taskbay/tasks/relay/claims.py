"""Taking due commands and tasks under leases, and keeping those leases."""

import logging
import uuid
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.conf import settings
from django.db import OperationalError, connection, transaction
from django.db.models import Exists, Min, OuterRef, Q
from django.utils import timezone

from taskbay.agents.models import Agent
from taskbay.tasks import quotas
from taskbay.tasks.changes import changing
from taskbay.tasks.commands import outbox
from taskbay.tasks.models import Action, Command, Delivery, Task
from taskbay.turns import fair_round

logger = logging.getLogger(__name__)

ROUND = 50
# Each is a transaction, and another agent's command waits for the round to end.
COMMANDS_A_ROUND = 10
TURN_SECONDS = 0.5

_ABANDONED = "Taskbay was interrupted while sending this, so it may or may not have arrived."


@dataclass(frozen=True, slots=True)
class Due:
    commands: list[Command]
    tasks: list[Task]
    next_at: datetime | None


def claim_due(room: int, busy: Collection[uuid.UUID] = ()) -> Due:
    """Lease a round of due work, in which each agent has a share.

    Tasks need room, and those of `busy` agents wait. Commands need none, so that streams cannot
    shut them out.
    """
    now = timezone.now()
    ahead = Command.objects.ahead_of(OuterRef("conversation"), OuterRef("position"))
    twins = ahead.filter(action=Action.CANCEL, task=OuterRef("task"))
    skips_line = Q(~Exists(twins), action=Action.CANCEL)
    first_in_line = Command.objects.filter(skips_line | ~Exists(ahead), due_at__isnull=False)
    in_order = first_in_line.order_by("due_at").only("conversation")
    times = [at for at in in_order.values_list("due_at", flat=True)[:1] if at]
    commands = []
    if times and times[0] <= now:
        due = fair_round(in_order.filter(due_at__lte=now), "agent", COMMANDS_A_ROUND)
        commands = [
            command for each in due if (command := _try_to_claim(each.pk, each.conversation_id))
        ]

    tasks = []
    followed = Task.objects.filter(due_at__isnull=False).exclude(agent__in=busy)
    task_due_at = followed.aggregate(at=Min("due_at"))["at"]
    if task_due_at and room > 0:
        times.append(task_due_at)
        if task_due_at <= now:
            tasks = _claim_tasks(min(room, ROUND), busy)
    return Due(commands, tasks, min(times, default=None))


def renew(leases: Collection[uuid.UUID]) -> set[uuid.UUID]:
    """Extend leases, and return those that are still held."""
    held: set[uuid.UUID | None] = set()
    # Commands first: a lease passes from a command to its task, never the other way.
    for model in Command, Task:
        leased = model.objects.filter(due_at__isnull=False, lease__in=leases)
        with transaction.atomic():
            free = leased.select_for_update(no_key=True, skip_locked=True)
            model.objects.filter(pk__in=free.values("pk")).update(due_at=lease_end())
        held.update(leased.values_list("lease", flat=True))
    return {lease for lease in held if lease}


def is_dispatching(leases: Collection[uuid.UUID]) -> bool:
    return Command.objects.filter(status=Delivery.DISPATCHING, lease__in=leases).exists()


@transaction.atomic
def abandon(leases: Collection[uuid.UUID] | None = None) -> None:
    """Let some leases, or all, run out now."""
    for model in Command, Task:
        leased = model.objects.filter(due_at__isnull=False, lease__isnull=False)
        (leased if leases is None else leased.filter(lease__in=leases)).update(
            due_at=timezone.now()
        )


def lease_end() -> datetime:
    return timezone.now() + timedelta(seconds=settings.TASKBAY_LEASE_SECONDS)


def keep(task: Task) -> None:
    """Extend a locked task's lease if that is due. `renew` skips a row that is always locked."""
    renewed_by = lease_end() - timedelta(seconds=settings.TASKBAY_LEASE_SECONDS / 3)
    if task.lease and task.due_at and task.due_at < renewed_by:
        task.due_at = lease_end()
        task.save(update_fields=["due_at"])


def take_over(task: Task, lease: uuid.UUID | None) -> None:
    """Make a lease the task's one live source. Any other holder fails at its next write."""
    task.lease, task.due_at, task.followed, task.quiet_polls = lease, lease_end(), True, 0
    task.save(update_fields=["lease", "due_at", "followed", "quiet_polls"])


def _try_to_claim(pk: uuid.UUID, conversation_id: uuid.UUID) -> Command | None:
    """A fault that concerns one command must not keep all the others waiting behind it."""
    try:
        return _claim_command(pk, conversation_id)
    except OperationalError:
        raise
    except Exception:
        Command.objects.filter(pk=pk, due_at__isnull=False).update(due_at=lease_end())
        logger.exception("Command %s could not be claimed.", pk)
        return None


@transaction.atomic
def _claim_command(pk: uuid.UUID, conversation_id: uuid.UUID) -> Command | None:
    if not _lock_if_free(pk):
        return None
    with changing(conversation_id) as change:
        due = Command.objects.filter(pk=pk, due_at__lte=timezone.now())
        command = due.select_related("agent").first()
        if not command:
            return None
        command.conversation = change.conversation
        command.task = change.lock_task(command.task_id) if command.task_id else None
        if command.status == Delivery.DISPATCHING:
            command.lease = None
            outbox.set_status(change, command, Delivery.UNCERTAIN, _ABANDONED)
            return None
        no_room = "" if command.task else quotas.obstacle_to_new_work(command.agent_id)
        if obstacle := outbox.obstacle(change, command) or no_room:
            outbox.set_status(change, command, Delivery.FAILED, obstacle)
            return None
        if _waits_for_turn(command):
            command.due_at = timezone.now() + timedelta(seconds=TURN_SECONDS)
            command.save(update_fields=["due_at"])
            return None
        command.lease, command.due_at = uuid.uuid4(), lease_end()
        command.attempts += 1
        outbox.set_status(change, command, Delivery.DISPATCHING, command.error)
        if command.task:
            take_over(command.task, command.lease)
    return command


def _waits_for_turn(command: Command) -> bool:
    running = command.conversation.tasks.unfinished().filter(forgotten=False)
    return outbox.needs_own_turn(command) and running.exists()


def _lock_if_free(pk: uuid.UUID) -> bool:
    """Waiting for rows that a frozen process holds would keep every other command waiting too."""
    if not connection.features.has_select_for_update_skip_locked:
        return True
    commands = Command.objects.select_related("conversation").select_for_update(
        no_key=True, skip_locked=True, of=("self", "conversation")
    )
    if not (command := commands.only("task", "conversation__version").filter(pk=pk).first()):
        return False
    tasks = Task.objects.select_for_update(no_key=True, skip_locked=True)
    return not command.task_id or tasks.filter(pk=command.task_id).exists()


@transaction.atomic
def _claim_tasks(limit: int, busy: Collection[uuid.UUID] = ()) -> list[Task]:
    due = Task.objects.filter(due_at__lte=timezone.now()).exclude(agent__in=busy).order_by("due_at")
    chosen = [each.pk for each in fair_round(due.only("pk"), "agent", limit)]
    tasks = list(due.filter(pk__in=chosen).select_for_update(no_key=True, skip_locked=True))
    agents = Agent.objects.in_bulk({task.agent_id for task in tasks})
    for task in tasks:
        task.agent = agents[task.agent_id]
        task.lease, task.due_at, task.prompted = uuid.uuid4(), lease_end(), False
    Task.objects.bulk_update(tasks, ["lease", "due_at", "prompted"])
    return tasks
