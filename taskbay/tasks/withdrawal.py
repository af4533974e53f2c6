"""Taking back a message that has not left."""

from django.db import transaction

from taskbay.accounts.models import User
from taskbay.audit.log import record
from taskbay.errors import Conflict, Forbidden
from taskbay.tasks import outbox
from taskbay.tasks.changes import changing
from taskbay.tasks.models import Command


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
