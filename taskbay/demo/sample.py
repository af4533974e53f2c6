"""What a sample agent declares, and a short way to write its executor."""

import asyncio
import re
import uuid
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field

from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.events import EventQueue
from a2a.server.tasks import TaskUpdater
from a2a.types import Message, Part, Task, TaskState, TaskStatus
from google.protobuf.json_format import ParseDict

from taskbay.protocol.exactjson import Json, JsonObject

STEP_SECONDS = 0.4
WORD_SECONDS = 0.03


@dataclass(frozen=True, slots=True, kw_only=True)
class Sample:
    # A2A 1.0 JSON. The host adds the interface and the fields that every sample shares.
    card: JsonObject
    executor: AgentExecutor
    # Each starts a conversation, the first time that the demo runs.
    openings: tuple[str, ...] = ()
    # Rules that approve its calls without a person: each one's name and condition.
    allowed: Mapping[str, str] = field(default_factory=dict)


def part(**fields: Json) -> Part:
    """A part from its JSON fields, such as `text`, `data`, `mediaType` and `metadata`."""
    return ParseDict(fields, Part())


class Turn(TaskUpdater):
    """One message to an agent, and its ways to answer."""

    def __init__(self, request: RequestContext, queue: EventQueue) -> None:
        super().__init__(queue, request.task_id or "", request.context_id or "")
        self.request = request
        self.text = request.get_user_input()

    def say(self, text: str, *more: Part) -> Message:
        return self.new_agent_message([Part(text=text), *more])

    async def step(self, shown: Part) -> None:
        await self.start_work(self.new_agent_message([shown]))
        await asyncio.sleep(STEP_SECONDS)

    async def progress(self, text: str) -> None:
        await self.step(Part(text=text))

    async def think(self, text: str) -> None:
        await self.step(part(text=text, metadata={"adk_thought": True}))

    async def use_tool(self, name: str, args: JsonObject, response: JsonObject) -> None:
        call = {"id": str(uuid.uuid4()), "name": name}
        for kind, data in ("call", {"args": args}), ("response", {"response": response}):
            await self.step(part(data=call | data, metadata={"adk_type": f"function_{kind}"}))

    async def stream(self, markdown: str) -> None:
        """Send an answer a word at a time, as a model would."""
        artifact_id, words = str(uuid.uuid4()), re.findall(r"\s*\S+\s*", markdown)
        for number, word in enumerate(words, 1):
            await self.add_artifact(
                [Part(text=word, media_type="text/markdown")],
                artifact_id=artifact_id,
                append=number > 1,
                last_chunk=number == len(words),
            )
            await asyncio.sleep(WORD_SECONDS)


class Script(AgentExecutor):
    """Opens a task if the message has none, and hands the turn to a coroutine."""

    def __init__(self, respond: Callable[[Turn], Awaitable[None]]) -> None:
        self._respond = respond

    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        turn = Turn(context, event_queue)
        if context.message and not context.current_task:
            status = TaskStatus(state=TaskState.TASK_STATE_SUBMITTED)
            await event_queue.enqueue_event(
                Task(
                    id=turn.task_id,
                    context_id=turn.context_id,
                    status=status,
                    history=[context.message],
                )
            )
        await self._respond(turn)

    async def cancel(self, context: RequestContext, event_queue: EventQueue) -> None:
        await Turn(context, event_queue).cancel()
