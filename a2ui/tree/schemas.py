"""The properties of each built-in component, as JSON Schema. Others are ignored."""

from a2ui.limits import JsonObject

_TEXT = {"type": "string"}
_FLAG = {"type": "boolean"}
_NUMBER = {"type": "number"}
_SCALAR = {"type": ["string", "number", "boolean"]}
_CELL = {"type": ["string", "number", "boolean", "null"]}
_NAME = {"type": "string", "minLength": 1}


def _object(*required: str, **properties: JsonObject) -> JsonObject:
    return {"type": "object", "properties": properties, "required": list(required)}


def _list(items: JsonObject) -> JsonObject:
    return {"type": "array", "items": items}


def _string_or(schema: JsonObject) -> JsonObject:
    return schema | {"type": ["string", "object"], "minLength": 1}


def _needs(key: str, *types: str) -> JsonObject:
    return {"if": _object("type", type={"enum": list(types)}), "then": {"required": [key]}}


_ACTION = _string_or(
    _object(
        "type",
        type={"enum": ["submit", "confirm", "navigate", "copy", "dismiss"]},
        endpoint=_NAME,
        params={"type": "object"},
        message=_TEXT,
        url=_TEXT,
        text=_TEXT,
    )
) | {
    "allOf": [
        _needs("endpoint", "submit", "confirm"),
        _needs("url", "navigate"),
        _needs("text", "copy"),
    ]
}

SCHEMAS = {
    "text": _object("content", content=_SCALAR, style=_TEXT),
    "badge": _object(label=_SCALAR, text=_SCALAR, content=_SCALAR, variant=_TEXT)
    | {"anyOf": [{"required": [key]} for key in ("label", "text", "content")]},
    "button": _object(
        "label",
        "action",
        label=_NAME,
        action=_ACTION,
        variant=_TEXT,
        disabled=_FLAG,
        validate=_FLAG,
    ),
    "card": _object(title=_TEXT, subtitle=_TEXT),
    "container": _object(layout=_TEXT, gap=_TEXT),
    "progress": _object(
        value={"type": ["number", "null"]}, max=_NUMBER | {"exclusiveMinimum": 0}, label=_TEXT
    ),
    "table": _object("columns", "rows", columns=_list(_SCALAR), rows=_list(_list(_CELL))),
    "list": _object(
        "items", items=_list(_string_or(_object("text", text=_SCALAR, icon=_TEXT, status=_TEXT)))
    ),
    "select": _object(
        "name",
        "options",
        name=_NAME,
        label=_TEXT,
        options=_list(_string_or(_object("value", value=_SCALAR, label=_SCALAR))),
        value=_CELL,
        placeholder=_TEXT,
        required=_FLAG,
    ),
    "input": _object(
        "name",
        name=_NAME,
        label=_TEXT,
        inputType=_TEXT,
        value=_CELL,
        placeholder=_TEXT,
        required=_FLAG,
        min=_NUMBER,
        max=_NUMBER,
    ),
    "form": _object(title=_TEXT, action=_ACTION, submitLabel=_NAME),
}
