from django.db import transaction

from taskbay.accounts.models import User
from taskbay.audit.log import record
from taskbay.errors import Conflict, Forbidden
from taskbay.protocol.events import State
from taskbay.tasks import outbox
from taskbay.tasks.changes import changing
from taskbay.tasks.ingest import report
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
        task.closed_by, task.problem, task.due_at, task.lease = user, "", None, None
        task.save(update_fields=["closed_by", "problem", "due_at", "lease"])
        if task.agent.has_card:
            report(change, task, State.CANCELED)
        else:
            cancel = Command(
                agent=task.agent, task=task, user=user, skill_id=task.skill_id, action=Action.CANCEL
            )
            outbox.enqueue(change, cancel, [])  # This ends the task at once.
        record(user, "task.closed", task)
