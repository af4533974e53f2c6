"""AG-UI's interrupts, and calls to the tool that we offer for asking a person."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from taskbay.protocol import agui, exactjson
from taskbay.protocol.approvals import LONGEST_SECONDS, Call, Question, Request
from taskbay.protocol.cards import Card
from taskbay.protocol.exactjson import Json, JsonObject
from taskbay.protocol.fields import Fields
from taskbay.protocol.parts import DataPart, Part
from taskbay.protocol.requests import agno
from taskbay.protocol.requests.base import (
    UNANSWERED,
    UNNAMED_TOOL,
    Reply,
    Result,
    as_text,
    object_of,
    objects_in,
    question_in,
    request_for,
)
from taskbay.protocol.serializer import present

LABEL = "AG-UI"
EXACT_ARGS = True

# A refusal on expiry must arrive while the agent still takes one.
_MARGIN_SECONDS = 10


@dataclass(frozen=True, slots=True)
class _Interrupt:
    fields: Fields
    tool: Fields

    @property
    def id(self) -> str:
        return self.fields.require("id", str)

    @property
    def message(self) -> str:
        return as_text(self.fields.value.get("message") or "")

    @property
    def schema(self) -> JsonObject:
        schema = self.fields.value.get("responseSchema")
        return schema if isinstance(schema, dict) else {}

    @property
    def takes(self) -> JsonObject:
        properties = self.schema.get("properties")
        return properties if isinstance(properties, dict) else {}

    @property
    def call(self) -> Call | None:
        """Whatever lets a call go on needs approval, unless it plainly asks only for input."""
        reason = self.fields.text("reason")
        is_gate = reason != "input_required" or "approved" in self.takes
        if reason == "tool_call" or ("toolCallId" in self.fields and is_gate):
            return Call(self.id, self.tool.text("name") or UNNAMED_TOOL, self.tool.mapping("args"))
        return None

    @property
    def is_standard(self) -> bool:
        """Whether its call is answered with `approved`, as the specification has it."""
        return "approved" in self.takes or not self.schema

    @property
    def question(self) -> Question | None:
        """A call with a schema of its own is approved by filling that in."""
        message = self.message
        if self.call:
            is_plain = self.is_standard or self.schema.get("type") == "boolean"
            return None if is_plain else Question(self.id, message, self.schema)
        if self.schema:
            return Question(self.id, message, self.schema)
        if self.fields.text("reason") == "confirmation":
            return Question(self.id, message, {"type": "boolean"})
        return Question(self.id, message, data=self.fields.mapping("metadata") or None)


def find(parts: Sequence[Part]) -> list[Part]:
    waiting = [part for part in parts if part.declared_type in (agui.INTERRUPT, agui.OPEN_CALL)]
    is_own = (part.declared_type == agui.INTERRUPT or _asks(part) for part in waiting)
    return waiting if any(is_own) else []


def read(parts: Sequence[Part], card: Card) -> Request:
    interrupts = list(_interrupts(parts))
    calls, questions = agno.waiting_in([part for part in parts if not _asks(part)])
    request = request_for(
        [*(call for each in interrupts if (call := each.call)), *calls],
        [*(q for each in interrupts if (q := each.question)), *questions, *_asked(parts)],
        editable=[each.id for each in interrupts if each.call and "editedArgs" in each.takes],
        notes=[each.message for each in interrupts if _says_more(each)],
    )
    left = [seconds for each in interrupts if (seconds := _seconds_left(each.fields)) is not None]
    return replace(request, seconds=min(*left, LONGEST_SECONDS)) if left else request


def write_reply(result: Result) -> Reply:
    parts: list[Part] = []
    for each in _interrupts(result.asked):
        payload = _payload(each, result)
        entry = {"interruptId": each.id, "status": "cancelled" if payload is None else "resolved"}
        answer = {} if payload is None else {"payload": payload}
        parts.append(DataPart(entry | answer, media_type=agui.RESUME))
    parts += [
        agui.tool_result(each.id, as_text(result.answers.get(each.id, UNANSWERED)))
        for each in _asked(result.asked)
    ]
    others = replace(result, asked=[part for part in result.asked if not _asks(part)])
    return Reply([*parts, *agno.write_reply(others).parts])


def is_reply(part: Part) -> bool:
    found = objects_in(part.data) if isinstance(part, DataPart) else ()
    resumes = any("interruptId" in each and each.get("status") == "resolved" for each in found)
    return resumes or part.declared_type in (agui.RESUME, agui.TOOL_RESULT)


def _interrupts(parts: Sequence[Part]) -> Iterator[_Interrupt]:
    for each in map(Fields, agui.data_of(parts, agui.INTERRUPT)):
        yield _Interrupt(each.child("interrupt", required=True), each.child("toolCall"))


def _asks(part: Part) -> bool:
    tool = object_of(part).get("toolCall") if part.declared_type == agui.OPEN_CALL else None
    return isinstance(tool, dict) and tool.get("name") == agui.ASK_TOOL["name"]


def _asked(parts: Sequence[Part]) -> list[Question]:
    tools = (Fields(object_of(part)).child("toolCall") for part in parts if _asks(part))
    return [question_in(tool.require("id", str), tool.mapping("args")) for tool in tools]


def _says_more(interrupt: _Interrupt) -> bool:
    """Whether an approval's message does more than spell out the call."""
    call = interrupt.call
    return bool(call and f"{call.name}(" not in interrupt.message)


def _payload(interrupt: _Interrupt, result: Result) -> Json:
    """None abandons the interrupt."""
    asked, call = interrupt.call, result.running.get(interrupt.id)
    if not asked:
        return result.answers.get(interrupt.id)
    if interrupt.question:
        return result.answers.get(interrupt.id, {}) if call else None
    if not interrupt.is_standard:
        return bool(call)
    if not call:
        is_closed = interrupt.schema.get("additionalProperties") is False
        takes_reason = "reason" in interrupt.takes or not is_closed
        return {"approved": False} | present(reason=takes_reason and result.reason)
    is_same = exactjson.canonical(call.args) == exactjson.canonical(asked.args)
    return {"approved": True} | ({} if is_same else {"editedArgs": call.args})


def _seconds_left(interrupt: Fields) -> int | None:
    with suppress(ValueError, OverflowError):
        end = datetime.fromisoformat(interrupt.text("expiresAt"))
        left = end.replace(tzinfo=end.tzinfo or UTC) - datetime.now(UTC)
        return max(int(left.total_seconds()) - _MARGIN_SECONDS, 0)
    return None
