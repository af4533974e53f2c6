"""The components that take input, as nodes. `common` holds what every field has."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from a2ui import fields
from a2ui.limits import Json, JsonObject, as_text
from a2ui.nodes import MASK, Choice, Field, Input, Toggle

_TYPES = {"longText": "textarea", "number": "number", "obscured": "password"}


@dataclass(frozen=True, slots=True)
class Control:
    """A component, with its value resolved and a way to read its other texts."""

    spec: JsonObject
    value: Json
    text: Callable[[Json], str]
    common: dict[str, Any]


def _text_field(control: Control) -> Field:
    kind = _TYPES.get(control.spec.get("variant") or "", "text")
    if kind == "password":
        return Input(**control.common, type=kind, hint=MASK if control.value else "")
    value = as_text(control.value)
    kind = fields.type_showing(kind, value)
    return Input(
        **control.common,
        type=kind,
        value=value,
        step="any" if kind == "number" else "",
        as_typed=isinstance(control.value, str),
    )


def _check_box(control: Control) -> Field:
    return Toggle(**control.common, checked=control.value is True)


def _choice_picker(control: Control) -> Field:
    spec = control.spec
    chosen = control.value if isinstance(control.value, list) else [control.value]
    given = ((each["value"], control.text(each["label"])) for each in spec["options"])
    return Choice(
        **control.common,
        options=fields.options(given, chosen),
        multiple=spec.get("variant") == "multipleSelection",
        chips=spec.get("displayStyle") == "chips",
        filterable=spec.get("filterable") is True,
    )


def _slider(control: Control) -> Field:
    least = fields.number_of(control.spec.get("min")) or 0
    most = max(fields.number_of(control.spec["max"]) or 0, least)
    given = fields.number_of(control.value)
    value = min(max(given or 0, least), most)
    whole = most - least > 1 and all(each == int(each) for each in (least, most, value))
    return Input(
        **control.common,
        type="range",
        value=str(value),
        min=str(least),
        max=str(most),
        step="1" if whole else "any",
        is_faithful=value == given,
    )


def _date_time_input(control: Control) -> Field:
    spec = control.spec
    enabled = spec.get("enableDate") is True, spec.get("enableTime") is True
    kind = {(True, False): "date", (False, True): "time"}.get(enabled, "datetime-local")
    given = as_text(control.value)
    value, zone = fields.moment_in(kind, given)
    least, most = (fields.moment_in(kind, control.text(spec.get(key)))[0] for key in ("min", "max"))
    return Input(
        **control.common,
        type=kind,
        value=value,
        zone=zone,
        min=least,
        max=most,
        exact=given if fields.hides_part_of(kind, given) else "",
        is_faithful=bool(value),
    )


CONTROLS: dict[str, Callable[[Control], Field]] = {
    "TextField": _text_field,
    "CheckBox": _check_box,
    "ChoicePicker": _choice_picker,
    "Slider": _slider,
    "DateTimeInput": _date_time_input,
}
