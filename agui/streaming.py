"""A run as Server-Sent Events. It reads when it is woken, and holds no connection in between."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Iterable, Iterator

from ag_ui.core import BaseEvent, CustomEvent
from ag_ui.encoder import EventEncoder
from django.conf import settings
from django.http import HttpRequest

from agui.inputs import RunInput
from agui.translation import Reading, Translation
from taskbay import live
from taskbay.db.reads import snapshot
from taskbay.db.threads import viewers
from taskbay.protocol import exactjson
from taskbay.tasks.changes import group_of
from taskbay.tasks.models import Command
from taskbay.web.auth import current_user
from taskbay.web.waiting import RECHECK_SECONDS, release_request

logger = logging.getLogger(__name__)

# The official client gives up on an event of 10 MiB.
LONGEST_EVENT = 8 * 2**20

_EVENTS_A_READ = 200
_COALESCE_SECONDS = 0.05
_KEEP_ALIVE = ": keep-alive\n\n"

_TIMED_OUT = "The task is still going on. Repeat this runId to follow it further."
_DISMISSED = "Your token, session or grant has ended. The task goes on."
_BROKEN = "Taskbay could not read this run. Repeat its runId to try again."


class ExactEncoder(EventEncoder):
    """Pydantic would turn a long decimal into a string, and fail on half a surrogate pair."""

    def encode(self, event: BaseEvent) -> str:
        payload = event.model_dump(by_alias=True, exclude={"value"})
        if isinstance(event, CustomEvent):
            payload["value"] = event.value
        data = exactjson.dumps(payload)
        if len(data) > LONGEST_EVENT and isinstance(event, CustomEvent):
            omitted = {"error": "This is too large for one event. Read it from the REST API."}
            data = exactjson.dumps(payload | {"value": omitted})
        return f"data: {data}\n\n"


encoder = ExactEncoder()


async def frames(request: HttpRequest, run: RunInput, command: Command) -> AsyncIterator[str]:
    await release_request()
    deadline = time.monotonic() + settings.TASKBAY_AGUI_RUN_SECONDS
    follower = _Follower(request, run, command)
    yield _encode(follower.translation.start())
    spoke_at = time.monotonic()
    async with live.listen(group_of(command.conversation_id)) as wakeups:
        while True:
            found = await viewers.run(follower.look, is_last=time.monotonic() >= deadline)
            if found or time.monotonic() - spoke_at >= RECHECK_SECONDS:
                yield found or _KEEP_ALIVE
                spoke_at = time.monotonic()
            if follower.translation.ended:
                return
            if not follower.behind:
                await asyncio.sleep(_COALESCE_SECONDS)
                await wakeups.next(min(spoke_at + RECHECK_SECONDS, deadline) - time.monotonic())


class _Follower:
    """A run's place in the ledger."""

    def __init__(self, request: HttpRequest, run: RunInput, command: Command) -> None:
        self.translation = Translation(run, command)
        self.behind = False
        self._request = request
        self._command_id = command.pk
        self._after = 0

    def look(self, *, is_last: bool) -> str:
        return _encode(self._events(is_last=is_last))

    def _events(self, *, is_last: bool) -> Iterator[BaseEvent]:
        translation = self.translation
        try:
            if reading := self._read():
                self.behind = reading.more
                yield from translation.follow(reading)
            else:
                yield from translation.abort("access_ended", _DISMISSED)
        except Exception:
            logger.exception("The run of command %s could not be read", self._command_id)
            yield from translation.abort("unavailable", _BROKEN)
        # A replay that is still catching up goes on, or a long task could never be read.
        if is_last and not (translation.ended or self.behind):
            yield from translation.abort("run_timeout", _TIMED_OUT)

    def _read(self) -> Reading | None:
        user = current_user(self._request)
        if not user:
            return None
        with snapshot():
            commands = Command.objects.readable_by(user).filter(pk=self._command_id)
            command = commands.select_related("agent", "task").defer("parts").first()
            if not command:
                return None
            if not command.effective_version:
                return Reading(command)
            if not (task := command.task):
                answer = command.conversation.events.filter(version=command.effective_version)
                return Reading(command, list(answer.order_by("pk")))
            unread = task.events.filter(number__gt=self._after).order_by("number")
            events = list(unread[:_EVENTS_A_READ])
            approvals = task.approvals.select_related("question").order_by("created_at")
            self._after = events[-1].number if events else self._after
            return Reading(
                command,
                events,
                more=len(events) == _EVENTS_A_READ,
                approvals={approval.question.turn: approval for approval in approvals},
            )


def _encode(events: Iterable[BaseEvent]) -> str:
    return "".join(map(encoder.encode, events))
