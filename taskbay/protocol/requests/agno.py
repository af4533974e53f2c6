"""Agno's pauses: tool calls that an AG-UI run leaves unanswered, with no interrupt.

Only the text before such a call says what it waits for, and a model may have written that text. So
a call needs approval unless it is plainly a request for input, whose reply cannot make a tool run.
"""

from collections.abc import Iterator, Sequence

from taskbay.protocol import agui, exactjson
from taskbay.protocol.approvals import Call, Question, Request
from taskbay.protocol.cards import Card
from taskbay.protocol.exactjson import Json, JsonObject, Malformed
from taskbay.protocol.fields import Fields
from taskbay.protocol.parts import Part
from taskbay.protocol.requests.base import Reply, Result, object_of, request_for
from taskbay.protocol.serializer import present

LABEL = "Agno"
EXACT_ARGS = True

_NEEDS_CONFIRMATION = "I have tools to execute, but I need confirmation."
_NEEDS_INPUT = "I have tools to execute, but I need user input."
_NEEDS_RESULT = "I have tools to execute, but it needs external execution."
_HOW = "Give each value on a line of its own, as in `region: eu-west`."


def find(parts: Sequence[Part]) -> list[Part]:
    return [part for part in parts if part.declared_type == agui.OPEN_CALL]


def read(parts: Sequence[Part], card: Card) -> Request:
    return request_for(*waiting_in(parts))


def waiting_in(parts: Sequence[Part]) -> tuple[list[Call], list[Question]]:
    """The text tells only of the last call, so each of several may want values as well."""
    waiting = list(_calls(parts))
    if len(waiting) == 1 and waiting[0][1] == _NEEDS_INPUT:
        return [], [_request_for_input(waiting[0][0])]
    questions = [
        Question(call.id, f"Result of {call.name}")
        if said == _NEEDS_RESULT
        else Question(call.id, f"Input for {call.name}, if it needs any. {_HOW}")
        for call, said in waiting
        if len(waiting) > 1 or said != _NEEDS_CONFIRMATION
    ]
    return [call for call, _ in waiting], questions


def write_reply(result: Result) -> Reply:
    decided, running = {call.id for call in result.tools.calls}, result.running
    parts = []
    for call, said in _calls(result.asked):
        answer = result.answers.get(call.id)
        if call.id not in decided:
            content = _written({"values": _values(answer)})
        elif call.id not in running:
            content = _written({"accepted": False} | present(note=result.reason))
        elif answer is None:
            content = _written({"accepted": True})
        elif said == _NEEDS_RESULT:
            content = answer if isinstance(answer, str) else _written(answer)
        else:
            content = _written({"accepted": True, "values": _values(answer)})
        parts.append(agui.tool_result(call.id, content))
    return Reply(parts)


def is_reply(part: Part) -> bool:
    """Only a tool message can carry a decision, and only our connector writes those."""
    return part.declared_type == agui.TOOL_RESULT


def _calls(parts: Sequence[Part]) -> Iterator[tuple[Call, str]]:
    for each in (Fields(object_of(part)) for part in find(parts)):
        tool = each.child("toolCall", required=True)
        call = Call(tool.require("id", str), tool.require("name", str), tool.mapping("args"))
        yield call, each.text("said").strip()


def _request_for_input(call: Call) -> Question:
    """Agno does not send the names of the values that it wants, unless the model left them null."""
    given = {name: value for name, value in call.args.items() if value is not None}
    if not (wanted := [name for name in call.args if name not in given]):
        return Question(call.id, f"`{call.name}` needs input. {_HOW}", data=given or None)
    schema = {"properties": {name: {"type": "string"} for name in wanted}, "required": wanted}
    return Question(call.id, f"`{call.name}` needs input.", schema, given or None)


def _values(answer: Json) -> JsonObject:
    if isinstance(answer, str) and answer.lstrip().startswith("{"):
        answer = exactjson.loads(answer)
    if isinstance(answer, dict):
        is_wrapped = answer.keys() == {"values"} and isinstance(answer["values"], dict)
        return dict(answer["values"]) if is_wrapped else answer
    lines = [line.partition(":") for line in str(answer or "").splitlines() if line.strip()]
    if not all(name.strip().isidentifier() and colon for name, colon, _ in lines):
        raise Malformed(f"The agent takes only values that have names. {_HOW}".replace("`", '"'))
    return {name.strip(): value.strip() for name, _, value in lines}


def _written(content: Json) -> str:
    """Agno reads only what follows a `</think>`, so a person's words must not seem to hold one."""
    return exactjson.dumps(content).replace("<", "\\u003c")
