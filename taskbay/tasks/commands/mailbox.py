"""Commands for an agent that is never called, and collects them itself."""

from uuid import UUID

from taskbay.agents.models import Agent
from taskbay.db import rows
from taskbay.protocol.events import State
from taskbay.tasks.changes import Change, changing
from taskbay.tasks.commands import outbox, questions
from taskbay.tasks.ingest import record_state, reopen_question
from taskbay.tasks.models import Action, Command, Delivery, Mailbox, Task

PAGE_SIZE = 100


def group_of(agent_id: UUID) -> str:
    return f"mailbox.{agent_id}"


def cursor_of(agent: Agent) -> int:
    mailbox = rows.find(Mailbox, agent.pk)
    return mailbox.cursor if mailbox else 0


def next_cursor(agent: Agent) -> int:
    """The mailbox stays locked, so that commands commit in the order of their cursors."""
    mailbox, _ = Mailbox.objects.select_for_update().get_or_create(agent=agent)
    mailbox.cursor += 1
    mailbox.save()
    return mailbox.cursor


def take_effect(change: Change, task: Task, command: Command) -> None:
    """Nothing will acknowledge an answer or a cancellation, so its task moves on at once."""
    if command.action == Action.CANCEL:
        record_state(change, task, State.CANCELED)
    elif task.is_paused:
        record_state(change, task, State.WORKING)


def on_change(change: Change, **_: object) -> None:
    """An answer that fails before it is collected leaves its question open again."""
    for command in list(change.commands):
        is_lost = command.cursor and command.status == Delivery.FAILED
        if is_lost and (task := command.task) and _only_seems_to_work(task, command):
            reopen_question(change, task)
            command.turn = task.turn
            command.save(update_fields=["turn"])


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
            record_state(change, command.task, State.WORKING)
        outbox.set_status(change, command, Delivery.SUCCEEDED)


def _only_seems_to_work(task: Task, answer: Command) -> bool:
    """Whether it is this answer that made the task work, and nothing has been asked since."""
    if not (answer.answers and not answer.outcome and task.is_active):
        return False
    return task.turn == answer.turn + 1 and not questions.obstacle(answer)
