"""An Agent Server's assistant behind the connector interface.

The server keeps everything. A run's stream only shows the work sooner: the thread says the rest.
"""

import uuid
from collections.abc import Iterator
from contextlib import aclosing, contextmanager, suppress
from typing import ClassVar

from taskbay.protocol import exactjson
from taskbay.protocol.connectors.base import Events, Outgoing, Target
from taskbay.protocol.connectors.http import segment
from taskbay.protocol.connectors.langgraph import assistants, messages, threads
from taskbay.protocol.connectors.langgraph.api import Api
from taskbay.protocol.connectors.translation import ONLY_AN_ANSWER, Writer, as_own, read_from
from taskbay.protocol.events import Artifact, Event, Snapshot, State, Status
from taskbay.protocol.exactjson import Json, JsonObject, Malformed
from taskbay.protocol.fields import Fields
from taskbay.protocol.parts import DataPart
from taskbay.protocol.transport import Credentials, Refused, Unanswered, UnknownTask, Unreachable

_RUNS_READ = 20


class LangGraphConnector:
    label: ClassVar = "LangGraph"
    can_detect: ClassVar = True
    can_overlap: ClassVar = False
    can_poll = can_subscribe = can_list = True
    needs_history = False

    def __init__(self, target: Target) -> None:
        base, self._assistant = assistants.split(target.url)
        self._api = Api(base, target.credentials, target.timeout)

    @staticmethod
    async def find_card(
        url: str, credentials: Credentials, *, at_origin: bool, choice: str = ""
    ) -> tuple[str, JsonObject]:
        return await assistants.find_card(url, credentials, choice)

    async def extended_card(self) -> JsonObject:
        raise Refused("A LangGraph server has no extended card.")

    async def send(self, outgoing: Outgoing, *, stream: bool) -> Events:
        message = outgoing.message
        thread_id = _thread_id(message.context_id or message.message_id)
        task_id = message.task_id or threads.task_id(thread_id, message.message_id)
        try:
            with _reading():
                request = await self._request_for(outgoing, thread_id)
        except Unanswered as error:
            raise Unreachable(str(error)) from None  # Only the thread was asked for.
        request |= {
            "assistant_id": self._assistant,
            "metadata": {threads.MESSAGE_KEY: message.message_id},
            "stream_mode": ["messages-tuple", "updates"],
            "stream_resumable": True,
        }
        with _reading():
            run = Fields(await self._api.post(f"{_path(thread_id)}/runs", request), "run")
            writer = Writer(task_id, thread_id)
            run_id = run.id("run_id", required=True)
        yield as_own(writer.step())
        async with aclosing(self._join(writer, run_id)) as events:
            async for received in events:
                yield received
        with suppress(Refused):  # The message has arrived, so what is left is for a later poll.
            yield as_own(await self._snapshot(task_id))

    async def get(self, task_id: str) -> Events:
        yield as_own(await self._snapshot(task_id))

    async def subscribe(self, task_id: str) -> Events:
        """The run is read again from its start, so each text begins anew."""
        thread_id = threads.thread_of(task_id)
        if run_id := await self._active_run(thread_id):
            async with aclosing(self._join(Writer(task_id, thread_id), run_id)) as events:
                async for received in events:
                    yield received

    async def list_waiting(self) -> Events:
        query = {
            "status": "interrupted",
            "metadata": {"assistant_id": self._assistant},
            "select": ["thread_id", "interrupts"],
        }
        for found in await self._api.search("/threads/search", query):
            with suppress(Malformed):
                thread = Fields(found, "thread")
                thread_id, question = thread.require("thread_id", str), threads.question_of(thread)
                task_id = threads.task_id(_thread_id(thread_id), question.message_id)
                status = Status(State.INPUT_REQUIRED, question)
                yield as_own(Snapshot(task_id=task_id, context_id=thread_id, status=status))

    async def cancel(self, task_id: str) -> Events:
        """An interrupted thread has no run to cancel. Its next input passes the interrupt by."""
        thread_id = threads.thread_of(task_id)
        with suppress(UnknownTask):
            if run_id := await self._active_run(thread_id):
                path = f"{_path(thread_id)}/runs/{segment(run_id)}/cancel?wait=false"
                await self._api.post(path, {})
        yield as_own(Writer(task_id, thread_id).status(State.CANCELED))

    async def _request_for(self, outgoing: Outgoing, thread_id: str) -> JsonObject:
        message = outgoing.message
        if not message.task_id:
            earlier = []
            with suppress(UnknownTask):
                if message.context_id:
                    thread = await self._thread(thread_id)
                    earlier = messages.messages_in(thread.value.get("values"))
            return {
                "input": messages.input_for(message, earlier),
                "if_not_exists": "create",
                "multitask_strategy": "enqueue",
            }
        thread = await self._thread(thread_id)
        # A node's interrupts all have one id, so that alone does not say which is being answered.
        asks = thread.text("status") == "interrupted" and threads.question_of(thread).message_id
        if asks != outgoing.question:
            raise Refused("The thread no longer waits for this. It was answered somewhere else.")
        if not threads.interrupts_of(thread):
            return {"input": None, "multitask_strategy": "reject"}
        match message.parts:
            case [DataPart(data={"resume": resume})]:
                return {"command": {"resume": resume}, "multitask_strategy": "reject"}
        raise Refused(ONLY_AN_ANSWER)

    async def _join(self, writer: Writer, run_id: str) -> Events:
        begun: set[str] = set()
        path = f"{_path(writer.context_id)}/runs/{segment(run_id)}/stream"
        async with aclosing(self._api.replay(path)) as frames:
            async for frame in frames:
                events: list[Event] = []
                with suppress(Malformed):
                    value = exactjson.loads(frame.data, from_agent=True)
                    if frame.event == "messages":
                        events += _tokens(writer, value, begun)
                    elif frame.event == "updates":
                        events += _updates(writer, value)
                # A token comes with a kilobyte of settings, and its whole message follows.
                is_token = frame.event == "messages"
                for received in map(as_own, events) if is_token else read_from(frame.data, events):
                    yield received

    async def _snapshot(self, task_id: str) -> Snapshot:
        """The runs come first: a thread that is read after its run has ended is complete."""
        thread_id = threads.thread_of(task_id)
        with _reading():
            runs = await self._runs(thread_id)
            return threads.snapshot_of(task_id, await self._thread(thread_id), runs)

    async def _active_run(self, thread_id: str) -> str:
        with _reading():
            run = threads.active_run(await self._runs(thread_id))
            return run.id("run_id") if run else ""

    async def _thread(self, thread_id: str) -> Fields:
        return Fields(await self._api.get(_path(thread_id)), "thread")

    async def _runs(self, thread_id: str) -> list[Fields]:
        runs = await self._api.get(f"{_path(thread_id)}/runs?limit={_RUNS_READ}")
        return list(Fields({"runs": runs}).children("runs"))


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except Malformed as problem:
        raise Unanswered(f"The answer is not an Agent Server's. {problem}") from None


