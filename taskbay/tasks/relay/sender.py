"""Sending a command, and reading its answer for as long as that streams."""

import logging
from collections.abc import Sequence
from contextlib import aclosing
from dataclasses import replace
from datetime import timedelta
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from taskbay.agents import identity
from taskbay.agents.credentials import credentials_of
from taskbay.agents.registry import connector_for, note_answer, note_error
from taskbay.db import rows
from taskbay.db.threads import relay as database
from taskbay.protocol.connectors.base import Events, Outgoing
from taskbay.protocol.events import ArtifactUpdate, Message, Received, Snapshot, State, StatusUpdate
from taskbay.protocol.extensions import SKILL_ROUTING
from taskbay.protocol.parts import FilePart, from_stored
from taskbay.protocol.transport import (
    LONGEST_RETRY_AFTER,
    AgentError,
    Crashed,
    Refused,
    TurnedAway,
    Unanswered,
    UnknownTask,
    Unreachable,
)
from taskbay.tasks import filled_forms, leases, titles
from taskbay.tasks.changes import Change, changing, changing_all, lock_agent
from taskbay.tasks.commands import outbox
from taskbay.tasks.ingest import ingest, record_state, reopen_question
from taskbay.tasks.models import Action, Command, Delivery, Entry, Source, Task
from taskbay.tasks.push import prompt, push_for
from taskbay.tasks.quotas import OverQuota
from taskbay.tasks.relay import claims, follower
from taskbay.tasks.relay.follower import LeaseLost, batches
from taskbay.turns import Shares

logger = logging.getLogger(__name__)

RETRY_SECONDS = (0.5, 1, 2, 4, 8, 8)
# About five minutes: our own stores are worth a longer wait than an agent that may be gone.
OUTAGE_RETRY_SECONDS = (*RETRY_SECONDS, *[8] * 35)

_OUTPUT_MODES = ("text/plain", "text/markdown", "application/json")
_LONG_WAIT = f"It asks for a wait of more than {LONGEST_RETRY_AFTER // 60} minutes."

# For preparing a call, and for storing the start of its answer, which locks the agent.
starts = Shares(2)


class _Unprepared(Unreachable):
    """The trouble is on Taskbay's side, and says nothing of the agent."""


async def dispatch(command: Command) -> None:
    """Carry out a leased command. At its first task event, the lease passes to that task."""
    task, error = None, None
    try:
        async with starts.place():
            events = await database.run(_prepare, command)
        async with aclosing(batches(events, starts.place())) as stream:
            async for batch in stream:
                if task:
                    task = await follower.commit(task, batch, Source.ANSWER)
                else:
                    task = await database.run(_record_answer, command, batch)
                if task and not task.is_active:
                    break
    except AgentError as failure:
        error = failure
    except OverQuota as excess:
        await database.run(_end_over_quota, command, excess)
        return
    if not task:
        await database.run(_end_without_task, command, error)
    elif task.lease:
        if isinstance(error, Refused | Crashed):
            task = await follower.fail_unless_begun(task)
        await database.run(_end_stream, command, task, error)


def _prepare(command: Command) -> Events:
    """The call, not yet made. Whatever goes wrong here, nothing has left."""
    try:
        return _call_for(command)
    except AgentError:
        raise
    except Exception as error:
        logger.warning("A command could not be prepared: %r", error)
        raise _Unprepared("Taskbay could not read this from its own storage.") from error


