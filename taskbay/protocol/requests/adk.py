"""Google ADK's tool confirmations, with their payloads, and its long-running tools."""

from collections.abc import Sequence

from taskbay.protocol import adk, exactjson
from taskbay.protocol.approvals import Call, Question, Request
from taskbay.protocol.cards import Card
from taskbay.protocol.fields import Fields
from taskbay.protocol.parts import DataPart, Part
from taskbay.protocol.requests.base import Reply, Result, request_for
from taskbay.protocol.schemas import schema_like

LABEL = "Google ADK"
EXACT_ARGS = True

_STOCK_HINT = "Please approve or reject the tool call"


def find(parts: Sequence[Part]) -> list[Part]:
    return [part for part in parts if adk.is_confirmation(part) or adk.awaits_result(part)]


def read(parts: Sequence[Part], card: Card | None = None) -> Request:
    calls, questions, hints = [], [], []
    for outer in {call.id: call for call in map(adk.read_call, parts)}.values():
        if outer.name != adk.CONFIRMATION:
            questions.append(Question(outer.id, f"Result of {outer.name}", data=outer.args or None))
            continue
        args = Fields(outer.args, "call.args")
        tool = args.child("originalFunctionCall", required=True)
        calls.append(call := Call(outer.id, tool.require("name", str), tool.mapping("args")))
        confirmation = args.child("toolConfirmation")
        hints.append(confirmation.text("hint"))
        if (payload := confirmation.value.get("payload")) is not None:
            text = f"Payload for {call.name}"
            questions.append(Question(outer.id, text, schema_like(payload), answer=payload))
    return request_for(
        calls, questions, notes=[hint for hint in hints if not hint.startswith(_STOCK_HINT)]
    )


def write_reply(result: Result) -> Reply:
    running, answers = result.running, result.answers
    parts = []
    for call in result.tools.calls:
        runs = call.id in running
        payload = {"payload": answers[call.id]} if runs and call.id in answers else {}
        parts.append(adk.result_part(call.id, adk.CONFIRMATION, {"confirmed": runs} | payload))
    results = [
        adk.result_part(tool.id, tool.name, adk.response_of(answers[tool.id]))
        for tool in map(adk.read_call, filter(adk.awaits_result, result.asked))
        if tool.id in answers
    ]
    # ADK hides from its model the whole of a message that holds a confirmation.
    return Reply(parts, later=results) if parts else Reply(results)


def is_reply(part: Part) -> bool:
    # Servers unwrap data in several ways, so the name counts wherever it stands.
    return isinstance(part, DataPart) and f'"{adk.CONFIRMATION}"' in exactjson.dumps(part.data)
