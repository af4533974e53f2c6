"""Reading a task from its agent until it pauses or ends: by stream if possible, else by polls."""

import asyncio
from collections.abc import AsyncGenerator, Sequence
from contextlib import AbstractAsyncContextManager, aclosing, nullcontext, suppress
from dataclasses import replace
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from taskbay.agents.registry import connector_for, note_reachable
from taskbay.db import rows
from taskbay.db.threads import relay as database
from taskbay.live import announce
from taskbay.protocol.connectors.base import Connector, Events
from taskbay.protocol.events import (
    FINISHED,
    MAX_BATCH,
    PAUSED,
    Received,
    Snapshot,
    State,
    StatusUpdate,
    UnknownEvent,
)
from taskbay.protocol.serializer import write_event
from taskbay.protocol.text import one_line
from taskbay.protocol.transport import (
    LONGEST_RETRY_AFTER,
    AgentError,
    Unanswered,
    UnknownTask,
    deadline,
)
from taskbay.tasks import leases
from taskbay.tasks.changes import Change, changing
from taskbay.tasks.commands import outbox
from taskbay.tasks.ingest import ingest, record_state, reopen_question
from taskbay.tasks.ledger import depositing
from taskbay.tasks.models import Action, Delivery, Source, Task
from taskbay.tasks.relay import polls, writer

# An answer must begin within this many timeouts. An agent that is thinking may send only pings.
FIRST_EVENT_TIMEOUTS = 3

_FORGOTTEN = "The agent no longer knows this task. It may have been restarted."
_STREAM_LOST = "The agent's answer broke off, and it cannot be asked for the rest."

# News takes the count of quiet polls back to a wait of about a second.
_POLLS_AFTER_NEWS = 4
_BATCH_CHARACTERS = 4 * 1024 * 1024


class LeaseLost(Exception):
    """Someone else has this work now. Nothing was written."""


async def follow(task: Task) -> None:
    """Read a leased task, and give the lease back with the time of the next reading."""
    error = None
    try:
        connector = connector_for(task.agent)
        if not connector.can_poll:
            await database.run(_stop_following, task)
            return
        batch = await _get(task, connector)
        if task.agent.last_error and not task.agent.fails_messages:
            await database.run(note_reachable, task.agent)
        joins = task.is_active and connector.can_subscribe
        if not joins and await polls.release_if_quiet(task, batch):
            return
        task = await database.run(record, task, batch, Source.POLL)
        if task.is_active and connector.can_subscribe:
            await _poll(task, connector, ending=await _subscribe(task, connector))
    except AgentError as failure:
        error = failure
    await database.run(release, task, error)


async def fail_unless_begun(task: Task) -> Task:
    """After an error in its stream. A server whose agent has crashed leaves the task submitted."""
    if task.state == State.SUBMITTED:
        with suppress(AgentError):
            task = await _poll(task, connector_for(task.agent))
    return await database.run(_fail, task) if task.state == State.SUBMITTED else task


async def batches(
    events: Events, first_turn: AbstractAsyncContextManager[None] | None = None
) -> AsyncGenerator[list[Received], None]:
    """Events that arrive while the last batch commits make up the next, so none waits for a timer.

    The first is taken and committed within `first_turn`, so it has all that came during that wait.
    An error is raised after the events that came before it.
    """
    waiting: list[Received] = []
    arrived, taken = asyncio.Event(), asyncio.Event()

    async def read() -> None:
        size = 0
        async with aclosing(depositing(_begun_in_time(events))) as timely:
            async for received in timely:
                size = len(received.original) + (size if waiting else 0)
                waiting.append(received)
                arrived.set()
                if len(waiting) >= MAX_BATCH or size > _BATCH_CHARACTERS:
                    taken.clear()
                    await taken.wait()

    reader = asyncio.create_task(read())
    reader.add_done_callback(lambda _: arrived.set())
    try:
        while waiting or not reader.done():
            if waiting:
                async with first_turn or nullcontext():
                    batch, first_turn = waiting.copy(), None
                    waiting.clear()
                    taken.set()
                    yield batch
            else:
                arrived.clear()
                await arrived.wait()
        reader.result()
    finally:
        reader.cancel()
        await asyncio.gather(reader, return_exceptions=True)


async def _begun_in_time(events: Events) -> Events:
    """Neither bytes nor events of an unknown kind put off the deadline for the first real one."""
    seconds = FIRST_EVENT_TIMEOUTS * settings.TASKBAY_AGENT_TIMEOUT_SECONDS
    began = asyncio.get_running_loop().time()
    async with aclosing(events):
        while True:
            async with deadline(seconds, since=began):
                received = await anext(events, None)
            if not received:
                return
            yield received
            if not isinstance(received.event, UnknownEvent):
                break
        async for received in events:
            yield received


async def _poll(task: Task, connector: Connector, ending: Sequence[Received] = ()) -> Task:
    """`ending` commits with the snapshot that corrects it: a task never stops with other text."""
    try:
        batch = await _get(task, connector)
    except AgentError:
        if ending:
            await database.run(record, task, ending, Source.SUBSCRIPTION)
        raise
    return await database.run(_record_poll, task, ending, batch)


async def _get(task: Task, connector: Connector) -> list[Received]:
    batch = [each async for each in depositing(_begun_in_time(connector.get(task.remote_id)))]
    if not any(_is_snapshot_of(task, received) for received in batch):
        raise Unanswered("The agent was asked for the task, and answered with something else.")
    return batch


async def _subscribe(task: Task, connector: Connector) -> list[Received]:
    """Record a subscription, but for a batch that pauses or ends the task, which is returned."""
    # Servers end subscriptions in many ways. The poll that follows settles it.
    with suppress(AgentError):
        async with aclosing(batches(connector.subscribe(task.remote_id))) as stream:
            async for batch in stream:
                if any(map(_stops, batch)):
                    return batch
                if not (task := await commit(task, batch, Source.SUBSCRIPTION)).is_active:
                    break
    return []


