"""Asking for approval. Anything but a clear approval is a refusal."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, TypeAlias, TypedDict

from taskbay_client import exactjson
from taskbay_client.errors import Canceled, TaskbayError, TimedOut
from taskbay_client.exactjson import JsonObject
from taskbay_client.files import Attachment, parts_of, text_in
from taskbay_client.flows import Flow
from taskbay_client.request import EXTENSIONS, Request, Venue

Status: TypeAlias = Literal["approved", "edited", "rejected", "expired", "canceled", "timed_out"]

_APPROVAL = f"{EXTENSIONS}/approval-request/v1"
_APPROVAL_TYPE = "application/vnd.agent-taskbay.approval-request+json"
_LONGEST_TITLE = 200


class Terms(TypedDict, total=False):
    """What `approve` and `needs_approval` both take. Times are in seconds."""

    summary: str
    risk: Literal["low", "medium", "high"] | None
    expires_in: float | None
    timeout: float | None


@dataclass(frozen=True, slots=True)
class Decision:
    """True only if the very thing that was asked was approved. `text` is as the person left it."""

    status: Status
    text: str = ""
    by: str | None = None
    rationale: str | None = None
    url: str = ""

    def __bool__(self) -> bool:
        return self.approved

    def __str__(self) -> str:
        who = f" by {self.by}" if self.by else ""
        why = f": {self.rationale}" if self.rationale else "."
        return f"{self.status.replace('_', ' ').capitalize()}{who}{why}"

    @property
    def approved(self) -> bool:
        return self.status == "approved"


class Rejected(TaskbayError):
    """A guarded function did not run. `decision` says why."""

    def __init__(self, decision: Decision) -> None:
        super().__init__(decision)
        self.decision = decision


class Verdict(NamedTuple):
    """With an approval come the `message` that carries the action, and the action's `digest`."""

    decision: Decision
    message: JsonObject | None = None
    digest: str = ""


def propose(
    venue: Venue,
    action: JsonObject,
    title: str,
    key: str | None,
    terms: Terms,
    files: Iterable[Attachment] = (),
) -> Request:
    data = {
        "title": title,
        "summary": terms.get("summary"),
        "risk": terms.get("risk"),
        "expiresInSeconds": terms.get("expires_in"),
        "action": action,
    }
    parts = [{"mediaType": _APPROVAL_TYPE, "data": exactjson.given(data)}, *parts_of("", files)]
    return Request(venue, parts, _APPROVAL, key, terms.get("timeout"))


def check_terms(terms: Terms) -> None:
    """A misspelt `timeout` would wait for ever."""
    if unknown := terms.keys() - Terms.__optional_keys__:
        raise TypeError(f"There is no option {min(unknown)!r}.")


def verdict_on(request: Request) -> Flow[Verdict]:
    try:
        reply = yield from request.reply()
    except TimedOut:
        return Verdict(Decision("timed_out", url=request.url))
    except Canceled as error:
        return Verdict(Decision("canceled", rationale=str(error), url=request.url))
    decision = Decision("canceled", by=reply["by"], rationale=reply["rationale"], url=request.url)
    message = reply["message"] or {}
    approval = message.get("metadata", {}).get("approval", {})
    if reply["outcome"] == approval.get("outcome") == "approved":
        return Verdict(replace(decision, status="approved"), message, approval["revisionDigest"])
    if reply["outcome"] in ("rejected", "expired"):
        decision = replace(decision, status=reply["outcome"])
    if reply["action"] == "send":
        decision = yield from refuse(request, decision, "That was no approval.")
    return Verdict(decision)


def refuse(request: Request, decision: Decision, reason: str) -> Flow[Decision]:
    """End a request whose reply is not acted on, and tell its readers why."""
    refusal = replace(decision, status="rejected", rationale=reason)
    return (yield from _settle(request, refusal, "REJECTED", f"{reason} Nothing was done."))


def approve(
    venue: Venue, text: str, title: str, key: str | None, terms: Terms, files: Iterable[Attachment]
) -> Flow[Decision]:
    check_terms(terms)
    if not text.strip():
        raise ValueError("An approval needs a text.")
    action = {"kind": "send_message", "text": text}
    title = title or text.strip().splitlines()[0][:_LONGEST_TITLE]
    request = propose(venue, action, title, key, terms, files)
    decision, message, digest = yield from verdict_on(request)
    if not message:
        return replace(decision, text=text)
    decision = replace(decision, text=text_in(message["parts"]))
    data = message["metadata"].get("decision")
    if exactjson.digest(action | {"text": decision.text, "data": data}) != digest:
        return (yield from refuse(request, decision, "The text does not match its digest."))
    if decision.text != text or data is not None:
        note = "The program was told that its text was edited, which does not approve the original."
        return (yield from _settle(request, replace(decision, status="edited"), "COMPLETED", note))
    return (yield from _settle(request, decision, "COMPLETED"))


def _settle(request: Request, decision: Decision, state: str, note: str = "") -> Flow[Decision]:
    try:
        yield from request.take(state, note)
    except Canceled as error:
        return Decision("canceled", decision.text, rationale=str(error), url=request.url)
    return decision
