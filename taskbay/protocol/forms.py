"""The structured form extension: a small subset of JSON Schema, taken whole or not at all."""

from collections.abc import Collection, Set
from dataclasses import dataclass, field
from decimal import Decimal
from enum import StrEnum

from taskbay.protocol.exactjson import Json, JsonObject, Malformed
from taskbay.protocol.fields import Fields
from taskbay.protocol.text import one_line

MAX_PROPERTIES = 30
MAX_OPTIONS = 50
MAX_TEXT = 5000


class Control(StrEnum):
    LINE = "line"
    LINES = "lines"
    CHOICE = "choice"
    NUMBER = "number"
    INTEGER = "integer"
    BOOLEAN = "boolean"
    CHOICES = "choices"  # Any number of the options.


_CONTROLS = {
    "string": Control.LINE,
    "number": Control.NUMBER,
    "integer": Control.INTEGER,
    "boolean": Control.BOOLEAN,
}
# Nesting, references and patterns. Any other keyword is read below, or else ignored.
_REFUSED = {"$ref", "items", "allOf", "anyOf", "oneOf", "pattern", "patternProperties"}


@dataclass(frozen=True, slots=True, kw_only=True)
class Property:
    name: str
    control: Control
    title: str
    description: str = ""
    required: bool = False
    default: Json = None
    # Bounds on a number, or on a string's length.
    least: Decimal | None = None
    most: Decimal | None = None
    # Each value, with its label.
    options: dict[str, str] = field(default_factory=dict)

    # Only for a property of a schema that may nest: see `schemas`.
    path: tuple[str, ...] = ()
    suggests: bool = False  # A value that is not among its options will do too.
    json_type: str = ""  # Its text spells JSON of this type, or "any".
    key: str = ""  # Its field's name, if that must not depend on the other properties.

    def has_type(self, value: Json) -> bool:
        match self.control:
            case Control.BOOLEAN:
                return isinstance(value, bool)
            case Control.INTEGER:
                return type(value) is int
            case Control.NUMBER:
                return is_number(value)
            case Control.CHOICES:
                return isinstance(value, list) and all(isinstance(each, str) for each in value)
        return isinstance(value, str)


@dataclass(frozen=True, slots=True, kw_only=True)
class Form:
    title: str = ""
    description: str = ""
    submit_label: str = ""
    properties: tuple[Property, ...]
    schema: JsonObject = field(default_factory=dict)

    @property
    def defaults(self) -> JsonObject:
        return {each.name: each.default for each in self.properties if each.default is not None}


def read_form(data: Json, path: str = "form") -> Form:
    """Raises `Malformed`, with a message for the agent's author."""
    form = Fields(data, path)
    schema = form.child("schema", required=True)
    _refuse(schema, _REFUSED)
    if schema.value.get("type") != "object":
        raise Malformed(f'{schema.locate("type")} must be "object".')
    declared = schema.child("properties", required=True)
    if len(declared.value) > MAX_PROPERTIES:
        raise Malformed(f"{declared.path} may have at most {MAX_PROPERTIES} properties.")
    required = _strings(schema, "required")
    if unknown := [name for name in required if name not in declared.value]:
        name = one_line(unknown[0], 100)
        raise Malformed(f"{schema.locate('required')} names {name}, which is not a property.")
    # Servers reorder keys, so only arrays can say what comes first.
    names = dict.fromkeys([*_strings(form, "order"), *required, *sorted(declared.value)])
    return Form(
        title=_text(form, "title"),
        description=_text(form, "description"),
        submit_label=_text(form, "submitLabel"),
        properties=tuple(
            _read_property(declared, name, required=name in required)
            for name in names
            if name in declared.value
        ),
        schema=schema.value,
    )


def allow_only(fields: Fields, names: Collection[str]) -> None:
    _refuse(fields, fields.value.keys() - set(names))


def _refuse(fields: Fields, names: Set[str]) -> None:
    if found := fields.value.keys() & names:
        raise Malformed(f"{fields.locate(one_line(min(found), 100))} is not supported.")


