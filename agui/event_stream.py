"""A run as Server-Sent Events."""

import logging
import time
from collections.abc import AsyncIterator, Iterable, Iterator

from ag_ui.core import BaseEvent, CustomEvent, MessagesSnapshotEvent
from ag_ui.encoder import EventEncoder
from django.conf import settings
from django.http import HttpRequest

from agui.inputs import RunInput
from agui.translation import Reading, Translation
from taskbay.db.reads import snapshot
from taskbay.protocol import exactjson
from taskbay.tasks.models import Command
from taskbay.web.auth import current_user
from taskbay.web.lookout import Caller
from taskbay.web.streams import EVENTS_A_READ, Interest, Stretch, follow

logger = logging.getLogger(__name__)

# The official client gives up on an event of 10 MiB.
LONGEST_EVENT = 8 * 2**20


_TIMED_OUT = "The task is still going on. Repeat this runId to follow it further."
_DISMISSED = "Your token, session or grant has ended. The task goes on."
_BROKEN = "Taskbay could not read this run. Repeat its runId to try again."


class ExactEncoder(EventEncoder):
    """Pydantic would turn a long decimal into a string, and fail on half a surrogate pair."""

    def encode(self, event: BaseEvent) -> str:
        payload = event.model_dump(by_alias=True, exclude={"value", "messages"})
        if isinstance(event, CustomEvent):
            payload["value"] = event.value
        elif isinstance(event, MessagesSnapshotEvent):
            payload["messages"] = event.messages
        data = exactjson.dumps(payload)
        if len(data) > LONGEST_EVENT and isinstance(event, MessagesSnapshotEvent):
            return ""  # The client has them all, and a part of them would make it drop the rest.
        if len(data) > LONGEST_EVENT and isinstance(event, CustomEvent):
            omitted = {"error": "This is too large for one event. Read it from the REST API."}
            data = exactjson.dumps(payload | {"value": omitted})
        return f"data: {data}\n\n"


encoder = ExactEncoder()


def frames(request: HttpRequest, run: RunInput, command: Command) -> AsyncIterator[str]:
    follower = _Follower(request, run, command)
    assert command.user_id  # A run's id finds only its caller's own command.
    interest = Interest(Caller.of(request, command.user_id), command.conversation_id)
    opening = _encode(follower.translation.start())
    return follow(interest, follower.look, opening=opening, deadline=follower.deadline)


class _Follower:
    """A run's place in the ledger."""

    def __init__(self, request: HttpRequest, run: RunInput, command: Command) -> None:
        self.translation = Translation(run, command)
        self.deadline = time.monotonic() + settings.TASKBAY_AGUI_RUN_SECONDS
        self._behind = False
        self._request = request
        self._command_id = command.pk
        self._after = 0

    def look(self) -> Stretch:
        found = _encode(self._events(is_last=time.monotonic() >= self.deadline))
        return Stretch(found, more=self._behind, ended=self.translation.ended)

    def _events(self, *, is_last: bool) -> Iterator[BaseEvent]:
        translation = self.translation
        try:
            if reading := self._read():
                self._behind = reading.more
                yield from translation.follow(reading)
            else:
                yield from translation.abort("access_ended", _DISMISSED)
        except Exception:
            logger.exception("The run of command %s could not be read", self._command_id)
            yield from translation.abort("unavailable", _BROKEN)
        # A replay that is still catching up goes on, or a long task could never be read.
        if is_last and not (translation.ended or self._behind):
            yield from translation.abort("run_timeout", _TIMED_OUT)

    def _read(self) -> Reading | None:
        user = current_user(self._request)
        if not user:
            return None
        with snapshot():
            commands = Command.objects.readable_by(user).filter(pk=self._command_id)
            command = (
                commands.select_related("agent", "task").defer("parts", "task__memory").first()
            )
            if not command:
                return None
            if not command.effective_version:
                return Reading(command)
            if not (task := command.task):
                answer = command.conversation.events.filter(version=command.effective_version)
                return Reading(command, list(answer.order_by("pk")))
            events, more = task.events.read_after(self._after, EVENTS_A_READ)
            approvals = task.approvals.select_related("question", "command").order_by("created_at")
            approvals = approvals.defer(
                "asked", "question__parts", "question__excerpt", "command__parts"
            )
            self._after = events[-1].number if events else self._after
            return Reading(
                command,
                events,
                more=more,
                approvals={approval.question.turn: approval for approval in approvals},
            )


def _encode(events: Iterable[BaseEvent]) -> str:
    return "".join(map(encoder.encode, events))
