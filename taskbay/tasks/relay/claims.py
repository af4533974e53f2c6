"""Taking due commands and tasks under leases, and keeping those leases."""

import functools
import logging
import uuid
from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db import OperationalError, transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.expressions import RawSQL
from django.utils import timezone

from taskbay.agents.models import Agent
from taskbay.db import given, prepared, rows
from taskbay.tasks import quotas
from taskbay.tasks.changes import Change, changing_locked
from taskbay.tasks.commands import outbox
from taskbay.tasks.leases import lease_end
from taskbay.tasks.models import Action, Command, Delivery, Task
from taskbay.turns import fair_round

logger = logging.getLogger(__name__)

ROUND = 100
# A round is one transaction, and on SQLite every other write waits for it to end.
COMMANDS_A_ROUND = 20
TURN_SECONDS = 0.5

_ABANDONED = "Taskbay was interrupted while sending this, so it may or may not have arrived."


@dataclass(frozen=True, slots=True)
class Due:
    commands: list[Command]
    tasks: list[Task]
    next_at: datetime | None


def claim_due(
    room: int, busy: Collection[uuid.UUID] = (), behind: Collection[uuid.UUID] = ()
) -> Due:
    """Lease a round of due work, in which each agent has a share.

    Tasks need room, and those of `busy` agents wait. Commands need none, so that streams cannot
    shut them out. But those of agents with which this relay is `behind` are left, perhaps to
    another relay, and do not count for `next_at`.
    """
    now = timezone.now()
    times = [at for (at,) in _next_command(*behind)]
    commands = _claim_commands(behind) if times and times[0] <= now else []

    tasks = []
    for (task_due_at,) in _next_task(*busy) if room > 0 else []:
        times.append(task_due_at)
        if task_due_at <= now:
            tasks = _claim_tasks(min(room, ROUND), busy)
    return Due(commands, tasks, min(times, default=None))


def renew(leases: Collection[uuid.UUID]) -> set[uuid.UUID]:
    """Extend leases, and return those that are still held."""
    held: set[uuid.UUID | None] = set()
    # The ORM would take far longer over thousands of values than the database.
    listed = RawSQL(f"SELECT lease FROM {given.table(lease='uuid')}", [given.rows(zip(leases))])
    # Commands first: a lease passes from a command to its task, never the other way.
    for model in Command, Task:
        leased = model.objects.filter(due_at__isnull=False, lease__in=listed)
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


def take_over(task: Task, lease: uuid.UUID | None) -> None:
    """Make a lease the task's one live source. Any other holder fails at its next write."""
    task.lease, task.due_at, task.followed, task.quiet_polls = lease, lease_end(), True, 0
    rows.update(task, ["lease", "due_at", "followed", "quiet_polls"])


@functools.cache
def _first_in_line() -> QuerySet[Command]:
    ahead = Command.objects.ahead_of(OuterRef("conversation"), OuterRef("position"))
    twins = ahead.filter(action=Action.CANCEL, task=OuterRef("task"))
    skips_line = Q(~Exists(twins), action=Action.CANCEL)
    first = Command.objects.filter(skips_line | ~Exists(ahead), due_at__isnull=False)
    return first.order_by("due_at")


@prepared.select
def _next_command(*left_out: uuid.UUID) -> QuerySet[Command, tuple[datetime | None]]:
    others = (~Q(agent=each) for each in left_out)
    return _first_in_line().filter(*others).values_list("due_at")[:1]


@prepared.select
def _next_task(*left_out: uuid.UUID) -> QuerySet[Task, tuple[datetime | None]]:
    followed = Task.objects.filter(*(~Q(agent=each) for each in left_out), due_at__isnull=False)
    return followed.order_by("due_at").values_list("due_at")[:1]


@transaction.atomic
def _claim_commands(behind: Collection[uuid.UUID]) -> list[Command]:
    """Waiting for rows that a frozen process holds would keep every other command waiting too."""
    due = _first_in_line().filter(due_at__lte=timezone.now()).exclude(agent__in=behind)
    chosen = fair_round(
        due.select_related("conversation"),
        "agent",
        COMMANDS_A_ROUND,
        no_key=True,
        of=("self", "conversation"),
    )
    free = Task.objects.select_for_update(no_key=True, skip_locked=True)
    tasks = free.in_bulk({command.task_id for command in chosen} - {None})
    agents = Agent.objects.in_bulk({command.agent_id for command in chosen})
    obstacle_to_new_work = functools.cache(quotas.obstacle_to_new_work)
    claimed, changed = [], set()
    for command in chosen:
        # A second command of a conversation was read before the first one's change to it.
        if command.conversation_id in changed or (command.task_id and command.task_id not in tasks):
            continue
        changed.add(command.conversation_id)
        command.agent, command.task = agents[command.agent_id], tasks.get(command.task_id)
        if _try_to_claim(command, obstacle_to_new_work):
            claimed.append(command)
    return claimed


def _try_to_claim(command: Command, obstacle_to_new_work: Callable[[uuid.UUID], str]) -> bool:
    """A fault that concerns one command must not keep all the others waiting behind it."""
    try:
        with transaction.atomic(), changing_locked(command.conversation) as change:
            if command.task:
                command.task.conversation = change.conversation
            no_room = "" if command.task else obstacle_to_new_work(command.agent_id)
            return _claim_command(change, command, no_room)
    except OperationalError:
        raise
    except Exception:
        Command.objects.filter(pk=command.pk, due_at__isnull=False).update(due_at=lease_end())
        logger.exception("Command %s could not be claimed.", command.pk)
        return False


def _claim_command(change: Change, command: Command, no_room: str) -> bool:
    if command.status == Delivery.DISPATCHING:
        command.lease = None
        outbox.set_status(change, command, Delivery.UNCERTAIN, _ABANDONED)
        return False
    if obstacle := outbox.obstacle(change, command) or no_room:
        outbox.set_status(change, command, Delivery.FAILED, obstacle)
        return False
    if _waits_for_turn(command):
        command.due_at = timezone.now() + timedelta(seconds=TURN_SECONDS)
        rows.update(command, ["due_at"])
        return False
    command.lease, command.due_at = uuid.uuid4(), lease_end()
    command.attempts += 1
    outbox.set_status(change, command, Delivery.DISPATCHING, command.error)
    if command.task:
        take_over(command.task, command.lease)
    return True


def _waits_for_turn(command: Command) -> bool:
    if not outbox.needs_own_turn(command):
        return False
    return command.conversation.tasks.unfinished().filter(forgotten=False).exists()


@transaction.atomic
def _claim_tasks(limit: int, busy: Collection[uuid.UUID] = ()) -> list[Task]:
    due = Task.objects.filter(due_at__lte=timezone.now()).exclude(agent__in=busy).order_by("due_at")
    tasks, end = fair_round(due, "agent", limit, no_key=True), lease_end()
    agents = Agent.objects.in_bulk({task.agent_id for task in tasks})
    for task in tasks:
        task.agent = agents[task.agent_id]
        task.lease, task.due_at, task.prompted = uuid.uuid4(), end, False
    leases = ((task.pk, task.lease) for task in tasks)
    given.update(Task, ("id", "lease"), leases, due_at=end, prompted=False)
    return tasks
