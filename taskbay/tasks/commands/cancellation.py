"""Stopping without the agent's consent: closing a task, and taking back a message."""

from django.db import transaction

from taskbay.accounts.models import User
from taskbay.audit.log import record
from taskbay.errors import Conflict, Forbidden
from taskbay.protocol.events import State
from taskbay.tasks.changes import Change, changing
from taskbay.tasks.commands import delivery, outbox
from taskbay.tasks.ingest import record_state
from taskbay.tasks.models import Action, Command, Task


@transaction.atomic
def close_task(user: User, task: Task) -> None:
    """End a task without asking its agent, which may be gone. One that polls finds it canceled."""
    if not Task.objects.operable_by(user).filter(pk=task.pk).exists():
        raise Forbidden("You may read this task, but not operate it.")
    with changing(task.conversation_id) as change:
        task = change.lock_task(task.pk)
        if task.is_finished:
            raise Conflict("The task has already ended.", code="finished")
        close(change, user, task)


def close(change: Change, user: User | None, task: Task, reason: str = "") -> None:
    """The caller has locked the task, which is open."""
    task.closed_by, task.problem, task.due_at, task.lease = user, reason, None, None
    task.save(update_fields=["closed_by", "problem", "due_at", "lease"])
    if task.agent.is_called:
        record_state(change, task, State.CANCELED)
    else:
        cancel = Command(
            agent=task.agent, task=task, user=user, skill_id=task.skill_id, action=Action.CANCEL
        )
        delivery.enqueue(change, cancel, [])  # This ends the task at once.
    record(user, "task.closed", task)


@transaction.atomic
def withdraw(user: User, command: Command) -> None:
    """Withdrawing twice counts once. Raises `Refusal`."""
    if not Command.objects.operable_by(user).filter(pk=command.pk).exists():
        raise Forbidden("You may read this message, but not withdraw it.")
    with changing(command.conversation_id) as change:
        command.refresh_from_db()
        if command.withdrawn:
            return
        if not command.is_withdrawable:
            raise Conflict("Only a message that is still waiting to be sent can be withdrawn.")
        command.task = change.lock_task(command.task_id) if command.task_id else None
        outbox.withdraw(change, command, f"{user} withdrew it.")
        record(user, "command.withdrawn", command, agent=str(command.agent_id))
