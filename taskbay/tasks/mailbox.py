"""Commands for an agent without a card, which collects them itself."""

from uuid import UUID

from taskbay.agents.models import Agent
from taskbay.db import rows
from taskbay.protocol.events import State
from taskbay.tasks import outbox, questions
from taskbay.tasks.changes import changing
from taskbay.tasks.ingest import report
from taskbay.tasks.models import Command, Delivery, Mailbox

PAGE_SIZE = 100


def group_of(agent_id: UUID) -> str:
    return outbox.mailbox_group(agent_id)


def cursor_of(agent: Agent) -> int:
    mailbox = rows.find(Mailbox, agent.pk)
    return mailbox.cursor if mailbox else 0


def collect(agent: Agent, after: int, remote_id: str = "") -> tuple[list[Command], int]:
    """The commands after a cursor, and the cursor to go on from. They can be read again."""
    end = cursor_of(agent)
    commands = agent.commands.filter(cursor__gt=min(after, end), cursor__lte=end)
    if remote_id:
        commands = commands.filter(task__remote_id=remote_id)
    page = list(commands.select_related("task", "user").order_by("cursor")[:PAGE_SIZE])
    for command in page:
        if command.status == Delivery.PENDING:
            _hand_over(command)
    if len(page) == PAGE_SIZE:
        end = page[-1].cursor or end
    return [command for command in page if command.status == Delivery.SUCCEEDED], end


def _hand_over(command: Command) -> None:
    with changing(command.conversation_id) as change:
        command.refresh_from_db(fields=["status", "turn"])
        if command.status != Delivery.PENDING:
            return
        command.task = change.lock_task(command.task_id) if command.task_id else None
        is_repeated = command.task and questions.is_only_repeated(command, command.task)
        command.turn += bool(is_repeated)
        if obstacle := outbox.obstacle(change, command):
            outbox.set_status(change, command, Delivery.FAILED, obstacle)
            return
        if command.task and is_repeated:
            command.save(update_fields=["turn"])
            report(change, command.task, State.WORKING)
        outbox.set_status(change, command, Delivery.SUCCEEDED)
