"""Google ADK's tool confirmations."""

from collections.abc import Sequence

from taskbay.protocol import adk, exactjson
from taskbay.protocol.approvals import Call, ConfirmTools, Request
from taskbay.protocol.cards import Card
from taskbay.protocol.fields import Fields
from taskbay.protocol.parts import DataPart, Part
from taskbay.protocol.requests.base import Reply, Result

ARGS_EDITABLE = False

_STOCK_HINT = "Please approve or reject the tool call"


def find(parts: Sequence[Part]) -> list[Part]:
    return [part for part in parts if adk.is_confirmation(part)]


def read(parts: Sequence[Part], card: Card | None = None) -> Request:
    """All pending confirmations are one request, since ADK takes their answers only together."""
    calls: dict[str, Call] = {}
    hints = []
    for outer in map(adk.read_call, parts):
        args = Fields(outer.args, "call.args")
        tool = args.child("originalFunctionCall", required=True)
        calls[outer.id] = Call(outer.id, tool.require("name", str), tool.mapping("args"))
        hints.append(args.child("toolConfirmation").text("hint"))
    names = ", ".join(dict.fromkeys(call.name for call in calls.values()))
    return Request(
        title=f"Run {names}" if len(calls) == 1 else f"Run {len(calls)} tool calls: {names}",
        summary="\n".join(hint for hint in hints if hint and not hint.startswith(_STOCK_HINT)),
        reply_on_reject=True,
        action=ConfirmTools(list(calls.values())),
    )


def write_reply(result: Result) -> Reply:
    assert isinstance(result.action, ConfirmTools)
    answers = {call.id: result.is_approved and call.confirmed for call in result.action.calls}
    return Reply(
        [adk.result_part(pk, adk.CONFIRMATION, {"confirmed": yes}) for pk, yes in answers.items()]
    )


def is_reply(part: Part) -> bool:
    # Servers unwrap data in several ways, so the name counts wherever it stands.
    return isinstance(part, DataPart) and f'"{adk.CONFIRMATION}"' in exactjson.dumps(part.data)