def _read_property(declared: Fields, name: str, *, required: bool) -> Property:
    if not 0 < len(name) <= MAX_TEXT:
        raise Malformed(f"Each name in {declared.path} must have 1 to {MAX_TEXT} characters.")
    fields = _without_null(Fields(declared.value[name], declared.locate(one_line(name, 100))))
    _refuse(fields, {*_REFUSED, "properties"})
    kind = fields.require("type", str)
    if kind not in _CONTROLS:
        raise Malformed(f"{fields.locate('type')} must be one of {', '.join(_CONTROLS)}.")
    if fields.get("format", str) not in (None, "multiline"):
        raise Malformed(f'{fields.locate("format")} can only be "multiline".')

    is_text = kind == "string"
    options = _read_options(fields) if is_text else {}
    control = Control.CHOICE if options else is_text and "format" in fields and Control.LINES
    least, most = (None, None) if kind == "boolean" else _read_bounds(fields, of_length=is_text)
    read = Property(
        name=name,
        control=control or _CONTROLS[kind],
        title=_text(fields, "title") or name,
        description=_text(fields, "description"),
        required=required,
        default=fields.value.get("default"),
        least=least,
        most=most,
        options=options,
    )
    if read.default is not None and not read.has_type(read.default):
        raise Malformed(f"{fields.locate('default')} must be of type {kind}.")
    if read.default is not None and options and read.default not in options:
        raise Malformed(f"{fields.locate('default')} must be one of the options.")
    return read


def _without_null(fields: Fields) -> Fields:
    """An optional value is often written as a union with null, which is neither nested nor new."""
    schema = dict(fields.value)
    if isinstance(members := schema.get("anyOf"), list):
        others = [each for each in members if each != {"type": "null"}]
        if len(others) == 1 and isinstance(others[0], dict):
            del schema["anyOf"]
            schema = others[0] | schema
    if isinstance(kinds := schema.get("type"), list):
        others = [each for each in kinds if each != "null"]
        schema["type"] = others[0] if len(others) == 1 else kinds
    return Fields(schema, fields.path)


def _read_options(fields: Fields) -> dict[str, str]:
    if "enum" not in fields and isinstance(fields.value.get("const"), str):
        return {(only := _text(fields, "const")): only}
    values, labels = _strings(fields, "enum"), _strings(fields, "enumNames")
    if "enum" in fields and not 0 < len(values) <= MAX_OPTIONS:
        raise Malformed(f"{fields.locate('enum')} must have 1 to {MAX_OPTIONS} options.")
    if "enumNames" in fields and len(labels) != len(values):
        raise Malformed(f"{fields.locate('enumNames')} must have one name for each option.")
    return dict(zip(values, labels or values, strict=True))


def _read_bounds(fields: Fields, *, of_length: bool) -> tuple[Decimal | None, Decimal | None]:
    names = ("minLength", "maxLength") if of_length else ("minimum", "maximum")
    bounds: list[Decimal | None] = []
    for name in names:
        value = fields.value.get(name)
        fits = type(value) is int and value >= 0 if of_length else is_number(value)
        if value is not None and not fits:
            noun = "a whole number, 0 or more" if of_length else "a number"
            raise Malformed(f"{fields.locate(name)} must be {noun}.")
        bounds.append(None if value is None else Decimal(str(value)))
    least, most = bounds
    if least is not None and most is not None and least > most:
        raise Malformed(f"{fields.locate(names[0])} is greater than {names[1]}.")
    return least, most


def is_number(value: Json) -> bool:
    return type(value) in (int, float, Decimal)


def _text(fields: Fields, name: str) -> str:
    if len(text := fields.text(name)) > MAX_TEXT:
        raise Malformed(f"{fields.locate(name)} may have at most {MAX_TEXT} characters.")
    return text


def _strings(fields: Fields, name: str) -> list[str]:
    items = fields.get(name, list) or []
    if not all(isinstance(item, str) and len(item) <= MAX_TEXT for item in items):
        raise Malformed(
            f"{fields.locate(name)} must contain only strings, of at most {MAX_TEXT} characters."
        )
    return items
