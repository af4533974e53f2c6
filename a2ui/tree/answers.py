"""Building a submit from the stored tree and the posted values."""

from collections.abc import Iterator
from dataclasses import replace

from a2ui import fields, pressing
from a2ui.nodes import MASK, Button, Field, Form, Input, Node, Send
from a2ui.pressing import Answer, Press
from a2ui.tree.layout import draw
from a2ui.tree.state import State


def answer(state: State, press: Press, *, thread_id: str) -> Answer[State]:
    """Raises `Changed` and `Unacceptable`."""
    drawing = draw(state)
    button, action = pressing.find(drawing, press)
    everything = drawing.nodes()
    forms = [node for node in everything if isinstance(node, Form) and button in node.walk()]
    declared = list(_fields_in(forms[-1] if forms else everything[0]))
    values = fields.read(declared, press.posted)
    secret = {each.id for each in declared if isinstance(each, Input) and each.type == "password"}
    entered = {key: MASK if key in secret and value else value for key, value in values.items()}
    data, shown = (
        {
            "action": action.name,
            "params": action.params,
            "values": {field.target: each[field.id] for field in declared if field.id in each},
            "threadId": thread_id,
        }
        for each in (values, entered)
    )
    return Answer(button.label, data, shown, replace(state, entered=entered, pressed=button.id))


def _fields_in(holder: Node) -> Iterator[Field]:
    """A form that has a button of its own keeps its fields to itself."""
    for child in holder.children:
        if isinstance(child, Field):
            yield child
        elif not (isinstance(child, Form) and any(map(_sends, child.walk()))):
            yield from _fields_in(child)


def _sends(node: Node) -> bool:
    return isinstance(node, Button) and isinstance(node.action, Send)
