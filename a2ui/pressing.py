"""Pressing a button, as far as the two dialects agree on it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from a2ui.limits import Json, JsonObject
from a2ui.nodes import Button, Drawing, Send

StateT = TypeVar("StateT")


class Changed(Exception):
    """The button is gone, or is no longer the one that the person saw."""


@dataclass(frozen=True, slots=True)
class Press:
    button: str
    seal: str
    posted: Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Answer(Generic[StateT]):
    """What goes to the agent, the same without secrets, and the state with the input in it."""

    label: str
    data: Json
    shown: Json
    state: StateT
    metadata: JsonObject = field(default_factory=dict)


def find(drawing: Drawing, press: Press) -> tuple[Button, Send]:
    """Raises `Changed`."""
    for node in drawing.nodes():
        if node.id == press.button and isinstance(node, Button) and not node.disabled:
            action = node.action
            if isinstance(action, Send) and action.seal == press.seal:
                return node, action
    raise Changed
