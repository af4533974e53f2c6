"""Pressing a button, as far as the two dialects agree on it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from a2ui.limits import Json, JsonObject, is_digest
from a2ui.nodes import Button, Drawing, Send

StateT = TypeVar("StateT")


class Changed(Exception):
    """The button is no longer the one that the person saw, or one of their fields is gone."""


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
    drawn = {node.id: node for node in drawing.nodes()}
    # A page posts other things beside its fields, but only an id has the form of a digest.
    if any(is_digest(name) and name not in drawn for name in press.posted):
        raise Changed
    match button := drawn.get(press.button):
        case Button(disabled=False, action=Send() as action) if action.seal == press.seal:
            return button, action
    raise Changed
