"""LangGraph's interrupts: LangChain's tool approvals, and any question of a graph's own."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from taskbay.protocol import exactjson
from taskbay.protocol.approvals import Call, Request
from taskbay.protocol.cards import Card
from taskbay.protocol.exactjson import Json, JsonObject, Malformed
from taskbay.protocol.fields import Fields
from taskbay.protocol.parts import DataPart, Part
from taskbay.protocol.requests.base import (
    UNANSWERED,
    Reply,
    Result,
    as_text,
    object_of,
    objects_in,
    question_in,
    request_for,
)
from taskbay.protocol.serializer import present

LABEL = "LangChain"
EXACT_ARGS = True

_KEYS = {"id", "value", "response_schema"}
_ID = re.compile(r"[0-9a-f]{32}")
_DECISIONS = ("approve", "edit", "reject", "respond")
_DECISION_KEYS = {"type", "message", "edited_action", "editedAction"}
_STOCK_DESCRIPTION = "Tool execution requires approval"


@dataclass(frozen=True, slots=True)
class _Action:
    call: Call
    allowed: Sequence[str]
    description: str
    edit_key: str = "edited_action"

    @property
    def is_question(self) -> bool:
        """The person's words take the tool's place, and nothing lets it run."""
        return "respond" in self.allowed and {"approve", "edit"}.isdisjoint(self.allowed)

    @property
    def can_be_refused(self) -> bool:
        return "reject" in self.allowed or "respond" in self.allowed


def find(parts: Sequence[Part]) -> list[Part]:
    found = [part for part in parts if _is_interrupt(object_of(part))]
    interrupts = [object_of(part) for part in found]
    # Any agent may show an id and a value: beside its words, or as a figure.
    asks = len(found) == len(parts) and all(
        _ID.fullmatch(each["id"]) or isinstance(each["value"], str | dict) for each in interrupts
    )
    return found if asks or any(_asks_approval(each["value"]) for each in interrupts) else []


def read(parts: Sequence[Part], card: Card) -> Request:
    actions: list[_Action] = []
    questions = []
    for interrupt in _interrupts(parts):
        if _asks_approval(value := interrupt.value["value"]):
            actions += _actions(interrupt)
        else:
            schema = interrupt.value.get("response_schema")
            questions.append(question_in(interrupt.require("id", str), value, schema))
    questions += [question_in(each.call.id, each.call.args) for each in actions if each.is_question]
    tools = [each for each in actions if not each.is_question]
    request = request_for(
        [each.call for each in tools],
        questions,
        editable=[each.call.id for each in tools if "edit" in each.allowed],
        notes=[e.description for e in tools if not e.description.startswith(_STOCK_DESCRIPTION)],
    )
    return replace(request, reply_on_reject=all(each.can_be_refused for each in tools))


def write_reply(result: Result) -> Reply:
    """An interrupt that is left out is raised again."""
    resume, answers = {}, result.answers
    for interrupt in _interrupts(result.asked):
        key, value = interrupt.text("id"), interrupt.value["value"]
        if _asks_approval(value):
            decisions = [_decision(action, result) for action in _actions(interrupt)]
            resume[key] = decisions[0] if _is_one_call(value) else {"decisions": decisions}
        elif key in answers:
            resume[key] = _unwrapped(key, answers[key])
    # LangGraph takes an object for a map of interrupts only if it knows its keys for ids.
    is_keyed = len(result.asked) > 1 or all(map(_ID.fullmatch, resume))
    return Reply([DataPart({"resume": resume if is_keyed else next(iter(resume.values()))})])


def is_reply(part: Part) -> bool:
    """A decision at any depth of a `resume`, or the bare list of them that would go into one."""
    data = part.data if isinstance(part, DataPart) else None
    waiting = [(data, False)]
    while waiting:
        match waiting.pop():
            case dict() as value, resumes:
                if resumes and value.get("type") in _DECISIONS:
                    return True
                waiting += [(each, resumes or name == "resume") for name, each in value.items()]
            case list() as items, resumes:
                waiting += [(each, resumes) for each in items]
    return any(
        each.get("type") in _DECISIONS and each.keys() <= _DECISION_KEYS
        for each in objects_in(object_of(part).get("decisions"))
    )


def _is_interrupt(data: JsonObject) -> bool:
    return "value" in data and isinstance(data.get("id"), str) and data.keys() <= _KEYS


def _interrupts(parts: Sequence[Part]) -> Iterator[Fields]:
    return (Fields(object_of(part), "interrupt") for part in parts)


def _is_one_call(value: Json) -> bool:
    return isinstance(value, dict) and value.get("type") == "tool_approval" and "name" in value


def _asks_approval(value: Json) -> bool:
    is_batch = isinstance(value, dict) and ("action_requests" in value or "actionRequests" in value)
    return is_batch or _is_one_call(value)


def _actions(interrupt: Fields) -> list[_Action]:
    key, value = interrupt.require("id", str), interrupt.child("value")
    if _is_one_call(value.value):
        schema = exactjson.dumps(interrupt.value.get("response_schema"))
        return [_action(key, value, [each for each in _DECISIONS if f'"{each}"' in schema])]

    # LangChain for JavaScript spells its keys in camel case.
    is_camel = "actionRequests" in value

    def spelt(name: str) -> str:
        return re.sub("_(.)", lambda match: match[1].upper(), name) if is_camel else name

    allowed = {
        each.text(spelt("action_name")): each.strings(spelt("allowed_decisions"))
        for each in value.children(spelt("review_configs"))
    }
    actions = [
        _action(f"{key}:{index}", each, allowed.get(each.text("name"), ()))
        for index, each in enumerate(value.children(spelt("action_requests")))
    ]
    return [replace(each, edit_key=spelt("edited_action")) for each in actions]


def _action(call_id: str, request: Fields, allowed: Sequence[str]) -> _Action:
    args = request.mapping("args") or request.mapping("arguments")
    call = Call(call_id, request.require("name", str), args)
    return _Action(call, allowed or ("approve", "reject"), request.text("description"))


def _decision(action: _Action, result: Result) -> JsonObject:
    asked, call = action.call, result.running.get(action.call.id)
    if action.is_question:
        return {"type": "respond", "message": as_text(result.answers.get(asked.id, UNANSWERED))}
    if call:
        is_same = exactjson.canonical(call.args) == exactjson.canonical(asked.args)
        if is_same and "approve" in action.allowed:
            return {"type": "approve"}
        if "edit" in action.allowed:
            return {"type": "edit", action.edit_key: {"name": call.name, "args": call.args}}
    elif "reject" in action.allowed:
        return {"type": "reject"} | present(message=result.reason)
    elif "respond" in action.allowed:
        return {"type": "respond", "message": f"This was not approved. {result.reason}".strip()}
    raise Malformed(f"For {asked.name}, the agent takes only: {', '.join(action.allowed)}.")


def _unwrapped(key: str, answer: Json) -> Json:
    """A program may send its answer as LangGraph's own A2A endpoint takes it."""
    for wrapper in "resume", key:
        if isinstance(answer, dict) and answer.keys() == {wrapper}:
            answer = answer[wrapper]
    return answer
