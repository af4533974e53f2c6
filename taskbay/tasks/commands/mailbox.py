"""Commands for an agent that is never called, and collects them itself."""

from uuid import UUID

from django.db.models import F

from taskbay.agents.models import Agent
from taskbay.db import rows
from taskbay.db.budgets import bytes_in, first_rows, total_of
from taskbay.protocol.events import State
from taskbay.protocol.parts import from_stored
from taskbay.tasks import files
from taskbay.tasks.changes import Change, changing
from taskbay.tasks.commands import outbox, questions
from taskbay.tasks.ingest import record_state, reopen_question
from taskbay.tasks.models import Action, Attachment, Command, Delivery, Mailbox, Task

PAGE_SIZE = 100
LOST_FILE = "Storage has lost a file of this message. Attach it to a new one."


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
    commands = agent.commands.filter(cursor__gt=after, cursor__lte=end)
    if remote_id:
        commands = commands.filter(task__remote_id=remote_id)
    commands = commands.select_related("task", "user").order_by("cursor")
    size = bytes_in("parts", "metadata") + total_of(Attachment.objects, "command", F("blob__size"))
    page, more = first_rows(commands, size, PAGE_SIZE) if after < end else ([], False)
    collected = []
    for command in page:
        is_whole = not any(files.is_lost(from_stored(part)) for part in command.parts)
        if command.status == Delivery.PENDING:
            _hand_over(command, is_whole=is_whole)
        if command.status == Delivery.SUCCEEDED and is_whole:
            collected.append(command)
    return collected, (page[-1].cursor or end) if more else end


def _hand_over(command: Command, *, is_whole: bool) -> None:
    with changing(command.conversation_id) as change:
        command.refresh_from_db(fields=["status", "turn"])
        if command.status != Delivery.PENDING:
            return
        command.task = change.lock_task(command.task_id) if command.task_id else None
        is_repeated = command.task and questions.is_only_repeated(command, command.task)
        command.turn += bool(is_repeated)
        if obstacle := outbox.obstacle(change, command) if is_whole else LOST_FILE:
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
