"""Building a button's action from the stored surface and the posted values."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime

from a2ui import actions, fields
from a2ui.actions import Answer, Press
from a2ui.fields import Unacceptable
from a2ui.limits import JsonObject, Rejected
from a2ui.nodes import Button, Check, Field, Send
from a2ui.surface.inputs import entered_in
from a2ui.surface.layout import draw, masked
from a2ui.surface.state import State, written
from a2ui.surface.values import Exhausted, NotRun, Resolver

# As in a browser's own validation, these say nothing about a field that was left empty.
_FORMAT_CHECKS = ("email", "numeric")


def answer(name: str, state: State, press: Press, *, functions: bool) -> Answer[State]:
    """Raises `Changed` and `Unacceptable`."""
    drawing = draw(state, functions=functions)
    button, action = actions.find(drawing, press)
    bound = [node for node in drawing.nodes() if isinstance(node, Field) and node.target]
    try:
        entered = entered_in(bound, state.data, press.posted)
        data = written(state.data, entered.values.items())
        values = Resolver(data, functions=functions)
        context = _context(action, values)
        in_context = [each for each in bound if _overlaps(each.target, values.pointers)]
        sent = bound if state.sends_data else in_context
        if errors := {f.id: entered.errors[f.id] for f in sent if f.id in entered.errors}:
            raise Unacceptable(errors)
        _check(button, action, sent if button.variant == "primary" else in_context, values)
        shown = _context(action, Resolver(masked(data, drawing), functions=functions))
        kept = written(state.data, entered.without_secrets())
    except Rejected as error:
        raise Unacceptable({button.id: f"Nothing was sent. {error}"}) from None
    except Exhausted:
        raise Unacceptable({button.id: "Nothing was sent. The action is too large."}) from None

    event = {
        "name": action.name,
        "surfaceId": name,
        "sourceComponentId": action.source,
        "timestamp": datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z"),
    }
    model = {"version": state.version, "surfaces": {name: data}}
    sends_data = state.sends_data and isinstance(data, dict)
    return Answer(
        label=button.label,
        data={"version": state.version, "action": event | {"context": context}},
        shown={"version": state.version, "action": event | {"context": shown}},
        state=replace(state, data=kept),
        metadata={"a2uiClientDataModel": model} if sends_data else {},
    )


def _context(action: Send, values: Resolver) -> JsonObject:
    context: JsonObject = {}
    for key, value in action.params.items():
        try:
            context[key] = values.resolve(value, action.scope)
        except NotRun:
            context[key] = None
    return context


def _overlaps(pointer: str, others: Iterable[str]) -> bool:
    """Whether it leads into one of the others, or one of them into it."""
    own = f"{pointer.rstrip('/')}/"
    ended = (f"{each.rstrip('/')}/" for each in others)
    return any(own.startswith(each) or each.startswith(own) for each in ended)


def _check(button: Button, action: Send, sent: list[Field], values: Resolver) -> None:
    checked = [(button.id, action.checks, action.scope)]
    for field in sent:
        blank = fields.is_blank(values.get(field.target))
        checks = tuple(each for each in field.checks if not (blank and _is_format(each)))
        checked.append((field.id, checks, field.scope))
    errors = {
        node_id: " ".join(failed)
        for node_id, checks, scope in checked
        if (failed := [c.message for c in checks if values.holds(c.condition, scope) is False])
    }
    if errors:
        raise Unacceptable(errors)


def _is_format(check: Check) -> bool:
    return isinstance(check.condition, dict) and check.condition.get("call") in _FORMAT_CHECKS
