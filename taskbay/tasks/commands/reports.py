"""Telling an agent which of its A2UI messages were rejected.

A report is a command of Taskbay's own. It answers nothing, so its task's question stays open.
"""

from django.db.models import Max

from taskbay.protocol.events import State
from taskbay.protocol.exactjson import JsonObject
from taskbay.protocol.parts import from_stored
from taskbay.tasks import quotas
from taskbay.tasks.changes import Change, Faults
from taskbay.tasks.commands import delivery, outbox
from taskbay.tasks.models import Action, Command, Task

# Between two messages from people, since an agent may meet each report with another fault.
MOST_REPORTS = 3


def on_change(change: Change, **_: object) -> None:
    for faults in change.faults.values():
        task = faults.task
        # A running agent may read a message only after its next question, and as the answer.
        if task and task.is_active and change.conversation.agent.is_called:
            continue
        if task:
            del task.memory["faults"]
            task.save(update_fields=["memory"])
        if news := _unreported(change, faults):
            _send(change, task, news)


def _unreported(change: Change, faults: Faults) -> list[JsonObject]:
    commands = change.conversation.commands
    said = commands.filter(action=Action.SEND).aggregate(last=Max("position"))["last"]
    if not said and faults.task and faults.task.followed:
        return []  # It was discovered, and is another client's work.
    reports = commands.filter(action=Action.REPORT, position__gt=said or 0)
    earlier = list(reports.values_list("parts", flat=True))
    if len(earlier) >= MOST_REPORTS:
        return []
    return [part for part in faults.parts if not any(part in parts for parts in earlier)]


def _send(change: Change, task: Task | None, parts: list[JsonObject]) -> None:
    conversation = change.conversation
    command = Command(
        agent=conversation.agent,
        task=task,
        action=Action.REPORT,
        skill_id=(task or conversation).skill_id,
    )
    if task and task.is_finished and conversation.agent.is_called:
        if task.state != State.COMPLETED:
            return
        # Like any message to a finished task, it starts a new one.
        command.task, command.metadata = None, {outbox.FOLLOWS: str(task.pk)}
    if command.task or not quotas.obstacle_to_new_work(command.agent_id):
        delivery.enqueue(change, command, [from_stored(part) for part in parts])
