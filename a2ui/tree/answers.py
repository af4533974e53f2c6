"""Building a submit from the stored tree and the posted values."""

import re
from collections.abc import Iterator
from dataclasses import replace

from a2ui import actions, fields
from a2ui.actions import Answer, Press
from a2ui.nodes import MASK, Button, Field, Form, Input, Node, Send
from a2ui.tree.layout import draw
from a2ui.tree.state import State

_DECLINING = re.compile(r"(cancel|decline|deny|dismiss|no|reject|skip)(?![a-z])", re.IGNORECASE)


def answer(state: State, press: Press, *, thread_id: str) -> Answer[State]:
    """Raises `Changed` and `Unacceptable`."""
    drawing = draw(state)
    button, action = actions.find(drawing, press)
    everything = drawing.nodes()
    forms = [node for node in everything if isinstance(node, Form) and button in node.walk()]
    own = list(_controls_in(forms[-1] if forms else everything[0]))
    declared = [each for each in own if isinstance(each, Field)]
    others = [each for each in own if isinstance(each, Button) and each is not button]
    values = fields.read(declared, press.posted, requiring=_requires(button, action, others))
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


def _requires(button: Button, action: Send, others: list[Button]) -> bool:
    """Required fields hold up the way forward, and not a way out that stands beside it."""
    if action.validates is not None:
        return action.validates
    if button.variant == "primary" or not others:
        return True
    declines = _DECLINING.match(button.label) or _DECLINING.match(action.name)
    return not (declines or any(each.variant == "primary" for each in others))


def _controls_in(holder: Node) -> Iterator[Node]:
    """Fields, and the buttons that send them. A form that has both keeps them to itself."""
    for child in holder.children:
        if isinstance(child, Field) or _sends(child):
            yield child
        elif not (isinstance(child, Form) and any(map(_sends, child.walk()))):
            yield from _controls_in(child)


def _sends(node: Node) -> bool:
    return isinstance(node, Button) and isinstance(node.action, Send)
