"""Taskbay's own approval request extension."""

from collections.abc import Sequence
from dataclasses import asdict

from taskbay.protocol import extensions
from taskbay.protocol.approvals import (
    DEFAULT_SECONDS,
    LONGEST_SECONDS,
    RISKS,
    SHORTEST_SECONDS,
    ConfirmTools,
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

LABEL = "Taskbay"
EXACT_ARGS = True

_KINDS = (SendMessage.kind, SendData.kind, ConfirmTools.kind)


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
        case ConfirmTools(calls):
            running = result.running
            decided = [asdict(call) | {"confirmed": call.id in running} for call in calls]
            return Reply([DataPart(decided, media_type="application/json")])
    if result.status == "expired":
        return Reply([TextPart(result.reason)])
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
    if proposed.get("kind") not in _KINDS:
        raise Malformed(f"action.kind must be {', '.join(_KINDS[:-1])} or {_KINDS[-1]}.")
    check_length(proposed)
    action = read_action(proposed)
    return Request(
        title=request.text("title"),
        summary=request.text("summary"),
        risk=request.text("risk"),
        seconds=int(min(max(seconds, SHORTEST_SECONDS), LONGEST_SECONDS)),
        reply_on_reject=request.get("replyOnReject", bool) or False,
        action=action,
        editable=_ids_of(action) if isinstance(action, ConfirmTools) else (),
    )


def _ids_of(action: ConfirmTools) -> tuple[str, ...]:
    ids = tuple(call.id for call in action.calls)
    if action.questions:
        raise Malformed("action.questions is not supported.")
    if not ids or len(set(ids)) < len(ids):
        raise Malformed("action.calls must have at least one call, and each its own id.")
    return ids
