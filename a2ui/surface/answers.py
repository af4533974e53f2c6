"""Building a button's action from the stored surface and the posted values."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime

from a2ui import fields, pressing
from a2ui.fields import Unacceptable
from a2ui.limits import Json, JsonObject, Rejected, as_text
from a2ui.nodes import Button, Check, Field, Input, Send
from a2ui.pressing import Answer, Press
from a2ui.surface.layout import draw, masked
from a2ui.surface.state import State, written
from a2ui.surface.values import Exhausted, NotRun, Resolver

# As in a browser's own validation, these say nothing about a field that was left empty.
_FORMAT_CHECKS = ("email", "numeric")


def answer(name: str, state: State, press: Press, *, functions: bool) -> Answer[State]:
    """Raises `Changed` and `Unacceptable`."""
    drawing = draw(state, functions=functions)
    button, action = pressing.find(drawing, press)
    bound = [node for node in drawing.nodes() if isinstance(node, Field) and node.target]
    try:
        entered = _entered(state.data, bound, press)
        data = written(state.data, ((field.target, value) for field, value in entered))
        values = Resolver(data, functions=functions)
        context = _context(action, values)
        everything = state.sends_data and button.variant == "primary"
        read = {"/"} if everything else set(values.pointers)
        _check(button, action, [each for each in bound if _within(each.target, read)], values)
        shown = _context(action, Resolver(masked(data, drawing), functions=functions))
        kept = written(state.data, ((f.target, v) for f, v in entered if not _is_secret(f)))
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


def _entered(data: Json, bound: list[Field], press: Press) -> list[tuple[Field, Json]]:
    """What to write into the data model. A field that shows a value leaves it exactly as it is."""
    model = Resolver(data, functions=False)
    touched = [each for each in bound if not _is_untouched(each, model.get(each.target), press)]
    values = fields.read(touched, press.posted)
    entered = []
    for field in (each for each in touched if each.id in values):
        value = values[field.id]
        is_number = isinstance(field, Input) and field.type == "number"
        # A number goes back as text where the agent keeps it as text.
        as_string = is_number and isinstance(model.get(field.target), str)
        entered.append((field, as_text(value) if as_string else value))
    return entered


def _is_untouched(field: Field, held: Json, press: Press) -> bool:
    posted = [each.replace("\r\n", "\n") for each in press.posted.get(field.id, ())]
    return isinstance(field, Input) and held is not None and posted == [field.value]


def _is_secret(field: Field) -> bool:
    return isinstance(field, Input) and field.type == "password"


def _context(action: Send, values: Resolver) -> JsonObject:
    context: JsonObject = {}
    for key, value in action.params.items():
        try:
            context[key] = values.resolve(value, action.scope)
        except NotRun:
            context[key] = None
    return context


def _within(pointer: str, roots: Iterable[str]) -> bool:
    return any(f"{pointer}/".startswith(f"{root.rstrip('/')}/") for root in roots)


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
