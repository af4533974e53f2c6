"""An AG-UI endpoint behind the connector interface. A run can be read once, and never again."""

from contextlib import aclosing, suppress
from dataclasses import replace
from typing import ClassVar

import httpx

from taskbay.protocol import agui, exactjson, extensions, slices, transport
from taskbay.protocol.connectors.agui.content import action_in
from taskbay.protocol.connectors.agui.run import Run
from taskbay.protocol.connectors.agui.thread import Thread
from taskbay.protocol.connectors.base import Events, Outgoing, Target
from taskbay.protocol.connectors.http import PROBE_SECONDS, check_credentials, error_of
from taskbay.protocol.connectors.translation import Writer, as_own, read_from
from taskbay.protocol.events import Event, State
from taskbay.protocol.exactjson import MAX_BYTES, JsonObject, Malformed
from taskbay.protocol.fields import Fields
from taskbay.protocol.serializer import present
from taskbay.protocol.transport import EVENT_STREAM, AgentError, Credentials, Refused, Unanswered

_HEADERS = {"Accept": EVENT_STREAM, "Content-Type": "application/json"}
_NOT_AG_UI = "The agent's answer is not a stream of AG-UI events."
_KEEPS_NOTHING = "An AG-UI agent cannot be asked about its work."


class AguiConnector:
    label: ClassVar = "AG-UI"
    can_detect: ClassVar = False
    can_overlap: ClassVar = False
    can_poll = can_subscribe = can_list = False
    needs_history = True

    def __init__(self, target: Target) -> None:
        self._target = target

    @staticmethod
    async def find_card(
        url: str, credentials: Credentials, *, at_origin: bool, choice: str = ""
    ) -> tuple[str, JsonObject]:
        """Any POST might start a run, so this learns only that a server is there."""
        async with (
            transport.deadline(PROBE_SECONDS, url),
            transport.request(
                "GET", url, credentials=credentials, timeout=PROBE_SECONDS, headers={}
            ) as response,
        ):
            check_credentials(url, response)
            if response.status_code in (502, 503, 504):
                raise Refused(f"{url} answered HTTP {response.status_code}.")
        parsed = httpx.URL(url)
        capabilities = {"streaming": True, "extensions": [{"uri": extensions.A2UI[0]}]}
        name = parsed.netloc.decode() + parsed.path.rstrip("/")
        return url, {"name": name, "capabilities": capabilities}

    async def extended_card(self) -> JsonObject:
        raise Refused("An AG-UI agent has no extended card.")

    async def send(self, outgoing: Outgoing, *, stream: bool) -> Events:
        message = outgoing.message
        writer = Writer(
            message.task_id or message.message_id, message.context_id or message.message_id
        )
        thread = Thread(outgoing.history, writer.task_id, writer.context_id)
        resume = thread.take(message)
        body = {
            "threadId": thread.id,
            "runId": message.message_id,
            "messages": thread.for_run(resume),
            "state": thread.state,
            "tools": [agui.ASK_TOOL],
            "context": [],
            "forwardedProps": present(a2uiAction=action_in(message.parts)),
        } | present(resume=resume)
        run = Run(thread, writer, message.message_id)
        async with aclosing(self._read(run, body)) as events:
            try:
                async for received in events:
                    yield received
            except AgentError:
                if run.has_begun:  # The next run is told of all that this one said and did.
                    yield replace(as_own(writer.step()), transcript=thread.transcript())
                raise

    def get(self, task_id: str) -> Events:
        raise Refused(_KEEPS_NOTHING)

    subscribe = get

    def list_waiting(self) -> Events:
        raise Refused(_KEEPS_NOTHING)

    async def cancel(self, task_id: str) -> Events:
        """A run ends when its stream is closed, which the relay does."""
        yield as_own(Writer(task_id).status(State.CANCELED))

    async def _read(self, run: Run, body: JsonObject) -> Events:
        target = self._target
        async with transport.request(
            "POST",
            target.url,
            credentials=target.credentials,
            timeout=target.timeout,
            headers=_HEADERS,
            body=exactjson.dumps(body).encode(),
        ) as response:
            if not response.is_success:
                raise error_of(response, await transport.read_body(response, MAX_BYTES))
            async for frame in transport.read_frames(response):
                is_first, resumes = not run.has_begun, bool(run.thread.resumed)
                events = await slices.run(len(frame), _events_in, frame, run)
                *earlier, last = read_from(frame, events)
                for received in earlier:
                    yield received
                # Should Taskbay stop now, the next run must know that an approved tool has run.
                is_kept = is_first or run.has_ended or (resumes and not run.thread.resumed)
                yield replace(last, transcript=run.thread.transcript()) if is_kept else last
                if run.has_ended:
                    return
        raise Unanswered("The run's stream ended early." if run.has_begun else _NOT_AG_UI)


def _events_in(original: str, run: Run) -> list[Event]:
    """An event that breaks the format is kept, and changes nothing."""
    with suppress(Malformed):
        return run.read(Fields(exactjson.loads(original, from_agent=True)))
    if not run.has_begun:
        raise Unanswered(_NOT_AG_UI)
    return []