def _path(thread_id: str) -> str:
    return f"/threads/{segment(thread_id)}"


def _thread_id(context_id: str) -> str:
    """The server takes only UUIDs, and a client of ours may have chosen any context."""
    with suppress(ValueError):
        if str(uuid.UUID(context_id)) == context_id:
            return context_id
    return str(uuid.uuid5(uuid.NAMESPACE_URL, ascii(context_id)))


def _tokens(writer: Writer, pair: Json, begun: set[str]) -> Iterator[Event]:
    chunk = Fields(pair[0] if isinstance(pair, list) and pair else None, "message")
    if messages.kind_of(chunk) != "ai":
        return
    key = chunk.id("id", required=True)
    if thought := messages.reasoning_in(chunk):
        yield writer.thought(key, thought)
    if said := messages.said_in(chunk):
        yield writer.artifact(key, *said, append=key in begun, ends=False)
        begun.add(key)


def _updates(writer: Writer, by_node: Json) -> Iterator[Event]:
    for change in Fields(by_node).value.values():
        for message in messages.last_turn(messages.messages_in(change)):
            for shown in messages.shown_of(message):
                if isinstance(shown, Artifact):
                    yield writer.artifact(shown.artifact_id, *shown.parts)
                else:
                    yield writer.step(*shown.parts, message_id=shown.message_id)
