"""What approvals and questions need of a request format, and what formats have in common."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from taskbay.protocol import exactjson
from taskbay.protocol.approvals import Call, ConfirmTools, Proposal, Question, Request
from taskbay.protocol.cards import Card
from taskbay.protocol.exactjson import Json, JsonObject, Malformed
from taskbay.protocol.parts import DataPart, Part

UNANSWERED = "Nobody answered this."
# Stands for a tool whose name and arguments the agent did not give.
UNNAMED_TOOL = "a tool"

_TEXT_KEYS = ("question", "message", "prompt", "text")
_CHOICE_KEYS = ("choices", "options")


@dataclass(frozen=True, slots=True)
class Result:
    """How a request ended. `action` is its latest revision, and `asked` what it was read from.

    Answers to mere questions are an approved action without calls.
    """

    status: str  # approved, rejected or expired
    action: Proposal
    rationale: str = ""
    asked: Sequence[Part] = ()

    @property
    def is_approved(self) -> bool:
        return self.status == "approved"

    @property
    def tools(self) -> ConfirmTools:
        assert isinstance(self.action, ConfirmTools)
        return self.action

    @property
    def running(self) -> dict[str, Call]:
        """The calls that may run, by id."""
        return {call.id: call for call in self.tools.calls if self.is_approved and call.confirmed}

    @property
    def answers(self) -> JsonObject:
        """By id. A question that nobody answered is left out."""
        questions = self.tools.questions if self.is_approved else []
        return {each.id: each.answer for each in questions if each.answer is not None}

    @property
    def reason(self) -> str:
        """Why the other calls may not run."""
        expired = self.status == "expired"
        return "The request expired without a decision." if expired else self.rationale


@dataclass(frozen=True, slots=True)
class Reply:
    parts: Sequence[Part]
    metadata: JsonObject = field(default_factory=dict)
    later: Sequence[Part] = ()  # A further message, for when the task has ended.


class RequestFormat(Protocol):
    """A module with these names. It recognises a shape, never a server."""

    LABEL: str  # What admins know it as.
    EXACT_ARGS: bool  # Calls come as data. If they are read out of a text, no rule approves them.

    def find(self, parts: Sequence[Part]) -> list[Part]:
        """Those of a question's parts that make up a request in this format, valid or not."""

    def read(self, parts: Sequence[Part], card: Card) -> Request:
        """The request in the parts that `find` gave. Raises `Malformed`, for the agent's author."""

    def write_reply(self, result: Result) -> Reply:
        """It names every call, since a framework may take one that is left out for approved.

        Raises `Malformed` if the framework has no way to be told that.
        """

    def is_reply(self, part: Part) -> bool:
        """Whether the framework could take this part for a decision."""


def request_for(
    calls: Sequence[Call],
    questions: Sequence[Question] = (),
    *,
    editable: Sequence[str] = (),
    notes: Sequence[str] = (),
) -> Request:
    """All that a framework has paused on is one request, since it takes one reply."""
    for waiting in calls, questions:
        if len({each.id for each in waiting}) < len(waiting):
            raise Malformed("Two of its calls or questions have the same id.")
    if not (calls or questions):
        raise Malformed("It has neither a call nor a question.")
    names = ", ".join(dict.fromkeys(call.name for call in calls))
    return Request(
        title=f"Run {names}" if len(calls) == 1 else f"Run {len(calls)} tool calls: {names}",
        summary="\n".join(dict.fromkeys(filter(None, notes))),
        reply_on_reject=True,
        action=ConfirmTools(list(calls), list(questions)),
        editable=tuple(editable),
    )


def question_in(question_id: str, value: Json, schema: Json = None) -> Question:
    """Whatever an agent passed as its question. What is not understood of it is shown as data."""
    schema = schema if isinstance(schema, dict) else {}
    if not isinstance(value, dict):
        is_text = isinstance(value, str)
        return Question(question_id, value if is_text else "", schema, None if is_text else value)
    rest = dict(value)
    text = next((rest.pop(key) for key in _TEXT_KEYS if isinstance(rest.get(key), str)), "")
    for key in _CHOICE_KEYS:
        if not schema and isinstance(choices := rest.get(key), list) and _are_texts(choices):
            schema = {"type": "string", "choices": rest.pop(key)}
    return Question(question_id, text, schema, rest or None)


def as_text(answer: Json) -> str:
    return answer if isinstance(answer, str) else exactjson.dumps(answer)


def object_of(part: Part) -> JsonObject:
    return part.data if isinstance(part, DataPart) and isinstance(part.data, dict) else {}


def objects_in(value: Json) -> Iterator[JsonObject]:
    """Servers unwrap data in several ways, so a reply's shape counts wherever it stands."""
    waiting = [value]
    while waiting:
        match waiting.pop():
            case dict() as found:
                yield found
                waiting += found.values()
            case list() as items:
                waiting += items


def _are_texts(values: list[Json]) -> bool:
    return all(isinstance(each, str) for each in values)
