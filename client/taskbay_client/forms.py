"""Forms from dataclasses and JSON Schemas, and checking what comes back."""

import dataclasses
from collections.abc import Mapping
from decimal import Decimal
from enum import Enum
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

from taskbay_client.exactjson import Json, JsonObject, given
from taskbay_client.json_values import bare, from_json, hints_of, to_json

_TYPES = {str: "string", bool: "boolean", int: "integer", float: "number", Decimal: "number"}
_CLASSES = {
    "string": (str,),
    "boolean": (bool,),
    "integer": (int,),
    "number": (int, float, Decimal),
}


def schema_of(form: Any) -> JsonObject:
    """A field's `metadata` adds keywords, such as `title` or `maximum`."""
    if isinstance(form, Mapping):
        return dict(form)
    if not (isinstance(form, type) and dataclasses.is_dataclass(form)):
        raise TypeError("A form is a dataclass or a JSON Schema.")
    hints, properties, required = hints_of(form), {}, []
    for field in _fields(form):
        hint, is_optional = _without_none(hints[field.name])
        schema = {"title": field.name.replace("_", " ").capitalize(), **_type_of(field.name, hint)}
        if field.default is not dataclasses.MISSING:
            schema |= {} if field.default is None else {"default": to_json(field.default)}
        elif field.default_factory is dataclasses.MISSING and not is_optional:
            required.append(field.name)
        properties[field.name] = schema | dict(field.metadata)
    return {"type": "object", "properties": properties, "required": required}


def read(form: Any, schema: JsonObject, data: Json) -> Any:
    """The dataclass's instance, or the values. Raises `ValueError`: the API can send anything."""
    properties = schema["properties"]
    if not isinstance(data, dict):
        raise ValueError("The answer has no values.")
    data = given(data)
    if not set(schema.get("required", ())) <= data.keys() <= properties.keys():
        raise ValueError("The answer has other fields than the form.")
    if not all(_fits(value, properties[name]) for name, value in data.items()):
        raise ValueError("A value does not fit its field.")
    if isinstance(form, Mapping):
        return data
    hints = hints_of(form)
    # An optional field that is empty was left or made so, whatever its default.
    emptied = {each.name: None for each in _fields(form) if _without_none(hints[each.name])[1]}
    return form(**emptied | {name: from_json(value, hints[name]) for name, value in data.items()})


def _fields(form: Any) -> list[dataclasses.Field[Any]]:
    return [field for field in dataclasses.fields(form) if field.init]


def _without_none(hint: Any) -> tuple[Any, bool]:
    hint = bare(hint)
    members = get_args(hint) if get_origin(hint) in (Union, UnionType) else ()
    if len(members) == 2 and NoneType in members:
        return bare(next(each for each in members if each is not NoneType)), True
    return hint, False


def _type_of(name: str, hint: Any) -> JsonObject:
    if hint in _TYPES:
        return {"type": _TYPES[hint]}
    is_enum = isinstance(hint, type) and issubclass(hint, Enum)
    options = to_json(list(hint if is_enum else get_args(hint)))
    if (is_enum or get_origin(hint) is Literal) and all(isinstance(o, str) for o in options):
        return {"type": "string", "enum": options}
    raise TypeError(
        f"The field {name} must be a str, int, float, Decimal or bool, or a Literal or an Enum"
        " of strings."
    )


def _fits(value: Json, schema: JsonObject) -> bool:
    """By the keywords that Taskbay's forms enforce. A union is of one type and null."""
    for member in schema.get("anyOf", ()):
        schema = schema if member == {"type": "null"} else member | schema
    kinds = schema["type"] if isinstance(schema["type"], list) else [schema["type"]]
    if not any(type(value) in _CLASSES.get(kind, ()) for kind in kinds):
        return False
    if isinstance(value, str):
        is_option = value in schema.get("enum", [schema.get("const", value)])
        return is_option and _is_within(len(value), schema, "minLength", "maxLength")
    return isinstance(value, bool) or _is_within(value, schema, "minimum", "maximum")


def _is_within(number: Any, schema: JsonObject, least: str, most: str) -> bool:
    low, high = (number if schema.get(name) is None else schema[name] for name in (least, most))
    return Decimal(str(low)) <= Decimal(str(number)) <= Decimal(str(high))