@transaction.atomic
def _record_poll(leased: Task, ending: Sequence[Received], batch: Sequence[Received]) -> Task:
    if ending:
        record(leased, ending, Source.SUBSCRIPTION)
    return record(leased, batch, Source.POLL)


async def commit(leased: Task, batch: Sequence[Received], source: Source) -> Task:
    """Store part of a stream under the task's lease, and return the task in its present state."""
    if leased.quiet_polls <= _POLLS_AFTER_NEWS and await writer.append(leased, batch, source):
        return leased
    return await database.run(record, leased, batch, source)


def record(leased: Task, batch: Sequence[Received], source: Source) -> Task:
    """Ingest under the task's lease, and return the task as it now is."""
    with changing(leased.conversation_id) as change:
        task = _lock(change, leased)
        leases.keep(task)
        _note_doubt(change, task)
        if not task.is_finished:  # Else it is why the task was stopped.
            _set_problem(change, task, "")
        if ingest(change, task, own_events(task, batch), source):
            _confirm_deliveries(change, task, batch)
            if task.quiet_polls > _POLLS_AFTER_NEWS:
                task.quiet_polls = _POLLS_AFTER_NEWS
                task.save(update_fields=["quiet_polls"])
        if task.forgotten:
            _remember(change, task)
    return task


def release(leased: Task, error: AgentError | None = None) -> None:
    with changing(leased.conversation_id) as change:
        schedule(change, _lock(change, leased), error)


def schedule(change: Change, task: Task, error: AgentError | None = None) -> None:
    """End a locked task's lease, and set when it is read next."""
    if isinstance(error, UnknownTask) and not task.is_finished:
        forget(change, task, _FORGOTTEN)
        return
    if task.is_finished or task.forgotten:
        task.due_at = None
    else:
        asked = min(error.retry_after, LONGEST_RETRY_AFTER) if error else 0
        now = timezone.now()
        usual = now if task.prompted else polls.next_at(task, now)
        task.due_at = max(usual, now + timedelta(seconds=asked))
        announce(outbox.RELAY_GROUP)
    task.lease, task.prompted = None, False
    task.quiet_polls += 1
    rows.update(task, ["lease", "due_at", "prompted", "quiet_polls"])
    if error and not (task.is_finished or task.forgotten):
        _set_problem(change, task, one_line(str(error), 1000))


def forget(change: Change, task: Task, problem: str) -> None:
    """Its agent no longer knows a locked task. It is read again only if something prompts that."""
    if not task.forgotten:
        change.moved(task, task.state)
    task.forgotten, task.replied, task.lease, task.due_at = True, False, None, None
    task.save(update_fields=["forgotten", "replied", "lease", "due_at"])
    _set_problem(change, task, problem)


def _fail(leased: Task) -> Task:
    with changing(leased.conversation_id) as change:
        record_state(change, task := _lock(change, leased), State.FAILED)
    return task


def _stop_following(leased: Task) -> None:
    """Its agent cannot be asked about a task, so one whose stream is lost has failed."""
    with changing(leased.conversation_id) as change:
        task = _lock(change, leased)
        if task.is_active:
            record_state(change, task, State.FAILED)
            _set_problem(change, task, f"{_STREAM_LOST} {task.problem}".strip())
        task.lease, task.due_at = None, None
        task.save(update_fields=["lease", "due_at"])


def own_events(task: Task, batch: Sequence[Received]) -> list[Received]:
    """Those of other tasks are kept in the ledger, and change nothing."""
    return [
        received
        if task.owns(received.event)
        else replace(received, event=UnknownEvent(value=write_event(received.event)))
        for received in batch
    ]


def _lock(change: Change, leased: Task) -> Task:
    task = change.lock_task(leased.pk)
    if task.lease != leased.lease:
        raise LeaseLost
    return task


def _set_problem(change: Change, task: Task, problem: str) -> None:
    if task.problem != problem:
        task.problem = problem
        task.save(update_fields=["problem"])
        change.happened = True


def _remember(change: Change, task: Task) -> None:
    """Its agent knows it after all, so any request for approval in its question stands again."""
    task.forgotten = False
    task.save(update_fields=["forgotten"])
    change.moved(task, task.state)
    if task.is_paused and task.question and task.question not in change.questions:
        change.questions.append(task.question)


def _confirm_deliveries(change: Change, task: Task, batch: Sequence[Received]) -> None:
    """An uncertain reply that turns up in the task's history did arrive."""
    snapshots = [received.event for received in batch if isinstance(received.event, Snapshot)]
    if seen := {message.message_id for snapshot in snapshots for message in snapshot.history}:
        for command in task.commands.filter(status=Delivery.UNCERTAIN):
            if str(command.pk) in seen:
                outbox.set_status(change, command, Delivery.SUCCEEDED)


def _note_doubt(change: Change, task: Task) -> None:
    """Once an answer may have arrived, the same words from the agent may be a new question."""
    if task.is_paused and not task.memory.get("may_be_answered"):
        doubtful = (Delivery.DISPATCHING, Delivery.UNCERTAIN)
        sends = task.commands.filter(action=Action.SEND, turn__gte=task.turn)
        if sends.filter(status__in=doubtful).exists():
            reopen_question(change, task)


def _is_snapshot_of(task: Task, received: Received) -> bool:
    return isinstance(received.event, Snapshot) and received.event.task_id == task.remote_id


def _stops(received: Received) -> bool:
    event = received.event
    return isinstance(event, StatusUpdate) and event.status.state in PAUSED | FINISHED
