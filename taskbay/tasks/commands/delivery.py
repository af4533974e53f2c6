"""Which way a command leaves: by the relay, or through its agent's mailbox.

Callers hold the conversation's lock.
"""

from collections.abc import Sequence

from django.utils import timezone

from taskbay.live import announce
from taskbay.protocol.parts import Part
from taskbay.tasks import quotas
from taskbay.tasks.changes import Change
from taskbay.tasks.commands import mailbox, outbox
from taskbay.tasks.models import Action, Command, Delivery, Entry, SignOff, Task

_PASSED = "A request to cancel the task came before this was sent."


def enqueue(
    change: Change, command: Command, parts: Sequence[Part], shown: Sequence[Part] | None = None
) -> Command:
    """Store a command that has passed its checks, and send it on its way.

    Its task comes from `change.lock_task`. `shown` stands in for `parts` in the timeline.
    """
    if not command.task and (reason := quotas.obstacle_to_new_work(command.agent_id)):
        raise quotas.OverQuota(reason)
    if command.sign_off == SignOff.AWAITED:
        outbox.store(change, command, parts, shown)
        if command.task:
            outbox.mark_reply(change, command.task, replied=True)
        return command
    _schedule(change, command)
    outbox.store(change, command, parts, shown)
    _set_off(change, command)
    return command


def sign_off(change: Change, command: Command) -> None:
    """Send a reply on its way, now that it is approved."""
    command.sign_off = SignOff.GIVEN
    _schedule(change, command)
    command.save(update_fields=["sign_off", "due_at", "cursor", "effective_version"])
    outbox.redraw(change, command)
    _set_off(change, command)


def carry_over(change: Change, command: Command, question: Entry) -> None:
    """Make an unsent reply the answer to a later question, which only repeats its own."""
    command.turn = question.turn
    if command.cursor:  # Its agent may now read only what follows the repetition.
        command.cursor = mailbox.next_cursor(command.agent)
    command.save(update_fields=["turn", "cursor"])
    _announce(command)
    if (task := question.task) and task.question_id == question.pk:
        _take_effect(change, task, command)


def _schedule(change: Change, command: Command) -> None:
    if command.agent.is_called:
        command.due_at = timezone.now()
    else:
        command.cursor = mailbox.next_cursor(command.agent)
        command.effective_version = change.version


def _set_off(change: Change, command: Command) -> None:
    _announce(command)
    if command.task:
        _take_effect(change, command.task, command)


def _announce(command: Command) -> None:
    announce(outbox.RELAY_GROUP if command.agent.is_called else mailbox.group_of(command.agent_id))


def _take_effect(change: Change, task: Task, command: Command) -> None:
    if command.action == Action.REPORT:
        return
    if not command.agent.is_called:
        mailbox.take_effect(change, task, command)
    elif command.action == Action.SEND:
        outbox.mark_reply(change, task, replied=True)
    else:  # A cancellation skips the line, and nothing that it passes may arrive after it.
        for passed in task.commands.filter(status=Delivery.PENDING).exclude(action=Action.CANCEL):
            outbox.withdraw(change, passed, _PASSED)
