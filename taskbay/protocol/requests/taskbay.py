"""Taskbay's own approval request extension."""

from collections.abc import Sequence

from taskbay.protocol import extensions
from taskbay.protocol.approvals import (
    DEFAULT_SECONDS,
    LONGEST_SECONDS,
    RISKS,
    SHORTEST_SECONDS,
    Request,
    SendData,
    SendMessage,
    check_length,
    read_action,
)
from taskbay.protocol.cards import Card
from taskbay.protocol.exactjson import Json, Malformed
from taskbay.protocol.fields import Fields
from taskbay.protocol.forms import is_number
from taskbay.protocol.parts import DataPart, Part, TextPart
from taskbay.protocol.requests.base import Reply, Result

ARGS_EDITABLE = True


def find(parts: Sequence[Part]) -> list[Part]:
    """A message has one request: its first."""
    typed = (part for part in parts if part.declared_type == extensions.APPROVAL_TYPE)
    requests: list[Part] = [part for part in typed if isinstance(part, DataPart)]
    return requests[:1]


def read(parts: Sequence[Part], card: Card) -> Request:
    if not card.extension(extensions.APPROVAL):
        raise Malformed(f"The agent does not advertise {extensions.APPROVAL}.")
    (part,) = parts
    assert isinstance(part, DataPart)
    return read_request(part.data)


def write_reply(result: Result) -> Reply:
    match result.action:
        case SendMessage(text, data) if result.is_approved:
            return Reply([TextPart(text)], {} if data is None else {"decision": data})
        case SendData(values=values) if result.is_approved:
            return Reply([DataPart(values, media_type="application/json")])
    if result.status == "expired":
        return Reply([TextPart("The request expired without a decision.")])
    why = f": {result.rationale}" if result.rationale else "."
    return Reply([TextPart(f"The request was rejected{why}")])


def is_reply(part: Part) -> bool:
    return "approval" in part.metadata


def read_request(data: Json) -> Request:
    """Raises `Malformed`, with a message for the agent's author."""
    request = Fields(data, "request")
    if not request.require("title", str).strip():
        raise Malformed("request.title is required.")
    if request.get("risk", str) not in (None, *RISKS):
        raise Malformed(f"request.risk must be one of {', '.join(RISKS)}.")
    seconds = data["expiresInSeconds"] if "expiresInSeconds" in request else DEFAULT_SECONDS
    if not is_number(seconds):
        raise Malformed("request.expiresInSeconds must be a number.")
    proposed = request.require("action", dict)
    if proposed.get("kind") not in (SendMessage.kind, SendData.kind):
        raise Malformed(f"action.kind must be {SendMessage.kind} or {SendData.kind}.")
    check_length(proposed)
    return Request(
        title=request.text("title"),
        summary=request.text("summary"),
        risk=request.text("risk"),
        seconds=int(min(max(seconds, SHORTEST_SECONDS), LONGEST_SECONDS)),
        reply_on_reject=request.get("replyOnReject", bool) or False,
        action=read_action(proposed),
    )
