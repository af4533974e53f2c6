"""Approval requests, from our extension or from ADK, and the actions that they propose."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from decimal import Decimal
from typing import ClassVar, TypeAlias

import simplejson

from taskbay.protocol import adk, exactjson
from taskbay.protocol.exactjson import Json, JsonObject, Malformed
from taskbay.protocol.fields import Fields
from taskbay.protocol.forms import Form, allow_only, is_number, read_form
from taskbay.protocol.parts import Part

RISKS = ("low", "medium", "high")
SHORTEST_SECONDS, DEFAULT_SECONDS, LONGEST_SECONDS = 300, 86_400, 604_800
MAX_ACTION_LENGTH = 1_000_000

_LARGEST_FLOAT_EXPONENT = 308
_STOCK_HINT = "Please approve or reject the tool call"


@dataclass(frozen=True, slots=True)
class SendMessage:
    kind: ClassVar = "send_message"
    text: str
    data: Json = None


@dataclass(frozen=True, slots=True)
class SendData:
    kind: ClassVar = "send_data"
    form: JsonObject
    values: JsonObject

    @property
    def pinned(self) -> Form:
        return read_form(self.form, "action.form")


@dataclass(frozen=True, slots=True)
class Call:
    """A tool call that waits. `id` is that of the request to confirm it, which the answer names."""

    id: str
    name: str
    args: JsonObject
    confirmed: bool = True


@dataclass(frozen=True, slots=True)
class ConfirmTools:
    kind: ClassVar = "confirm_tools"
    calls: list[Call]


Proposal: TypeAlias = SendMessage | SendData | ConfirmTools


@dataclass(frozen=True, slots=True, kw_only=True)
class Request:
    title: str
    action: Proposal
    summary: str = ""
    risk: str = ""
    seconds: int = DEFAULT_SECONDS
    reply_on_reject: bool = False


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


def read_confirmations(parts: Sequence[Part]) -> Request:
    """ADK's pending confirmations as one request, since it takes their answers only together."""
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


def read_action(value: Json) -> Proposal:
    """A field that we do not know would be in the digest but not before the person's eyes."""
    action = Fields(value, "action")
    match action.require("kind", str):
        case SendMessage.kind:
            allow_only(action, ("kind", "text", "data"))
            if not action.require("text", str).strip():
                raise Malformed("action.text is required.")
            return SendMessage(action.text("text"), action.value.get("data"))
        case SendData.kind:
            allow_only(action, ("kind", "form", "values"))
            return SendData(action.require("form", dict), action.require("values", dict))
        case ConfirmTools.kind:
            allow_only(action, ("kind", "calls"))
            action.require("calls", list)
            return ConfirmTools([_read_call(call) for call in action.children("calls")])
    raise Malformed("action.kind is not known.")


def write_action(action: Proposal) -> JsonObject:
    return {"kind": action.kind, **asdict(action)}


def check_length(action: JsonObject) -> None:
    if len(exactjson.dumps(action)) > MAX_ACTION_LENGTH:
        raise Malformed(f"action may have at most {MAX_ACTION_LENGTH:,} characters of JSON.")


def digest_of(action: Proposal) -> str:
    """What an agent recomputes. A lone surrogate, which UTF-8 cannot carry, stays an escape."""
    plain = _with_integers(write_action(action))
    text = simplejson.dumps(plain, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()


def _read_call(call: Fields) -> Call:
    allow_only(call, ("id", "name", "args", "confirmed"))
    confirmed = call.get("confirmed", bool) is not False
    return Call(call.require("id", str), call.require("name", str), call.mapping("args"), confirmed)


def _with_integers(value: Json) -> Json:
    match value:
        case dict():
            return {name: _with_integers(item) for name, item in value.items()}
        case list():
            return [_with_integers(item) for item in value]
        case float() | Decimal():
            exact = Decimal(str(value))
            if exact.adjusted() <= _LARGEST_FLOAT_EXPONENT and exact == exact.to_integral_value():
                return int(exact)
    return value
