"""Asks for approval of a refund, and checks that what comes back is what was approved."""

import hashlib
import json

from google.protobuf.json_format import MessageToDict

from taskbay.demo.sample import Sample, Script, Turn, part
from taskbay.protocol.exactjson import Json, JsonObject
from taskbay.protocol.extensions import APPROVAL, APPROVAL_TYPE

FORM = {
    "order": ["order", "amount", "method", "notify"],
    "schema": {
        "type": "object",
        "required": ["order", "amount", "method"],
        "properties": {
            "order": {"type": "string", "title": "Order"},
            "amount": {"type": "number", "title": "Amount in euros", "minimum": 1, "maximum": 1840},
            "method": {
                "type": "string",
                "title": "Paid as",
                "enum": ["card", "credit"],
                "enumNames": ["Back to the card", "Store credit"],
            },
            "notify": {"type": "boolean", "title": "Tell the customer"},
        },
    },
}

REQUEST = {
    "title": "Refund €1,840 for order A-1042",
    "summary": "The parcel arrived damaged. The amount is above the €500 that I may refund alone.",
    "risk": "high",
    "expiresInSeconds": 604_800,
    "replyOnReject": True,
    "action": {
        "kind": "send_data",
        "form": FORM,
        "values": {"order": "A-1042", "amount": 1840, "method": "card", "notify": True},
    },
}


async def respond(turn: Turn) -> None:
    if not (turn.request.current_task and turn.request.message):
        await turn.use_tool("find_order", {"order": "A-1042"}, {"total": 1840, "damaged": True})
        request = part(data=REQUEST, mediaType=APPROVAL_TYPE)
        await turn.requires_input(turn.say("This refund needs a person's approval.", request))
        return
    message = MessageToDict(turn.request.message)
    approval = message.get("metadata", {}).get("approval", {})
    values = message["parts"][0].get("data")
    if approval.get("outcome") != "approved":
        await turn.complete(turn.say("Nothing was refunded."))
    elif (
        digest({"kind": "send_data", "form": FORM, "values": values}) != approval["revisionDigest"]
    ):
        await turn.failed(turn.say("These are not the values that were approved."))
    else:
        await turn.use_tool("refund", values, {"status": "paid"})
        await turn.stream(f"Refunded **€{values['amount']:,.2f}**. The approval's digest matches.")
        await turn.complete()


def digest(action: JsonObject) -> str:
    plain = json.loads(json.dumps(action), parse_float=_whole)
    text = json.dumps(plain, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return hashlib.sha256(text.encode()).hexdigest()


def _whole(literal: str) -> Json:
    number = float(literal)
    return int(number) if number.is_integer() else number


SAMPLE = Sample(
    card={
        "name": "Refund desk",
        "description": "Asks for approval of a large refund. A scripted sample: it pays nothing.",
        "capabilities": {"extensions": [{"uri": APPROVAL}]},
        "skills": [
            {
                "id": "refund",
                "name": "Refund an order",
                "description": "Proposes a refund, and pays what a person approves.",
                "tags": ["payments"],
                "examples": ["Refund order A-1042"],
            }
        ],
    },
    executor=Script(respond),
    openings=("Refund order A-1042",),
)
