"""Push notifications. They may be lost, late or repeated, so one only prompts a `GetTask`."""

from collections.abc import Iterable, Sequence
from uuid import UUID

from django.conf import settings
from django.core import signing
from django.db import transaction
from django.utils import timezone

from taskbay.accounts.models import User
from taskbay.agents.access import may_operate
from taskbay.errors import Forbidden
from taskbay.live import announce
from taskbay.protocol.connectors.base import Push
from taskbay.protocol.events import Received
from taskbay.protocol.exactjson import JsonObject
from taskbay.tasks.commands.outbox import RELAY_GROUP
from taskbay.tasks.models import Command, Task

_PREFIX = "tbp_"
_SALT = "taskbay.tasks.push"  # Agents hold tokens that were signed with it.


def push_for(command: Command) -> Push | None:
    """The task has no id yet, so its token names the command that starts it."""
    if command.task_id or not (settings.TASKBAY_PUBLIC_URL and command.agent.card.push):
        return None
    url = f"{settings.TASKBAY_PUBLIC_URL}/api/webhooks/a2a/{command.agent_id}"
    return Push(url, _PREFIX + _signer().sign(command.pk.hex))


def command_for(agent_id: UUID, token: str) -> Command | None:
    if not token.startswith(_PREFIX):
        return None
    try:
        command_id = _signer().unsign(token.removeprefix(_PREFIX))
    except signing.BadSignature:
        return None
    commands = Command.objects.filter(pk=command_id, agent=agent_id, agent__archived_at=None)
    return commands.select_related("task").first()


def receive_push(command: Command, batch: Sequence[Received]) -> JsonObject:
    task = command.task
    if task and any(received.event.task_id not in ("", task.remote_id) for received in batch):
        raise Forbidden("This token is good for one task, and that is another.")
    # A push can overtake the answer that names its task. Polling makes up for that one.
    if task and not task.is_finished and not task.prompted:
        with transaction.atomic():
            prompt(Task.objects.select_for_update(no_key=True).get(pk=task.pk))
    return acknowledgement([task] if task else [], 0)


@transaction.atomic
def check_again(user: User, task: Task) -> None:
    """Ask an agent once more for a task that it had forgotten."""
    if not may_operate(user, task.agent, task.skill_id):
        raise Forbidden("You may read this task, but not operate it.")
    forgotten = Task.objects.select_for_update(no_key=True).filter(pk=task.pk, forgotten=True)
    if locked := forgotten.first():
        prompt(locked)


def prompt(task: Task) -> None:
    """Have the relay read a task soon. The caller holds the task's lock."""
    if task.closed_by_id or task.id_reused:
        return
    if task.lease:
        task.prompted = True
    else:
        task.due_at = timezone.now()
        announce(RELAY_GROUP)
    task.save(update_fields=["prompted", "due_at"])


def acknowledgement(tasks: Iterable[Task], cursor: int) -> JsonObject:
    """What the webhook answers."""
    return {
        "tasks": [
            {"id": str(t.pk), "remoteId": t.remote_id, "conversationId": str(t.conversation_id)}
            for t in tasks
        ],
        "cursor": str(cursor),
    }


def _signer() -> signing.Signer:
    return signing.Signer(salt=_SALT, sep=".")
