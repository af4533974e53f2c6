"""What approvals need of a request format."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

from taskbay.protocol.approvals import Proposal, Request
from taskbay.protocol.cards import Card
from taskbay.protocol.exactjson import JsonObject
from taskbay.protocol.parts import Part


@dataclass(frozen=True, slots=True)
class Result:
    """How a request ended. `action` is its latest revision."""

    status: str  # approved, rejected or expired
    action: Proposal
    rationale: str = ""

    @property
    def is_approved(self) -> bool:
        return self.status == "approved"


@dataclass(frozen=True, slots=True)
class Reply:
    parts: Sequence[Part]
    metadata: JsonObject = field(default_factory=dict)


class RequestFormat(Protocol):
    """A module with these names. It recognises a shape, never a server."""

    ARGS_EDITABLE: bool  # Whether a tool runs with the arguments that a person edited.

    def find(self, parts: Sequence[Part]) -> list[Part]:
        """Those of a question's parts that make up a request in this format, valid or not."""

    def read(self, parts: Sequence[Part], card: Card) -> Request:
        """The request in the parts that `find` gave. Raises `Malformed`, for the agent's author."""

    def write_reply(self, result: Result) -> Reply:
        """It names every call, since a framework may take one that is left out for approved."""

    def is_reply(self, part: Part) -> bool:
        """Whether the framework could take this part for a decision."""
