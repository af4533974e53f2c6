"""One module for each framework's way of asking a person. Each is a `RequestFormat`."""

from collections.abc import Sequence
from typing import NamedTuple

from taskbay.protocol.parts import Part
from taskbay.protocol.requests import adk, taskbay
from taskbay.protocol.requests.base import RequestFormat

# By the name that `Approval.format` stores. The first that finds its parts reads a question.
FORMATS: dict[str, RequestFormat] = {"adk": adk, "taskbay": taskbay}


class Found(NamedTuple):
    format: str
    parts: list[Part]


def find_request(parts: Sequence[Part]) -> Found | None:
    """The parts that make up a message's one request, whether or not that is valid."""
    for name, format_ in FORMATS.items():
        if own := format_.find(parts):
            return Found(name, own)
    return None


def is_reply(part: Part) -> bool:
    """Whether any framework could take this for a decision, which nobody may type by hand."""
    return any(format_.is_reply(part) for format_ in FORMATS.values())
