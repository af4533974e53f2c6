"""Committed state in, a run's events out, with no input or output.

The events depend on the ledger alone, not on when or in what portions it is read. That is what
makes a replay the same run.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from ag_ui.core import (
    PROTOCOL_VERSION,
    BaseEvent,
    MessagesSnapshotEvent,
    RunErrorEvent,
    RunFinishedCancelledOutcome,
    RunFinishedEvent,
    RunFinishedInterruptOutcome,
    RunFinishedOutcome,
    RunFinishedSuccessOutcome,
    RunStartedEvent,
    StateSnapshotEvent,
)

from agui.content import Content
from agui.history import History
from agui.inputs import RunInput
from agui.interrupts import interrupt_for
from agui.text_events import Speech
from taskbay.approvals.models import Approval
from taskbay.protocol import events
from taskbay.protocol.events import State
from taskbay.protocol.exactjson import MAX_BYTES
from taskbay.protocol.parts import text_of
from taskbay.protocol.text import one_line
from taskbay.tasks.models import Action, Command, Entry, Event, Source, Task

MOST_HELD = MAX_BYTES

_TOO_LARGE = "The task contains too much for a run. It goes on, and the REST API can read it."
_FAILURES = {
    State.FAILED.value: ("task_failed", "The task failed."),
    State.REJECTED.value: ("task_rejected", "The agent rejected the task."),
}


@dataclass(frozen=True, slots=True)
class Reading:
    """One moment of the database. `command` comes with its agent and its task."""

    command: Command
    # Those that follow the last reading's: all of the task's, or else the direct answer.
    events: Sequence[Event] = ()
    more: bool = False
    # By the turn that each paused, and with their commands.
    approvals: Mapping[int, Approval] = field(default_factory=dict)


class Translation:
    """Gives RUN_STARTED first and exactly one terminal event last. Then it has `ended`."""

    def __init__(self, run: RunInput, command: Command) -> None:
        self.ended = False
        self._run = run
        self._reading = Reading(command)
        self._speech = Speech(str(command.pk), run.heard)
        self._history: History | None = None
        self._answered: Entry | None = None
        self._snapshot: Mapping[str, str | None] = {}

    def start(self) -> Iterator[BaseEvent]:
        run = self._run
        yield RunStartedEvent(
            thread_id=run.thread_id, run_id=run.run_id, protocol_version=PROTOCOL_VERSION
        )

    def follow(self, reading: Reading) -> Iterator[BaseEvent]:
        self._reading, command = reading, reading.command
        if command.is_undelivered:
            yield from self.abort(f"command_{command.status}", command.error)
        elif command.effective_version:
            if not self._history:
                self._history = History(command.agent, command.task)
                self._content = Content(self._history, self._speech)
            yield from self._fold(self._history, command.effective_version)

    def abort(self, code: str, message: str) -> Iterator[BaseEvent]:
        """End the run before its task has paused or finished."""
        yield from self._speech.break_off()
        if not self._snapshot:
            task = self._reading.command.task
            yield from self._state(task.state if task else None)
        self.ended = True
        yield RunErrorEvent(code=code, message=message)

    def _fold(self, history: History, begins_at: int) -> Iterator[BaseEvent]:
        task, stored = history.task, self._reading.command.task
        for row in self._reading.events:
            if row.version > begins_at and self._rests(task, before=row.version):
                yield from self._end(history)
                return
            event = row.read()
            if stored and not stored.owns(event):
                continue
            edits = history.advance(event, own=row.source == Source.TASKBAY)
            if history.weight > MOST_HELD:
                yield from self.abort("too_large", _TOO_LARGE)
                return
            if row.version < begins_at:
                self._answered = task.question if task else None
                continue
            if task and task.is_active:
                yield from self._state(task.state)
            asks = task and task.is_paused and task.question is not self._answered
            is_last = bool((asks and not self._ruling(task)) or (task and task.is_finished))
            yield from self._content.tell(event, edits, is_last=is_last)
            if is_last:
                yield from self._end(history, events.status_of(event))
                return
        if self._reading.more:
            return
        if (ruling := self._ruling(task)) and ruling.is_undelivered:
            yield from self.abort(f"command_{ruling.status}", ruling.error)
        elif self._rests(task):
            yield from self._end(history)

    def _rests(self, task: Task | None, before: float = math.inf) -> bool:
        """Whether nothing follows the agent's first answer, as when that was a mere message."""
        if not task or task.is_finished:
            return True
        command = self._ruling(task) or self._reading.command
        is_answered = 0 < (command.effective_version or 0) < before
        return task.is_paused and command.action == Action.SEND and is_answered

    def _ruling(self, task: Task | None) -> Command | None:
        """The rules' answer to the task's pause. Nobody need act on that, so the run goes on."""
        approval = self._reading.approvals.get(task.turn) if task and task.is_paused else None
        return approval.command if approval and approval.by_rule else None

    def _end(self, history: History, status: events.Status | None = None) -> Iterator[BaseEvent]:
        task = history.task
        yield from self._content.finish()
        if task and task.is_paused:
            yield from self._messages()
        yield from self._state(task.state if task else None)
        self.ended = True
        if task and task.state in _FAILURES:
            code, fallback = _FAILURES[task.state]
            said = text_of(status.message.parts, " ") if status and status.message else ""
            yield RunErrorEvent(code=code, message=one_line(said, 2000) or fallback)
            return
        outcome: RunFinishedOutcome = RunFinishedSuccessOutcome()
        if task and task.is_paused:
            interrupt = interrupt_for(task, self._reading.approvals.get(task.turn))
            outcome = RunFinishedInterruptOutcome(interrupts=[interrupt])
        elif task and task.state == State.CANCELED:
            outcome = RunFinishedCancelledOutcome()
        run = self._run
        yield RunFinishedEvent(thread_id=run.thread_id, run_id=run.run_id, outcome=outcome)

    def _messages(self) -> Iterator[BaseEvent]:
        """AG-UI wants the conversation restated before an interrupt."""
        if (said := self._speech.restated()) is not None:
            by_id = {str(each["id"]): each for each in (*self._run.messages, *said)}
            yield MessagesSnapshotEvent(messages=[]).model_copy(
                update={"messages": [*by_id.values()]}
            )

    def _state(self, state: str | None) -> Iterator[BaseEvent]:
        if self._snapshot and self._snapshot["state"] == state:
            return
        task = self._reading.command.task
        self._snapshot = {
            "taskId": str(task.pk) if task else None,
            "remoteId": task.remote_id if task else None,
            "contextId": (task and task.context_id) or self._run.thread_id,
            "state": state,
        }
        yield StateSnapshotEvent(snapshot=self._snapshot)
