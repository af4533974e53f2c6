"""Counting what each agent sends, and saying when it has had its share."""

from collections.abc import Iterable
from uuid import UUID

from django.db import transaction
from django.db.models import F, Func, QuerySet, Sum

from taskbay.accounts.models import User
from taskbay.agents.models import Agent
from taskbay.audit.log import record
from taskbay.db import given, prepared, rows
from taskbay.errors import Forbidden
from taskbay.tasks.models import Conversation, Quota, Task
from taskbay.tasks.models.quotas import MB

# Storage is charged in whole blocks, so that an agent's streams seldom meet at its quota's row.
BLOCK = 16 * 1024
_REMEDY = "An admin can raise it, on the agent's Quota tab."


class OverQuota(Forbidden):
    code = "over_quota"

    def __init__(self, message: str, task_id: UUID | None = None) -> None:
        super().__init__(message)
        self.task_id = task_id


def charge(holder: Task | Conversation, had_bytes: int) -> str:
    """Charge what a locked task or conversation has gained. Returns any quota that it has passed.

    The quota's row stays locked, after the task's and before the mailbox's.
    """
    if not (gain := _in_blocks(holder.received_bytes) - _in_blocks(had_bytes)):
        return ""
    quota = _locked(holder.agent_id)
    quota.used_bytes += gain
    rows.update(quota, ["used_bytes"])
    opens = isinstance(holder, Task) and not (had_bytes or holder.is_finished)
    if opens and _has_open(quota.pk, quota.open_tasks + 1):
        return _out_of_tasks(quota)
    return excess(holder, quota)


def charge_all(gains: Iterable[tuple[Task, int]]) -> set[UUID]:
    """`charge` for locked tasks, each with the bytes that it had.

    Returns those that were not charged, since they would pass a quota or its row is locked.
    """
    blocks = ((task, _in_blocks(task.received_bytes) - _in_blocks(had)) for task, had in gains)
    if not (gaining := {task: gain for task, gain in blocks if gain}):
        return set()
    free = Quota.objects.select_for_update(no_key=True, skip_locked=True)
    locked, refused = free.in_bulk({task.agent_id for task in gaining}), set()
    for task, gain in gaining.items():
        if quota := locked.get(task.agent_id):
            quota.used_bytes += gain
            if not excess(task, quota):
                continue
            quota.used_bytes -= gain
        refused.add(task.pk)
    given.update(Quota, ("agent", "used_bytes"), ((pk, q.used_bytes) for pk, q in locked.items()))
    return refused


def excess(holder: Task | Conversation, quota: Quota) -> str:
    """Why no more can be kept for it, if that is so."""
    if holder.received_bytes > quota.task_mb * MB:
        return f"The agent sent more than its quota of {quota.task_mb:,} MB for one task. {_REMEDY}"
    return _out_of_storage(quota) if quota.used_bytes > quota.storage_mb * MB else ""


def obstacle_to_new_work(agent_id: UUID) -> str:
    """Why the agent could not keep another task, if it could not."""
    quota = Quota.of(agent_id)
    if quota.used_bytes + BLOCK > quota.storage_mb * MB:
        return _out_of_storage(quota)
    return _out_of_tasks(quota) if _has_open(agent_id, quota.open_tasks) else ""


def open_tasks(agent_id: UUID) -> int:
    return Task.objects.filter(agent=agent_id, forgotten=False).unfinished().count()


@transaction.atomic
def set_limits(agent: Agent, *, by: User, **limits: int) -> None:
    """Change those of `Quota.LIMITS` that are given."""
    quota = _locked(agent.pk)
    if changed := {name: value for name, value in limits.items() if getattr(quota, name) != value}:
        Quota.objects.filter(pk=agent.pk).update(**changed)
        record(by, "quota.changed", agent, **changed)


def recount() -> None:
    """Free the storage of what was deleted."""
    for agent_id in Quota.objects.values_list("pk", flat=True):
        with transaction.atomic():
            quota = _locked(agent_id)
            quota.used_bytes = _charged_to(Task.objects.filter(agent=agent_id))
            quota.used_bytes += _charged_to(Conversation.objects.filter(agent=agent_id))
            quota.save(update_fields=["used_bytes"])


def _has_open(agent_id: UUID, count: int) -> bool:
    """Counting the forgotten too needs only an index, and nearly always settles it."""
    return _unfinished(agent_id)[0][0] >= count and open_tasks(agent_id) >= count


@prepared.select
def _unfinished(agent_id: UUID) -> QuerySet[Task, tuple[int]]:
    return Task.objects.filter(agent=agent_id).unfinished().values_list(Func(1, function="COUNT"))


def _locked(agent_id: UUID) -> Quota:
    return (
        rows.find(Quota, agent_id, lock=True)
        or Quota.objects.select_for_update(no_key=True).get_or_create(agent_id=agent_id)[0]
    )


def _in_blocks(size: int) -> int:
    return -(-size // BLOCK) * BLOCK


def _charged_to(holders: QuerySet[Task] | QuerySet[Conversation]) -> int:
    blocks = holders.aggregate(blocks=Sum((F("received_bytes") + BLOCK - 1) / BLOCK))["blocks"]
    return int(blocks or 0) * BLOCK


def _out_of_storage(quota: Quota) -> str:
    return f"The agent has filled its storage quota of {quota.storage_mb:,} MB. {_REMEDY}"


def _out_of_tasks(quota: Quota) -> str:
    return f"The agent has reached its quota of {quota.open_tasks:,} open tasks. {_REMEDY}"