def _call_for(command: Command) -> Events:
    agent, task = command.agent, command.task
    credentials = credentials_of(agent)
    if agent.identify:
        credentials = replace(credentials, identity=identity.signer(agent, command.author))
    connector = connector_for(agent, credentials)
    if task and command.action == Action.CANCEL:
        return connector.cancel(task.remote_id)
    offered = agent.card.output_modes_of(command.skill_id)
    outgoing = Outgoing(
        message=outbox.message_of(command),
        output_modes=tuple(dict.fromkeys([*offered, *_OUTPUT_MODES])),
        metadata={SKILL_ROUTING: {"skillId": command.skill_id}} if command.skill_id else {},
        push=push_for(command),
        question=task.question.remote_id if task and task.question else "",
        history=outbox.history_of(command) if connector.needs_history else {},
    )
    # A stream that joins a running task would miss the chunks before it. That of a report would be
    # dropped at its first event, if this shows the task still paused.
    is_polled = task and (task.is_active or command.action == Action.REPORT)
    return connector.send(outgoing, stream=not is_polled)


@transaction.atomic
def _record_answer(leased: Command, batch: Sequence[Received]) -> Task | None:
    """Ingest what comes before the answer has a task. Returns the task once it has.

    The lease of a task that this already pauses or ends is given back in the same transaction.
    """
    events = [received.event for received in batch]
    lead = next(
        (e for e in events if isinstance(e, Snapshot | StatusUpdate | ArtifactUpdate)), None
    )
    answered = lead or any(isinstance(event, Message) for event in events)
    sends = leased.action == Action.SEND
    if answered and leased.is_message:
        note_answer(leased.agent)  # It may lock the agent, which comes before all else.
    opens = lead and not (leased.task and leased.task.remote_id == lead.task_id)
    namesake = None
    if lead and opens:
        lock_agent(leased.agent_id)
        named = {"agent": leased.agent_id, "remote_id": lead.task_id, "id_reused": False}
        namesake = next(iter(rows.select(Task, named, ("id", "conversation"))), None)
    with changing_all(each.conversation_id for each in (leased, namesake) if each) as changes:
        change = changes[leased.conversation_id]
        command = _lock(change, leased)
        if lead and opens and leased.is_message:
            _leave_task(change, command)
            running = namesake and _resume_or_retire(changes, command, namesake)
            _move_to_task(command, running or _open_task(change, command, lead.task_id))
        task = command.task
        if task and task.lease != leased.lease:
            task = None  # It was closed, or asked to cancel, meanwhile.
        # A decision answers its request even if the agent has reported progress since.
        if lead and task and (task.is_paused or command.outcome) and sends:
            record_state(change, task, State.WORKING)
        if answered:
            command.lease = None if command.task else command.lease
            outbox.set_status(change, command, Delivery.SUCCEEDED)
        if task or not command.task:
            ingest(change, task, follower.own_events(task, batch) if task else batch, Source.ANSWER)
        if task and task.is_paused and sends and answered and not lead:
            # A mere message does not end a pause. The agent may have gone on, so look at once.
            reopen_question(change, task)
            prompt(task)
        if task and answered and not task.is_active:
            follower.schedule(change, task)
    return task if answered else None


def _leave_task(change: Change, command: Command) -> None:
    """The agent has taken the command for other work. If it was asking, it still is."""
    if not (task := command.task):
        return
    if task.is_paused and command.action == Action.SEND:
        outbox.mark_reply(change, task, replied=False)
        reopen_question(change, task)
    if task.lease == command.lease:
        follower.schedule(change, task)


def _resume_or_retire(changes: dict[UUID, Change], command: Command, namesake: Task) -> Task | None:
    """An open task of the same conversation goes on. Any other has lost its id to a new one."""
    change = changes[namesake.conversation_id]
    task = change.lock_task(namesake.pk)
    if not task.is_finished:
        if task.conversation_id == command.conversation_id and not task.forgotten:
            return task
        follower.forget(change, task, outbox.ID_REUSED)
    Task.objects.filter(pk=task.pk).update(id_reused=True, due_at=None, lease=None)
    return None


