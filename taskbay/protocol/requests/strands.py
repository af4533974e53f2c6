"""Strands' interrupts over A2A. An approval names its tool and arguments only in a text."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from taskbay.protocol import exactjson
from taskbay.protocol.approvals import Call, Request
from taskbay.protocol.cards import Card
from taskbay.protocol.exactjson import Malformed
from taskbay.protocol.fields import Fields
from taskbay.protocol.parts import DataPart, Part, TextPart
from taskbay.protocol.requests.base import (
    UNANSWERED,
    UNNAMED_TOOL,
    Reply,
    Result,
    object_of,
    objects_in,
    question_in,
    request_for,
)

LABEL = "Strands"
EXACT_ARGS = False

_STOCK_TEXT = "Agent requires input:"
_APPROVAL = "strands:human-in-the-loop"
_ASKS = re.compile(r'Approve "([^"\n]+)"(?: — (.*))?\?', re.DOTALL)
_INPUT = "\n  Input: "


def find(parts: Sequence[Part]) -> list[Part]:
    if not any(map(_has_interrupts, parts)):
        return []
    return [
        part
        for part in parts
        if _has_interrupts(part)
        or (isinstance(part, TextPart) and part.text.startswith(_STOCK_TEXT))
    ]


def read(parts: Sequence[Part], card: Card) -> Request:
    calls, questions, notes = [], [], []
    for interrupt in _interrupts(parts):
        key, reason = interrupt.require("interruptId", str), interrupt.value.get("reason")
        if parsed := _call_in(key, reason if isinstance(reason, str) else ""):
            calls.append(parsed[0])
            notes.append(parsed[1])
        elif interrupt.text("name") == _APPROVAL:
            calls.append(Call(key, UNNAMED_TOOL, {"reason": reason}))
        else:
            questions.append(question_in(key, interrupt.text("name") if reason is None else reason))
    return request_for(calls, questions, notes=notes)


def write_reply(result: Result) -> Reply:
    """A reason cannot go with a refusal: some words would run the tool."""
    running, answers = result.running, result.answers
    responses = {call.id: call.id in running for call in result.tools.calls}
    responses |= {each.id: answers.get(each.id, UNANSWERED) for each in result.tools.questions}
    return Reply(
        [
            DataPart({"interruptResponse": {"interruptId": key, "response": response}})
            for key, response in responses.items()
        ]
    )


def is_reply(part: Part) -> bool:
    found = objects_in(part.data) if isinstance(part, DataPart) else ()
    return any("interruptResponse" in each for each in found)


def _has_interrupts(part: Part) -> bool:
    listed = object_of(part).get("interrupts")
    return isinstance(listed, list) and any(
        isinstance(each, dict) and "interruptId" in each for each in listed
    )


def _interrupts(parts: Sequence[Part]) -> Iterator[Fields]:
    for part in filter(_has_interrupts, parts):
        yield from Fields(object_of(part)).children("interrupts")


def _call_in(key: str, reason: str) -> tuple[Call, str] | None:
    """The call, and why it is asked. JSON has no raw line break, so the last input counts."""
    asks, _, written = reason.rpartition(_INPUT)
    with suppress(Malformed):
        args = exactjson.loads(written, from_agent=True)
        if (match := _ASKS.fullmatch(asks)) and isinstance(args, dict):
            return Call(key, match[1], args), match[2] or ""
    return None
