"""Masking what an agent sends for obscured fields, where its messages are given out as data.

A value may come apart from its field, even before it or in another task. So whoever applies the
messages notes their `obscured_paths()`, and builds a `Masker` from all of them.
"""

from collections.abc import Iterable
from typing import TypeAlias

from a2ui import messages
from a2ui.limits import Json, JsonObject, Rejected
from a2ui.messages import Dialect, Message, Verb
from a2ui.nodes import MASK
from a2ui.surface.values import escaped, pointer_of
from a2ui.tree import state as tree_state

# Begins a path that starts at any item of a list, as a relative binding in a template does.
_ITEM = "*"

# Paths that share their beginnings, by segment. The key None marks where one ends.
_Branch: TypeAlias = dict[str | None, "_Branch"]


def obscured_paths(message: Message, state: JsonObject) -> list[str]:
    """Where values for obscured fields go, given a message and the state that it has led to."""
    if message.verb is Verb.COMPONENTS:
        fields = filter(_is_obscured, state["components"].values())
        return [path for field in fields for path in _bound_to(field.get("value"))]
    if message.verb is Verb.PATCH and (path := message.body["path"]).endswith("value"):
        return [path] if _is_obscured(tree_state.owner_of(state["root"], path)) else []
    return []


class Masker:
    def __init__(self, obscured: Iterable[tuple[str, str, Iterable[str]]]) -> None:
        """Takes the dialect, the name and the obscured paths of each surface or tree."""
        self._paths: dict[tuple[str, str], _Branch] = {}
        for dialect, name, paths in obscured:
            for path in paths:
                branch = self._paths.setdefault((dialect, name), {})
                for segment in (*path.split("/"), None):
                    branch = branch.setdefault(segment, {})

    def masked(self, data: Json) -> Json:
        """A part's data, with nothing else changed."""
        return list(map(self._message, data)) if isinstance(data, list) else self._message(data)

    def _message(self, value: Json) -> Json:
        try:
            message = messages.read(value)
        except Rejected:
            return value
        body, paths = message.body, self._paths.get((message.dialect, message.name), {})
        path, given = body.get("path", "/"), body.get("value")
        if not (given and isinstance(path, str)):
            return _masked_layout(value)
        if message.dialect is Dialect.SURFACE:
            return value | {message.verb: body | {"value": _Model(paths).masked(given, path)}}
        if message.verb is Verb.PATCH and path in paths and isinstance(given, str):
            return value | {message.verb: body | {"value": MASK}}
        return _masked_layout(value)


class _Model:
    """Walks a data model once, with the branches that can still lead to an obscured field."""

    def __init__(self, paths: _Branch) -> None:
        self._paths = paths

    def masked(self, value: Json, pointer: str) -> Json:
        branches = [self._paths.get("", {})]
        for segment in filter(None, pointer.split("/")):
            if not _ends(branches):
                branches = self._into(branches, segment)
        return self._masked(value, branches)

    def _masked(self, value: Json, branches: list[_Branch]) -> Json:
        if _ends(branches):
            return value and MASK
        if isinstance(value, dict):
            return {k: self._masked(v, self._into(branches, escaped(k))) for k, v in value.items()}
        if isinstance(value, list):
            return [self._masked(v, self._into(branches, str(i))) for i, v in enumerate(value)]
        return value

    def _into(self, branches: list[_Branch], segment: str) -> list[_Branch]:
        found = [branch[segment] for branch in branches if segment in branch]
        return [*found, self._paths[_ITEM]] if segment.isdigit() and _ITEM in self._paths else found


def _masked_layout(value: Json, *, obscured: bool = False) -> Json:
    """Components, without the values that obscured fields were given as plain text."""
    if isinstance(value, list):
        return list(map(_masked_layout, value))
    if not isinstance(value, dict):
        return value
    obscured = obscured or _is_obscured(value)
    masked = {
        key: _masked_layout(each, obscured=obscured and key == "properties")
        for key, each in value.items()
    }
    if obscured and value.get("value") and not isinstance(value["value"], dict):
        masked["value"] = MASK
    return masked


def _is_obscured(component: JsonObject) -> bool:
    """In either dialect, and however a tree's input spells its type."""
    nested = component.get("properties")
    return any(
        each.get("variant") == "obscured" or "password" in (each.get("inputType"), each.get("type"))
        for each in (component, nested if isinstance(nested, dict) else {})
    )


def _bound_to(value: Json) -> list[str]:
    if not (pointer := pointer_of(value, "/")):
        return []
    path = pointer.rstrip("/")
    return [path] if value["path"].startswith("/") else [path or _ITEM, _ITEM + path]


def _ends(branches: list[_Branch]) -> bool:
    return any(None in branch for branch in branches)