def _open_task(change: Change, command: Command, remote_id: str) -> Task:
    if command.action == Action.REPORT:  # It goes on with the work that the conversation is about.
        title, started_by_id = change.conversation.title, change.conversation.started_by_id
    else:
        (entry,) = rows.select(Entry, {"command": command.pk}, ("id", "parts"))
        parts = [from_stored(part) for part in entry.parts]
        title = titles.of_message(parts, filled_forms.sent_with(command))
        started_by_id = command.user_id
    task = Task.objects.create(
        conversation=change.conversation,
        agent=command.agent,
        remote_id=remote_id,
        skill_id=command.skill_id,
        title=title,
        started_by_id=started_by_id,
        lease=command.lease,
        due_at=leases.lease_end(),
        followed=True,
    )
    change.moved(task)
    return task


def _move_to_task(command: Command, task: Task) -> None:
    if task.lease != command.lease:
        claims.take_over(task, command.lease)
    if command.answers or command.turn != task.turn:
        command.turn, command.answers = task.turn, False
        command.save(update_fields=["turn", "answers"])
    command.task = task
    if any(isinstance(from_stored(part), FilePart) for part in command.parts):
        command.attachments.update(task=task)


def _end_stream(leased: Command, task: Task, error: AgentError | None) -> None:
    if isinstance(error, Refused | Crashed):
        with changing(leased.conversation_id) as change:
            command = Command.objects.get(pk=leased.pk)
            outbox.set_status(change, command, Delivery.SUCCEEDED, str(error))
    # If the agent can be polled, the poll says whether anything is wrong.
    follower.release(task, error if error and not connector_for(leased.agent).can_poll else None)


def _end_over_quota(leased: Command, excess: OverQuota) -> None:
    """The message arrived, and its answer has no task to stop."""
    with changing(leased.conversation_id) as change:
        command = _lock(change, leased)
        command.lease = None
        outbox.set_status(change, command, Delivery.SUCCEEDED, str(excess))


def _end_without_task(leased: Command, error: AgentError | None) -> None:
    with changing(leased.conversation_id) as change:
        command = _lock(change, leased)
        command.lease = None
        if command.task and command.task.lease == leased.lease:
            unknown = error if isinstance(error, UnknownTask) else None
            follower.schedule(change, command.task, unknown)
        if command.status == Delivery.SUCCEEDED:
            command.save(update_fields=["lease"])
            return
        error = error or Unanswered("The agent's answer contained neither a task nor a message.")
        status, reason = _status_after(error, command.attempts), str(error)
        if status is Delivery.PENDING and error.retry_after > LONGEST_RETRY_AFTER:
            status, reason = Delivery.FAILED, f"{reason.rstrip('.')}. {_LONG_WAIT}"
        elif status is Delivery.PENDING:
            wait = max(_waits_after(error)[command.attempts - 1], error.retry_after)
            command.due_at = timezone.now() + timedelta(seconds=wait)
        outbox.set_status(change, command, status, reason)
    if isinstance(error, TurnedAway) or not isinstance(error, Refused | _Unprepared):
        was_reached = not isinstance(error, Unreachable)
        if was_reached and change.conversation.private:  # An agent's error may quote the message.
            reason = "A message in a private conversation met an error."
        note_error(leased.agent, reason, of_message=was_reached and leased.action == Action.SEND)
    elif isinstance(error, Refused) and leased.action == Action.SEND:
        note_answer(leased.agent)


def _waits_after(error: AgentError) -> Sequence[float]:
    return OUTAGE_RETRY_SECONDS if isinstance(error, _Unprepared) else RETRY_SECONDS


def _status_after(error: AgentError, attempts: int) -> Delivery:
    match error:
        case Unreachable():
            return Delivery.PENDING if attempts <= len(_waits_after(error)) else Delivery.FAILED
        case Refused():
            return Delivery.REJECTED
    return Delivery.UNCERTAIN


def _lock(change: Change, leased: Command) -> Command:
    command = rows.find(Command, leased.pk)
    if not command or command.lease != leased.lease:
        raise LeaseLost
    command.agent = leased.agent
    command.task = change.lock_task(command.task_id) if command.task_id else None
    return command
