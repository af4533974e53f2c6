"""kagent's approvals and its `ask_user` tool: in ADK's envelope, or by its own A2A extension."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from taskbay.protocol import adk
from taskbay.protocol.approvals import Call, Question, Request
from taskbay.protocol.cards import Card
from taskbay.protocol.exactjson import Json, JsonObject, Malformed
from taskbay.protocol.extensions import KAGENT_HITL, KAGENT_HITL_TYPE
from taskbay.protocol.fields import Fields
from taskbay.protocol.parts import DataPart, Part, TextPart
from taskbay.protocol.requests.base import (
    UNANSWERED,
    Reply,
    Result,
    as_text,
    object_of,
    objects_in,
    request_for,
)
from taskbay.protocol.serializer import present

LABEL = "kagent"
EXACT_ARGS = True

_ASK_USER = "ask_user"
_STOCK_HINT = "requires approval before execution."
_CONSENTS = ("approve", "batch")
_RESPONSES = ("tool_approval_response", "ask_user_response")


@dataclass(slots=True)
class _Pause:
    calls: list[Call] = field(default_factory=list)
    # By the id of the call to `ask_user` that they came in.
    questions: dict[str, list[Question]] = field(default_factory=dict)
    hints: list[str] = field(default_factory=list)


def find(parts: Sequence[Part]) -> list[Part]:
    confirmations = [p for p in parts if adk.is_confirmation(p) and "adk_type" not in p.metadata]
    return [part for part in parts if part.declared_type == KAGENT_HITL_TYPE][:1] or confirmations


def read(parts: Sequence[Part], card: Card) -> Request:
    pause = _pause(parts)
    return request_for(
        pause.calls,
        [question for asked in pause.questions.values() for question in asked],
        notes=[hint for hint in pause.hints if not hint.endswith(_STOCK_HINT)],
    )


def write_reply(result: Result) -> Reply:
    pause = _pause(result.asked)
    return (_extension_reply if _by_extension(result.asked) else _envelope_reply)(pause, result)


def is_reply(part: Part) -> bool:
    found = objects_in([part.data if isinstance(part, DataPart) else None, part.metadata])
    return any(
        each.get("type") in _RESPONSES or each.get("decision_type") in (*_CONSENTS, "reject")
        for each in found
    )


def consents_to_latest(part: Part) -> bool:
    """kagent applies such a reply to what its context asked last, in whichever task."""
    return object_of(part).get("decision_type") in _CONSENTS


def _by_extension(parts: Sequence[Part]) -> bool:
    return parts[0].declared_type == KAGENT_HITL_TYPE


def _pause(parts: Sequence[Part]) -> _Pause:
    pause = _Pause()
    if _by_extension(parts):
        _read_extension(pause, Fields(object_of(parts[0]), "request"))
        return pause
    for outer in {call.id: call for call in map(adk.read_call, parts)}.values():
        args = Fields(outer.args, "call.args")
        confirmation = args.child("toolConfirmation")
        # A sub-agent's own calls are what waits, and what the reply names.
        for each in list(confirmation.child("payload").children("hitl_parts")) or [args]:
            tool = each.child("originalFunctionCall", required=True)
            key, name = tool.require("id", str), tool.require("name", str)
            if name == _ASK_USER:
                pause.questions[key] = list(_questions(key, tool.child("args")))
            else:
                pause.calls.append(Call(key, name, tool.mapping("args")))
                pause.hints.append(confirmation.text("hint"))
    return pause


def _read_extension(pause: _Pause, request: Fields) -> None:
    nested = list(request.child("nested").children("tools"))
    match request.text("type"):
        case "tool_approval_request":
            pause.hints.append(request.text("hint"))
            pause.calls = [
                Call(each.require("id", str), each.require("name", str), each.mapping("args"))
                for each in nested or request.children("tools")
            ]
        case "ask_user_request":
            key = (nested[0] if nested else request).require("id", str)
            pause.questions[key] = list(_questions(key, request))
        case _:
            raise Malformed("request.type is not known.")


def _questions(key: str, holder: Fields) -> Iterator[Question]:
    for index, each in enumerate(holder.children("questions")):
        choices = list(each.strings("choices"))
        schema: JsonObject = {"type": "string", "choices": choices} if choices else {}
        if choices and each.value.get("multiple") is True:
            schema = {"type": "array", "items": schema}
        yield Question(f"{key}:{index}", each.text("question"), schema)


def _answers(pause: _Pause, result: Result) -> list[JsonObject]:
    def texts(answer: Json) -> list[str]:
        return [as_text(each) for each in (answer if isinstance(answer, list) else [answer])]

    given = result.answers
    asked = (question for questions in pause.questions.values() for question in questions)
    return [{"answer": texts(given.get(question.id, UNANSWERED))} for question in asked]


def _envelope_reply(pause: _Pause, result: Result) -> Reply:
    running = result.running
    refused = [call.id for call in pause.calls if call.id not in running]
    if result.answers and not refused:
        answers = _answers(pause, result)
        return Reply([DataPart({"decision_type": "approve", "ask_user_answers": answers})])
    if result.answers:
        raise Malformed("kagent runs every call that it gets an answer with. Leave the answer out.")
    # A call that a batch leaves out is approved, so a plain no is safer where it will do.
    refused += pause.questions
    reason = result.reason
    decision = {
        "decision_type": "batch" if running else "reject",
        "decisions": dict.fromkeys(running, "approve") | dict.fromkeys(refused, "reject"),
    }
    if running:
        decision |= present(rejection_reasons=reason and dict.fromkeys(refused, reason))
    else:
        decision |= present(rejection_reason=reason)
    return Reply([DataPart(decision)])


def _extension_reply(pause: _Pause, result: Result) -> Reply:
    response: JsonObject
    if pause.questions:
        (key,), answers = pause.questions, _answers(pause, result)
        response = {"type": "ask_user_response", "id": key, "answers": answers}
        text = "\n".join(", ".join(each["answer"]) for each in answers)
    else:
        running, refusal = result.running, present(rejection_reason=result.reason)
        approvals = [
            {"id": call.id, "approved": call.id in running}
            | ({} if call.id in running else refusal)
            for call in pause.calls
        ]
        response = {"type": "tool_approval_response", "approvals": approvals}
        text = f"Approved {len(running)} of {len(approvals)}."
    return Reply([TextPart(text)], {KAGENT_HITL: response})
