"""A tree as its messages have left it. A patch applies whole, or not at all."""

import re
from dataclasses import dataclass, field

from a2ui import limits
from a2ui.limits import Json, JsonObject, Rejected, quoted
from a2ui.messages import Message, Verb
from a2ui.tree.registry import COMPONENT_REGISTRY

_PATH = re.compile(r"(?:[\w-]+(?:\[\d{1,6}\])*(?:\.(?!\Z)|\Z))*", re.ASCII)
_SEGMENT = re.compile(r"[\w-]+", re.ASCII)


@dataclass(frozen=True, slots=True)
class State:
    """Every node has its properties inline. The rest is a person's answer, by node id."""

    root: JsonObject = field(default_factory=dict)
    entered: JsonObject = field(default_factory=dict)
    pressed: str = ""


def apply(state: State, message: Message) -> State:
    """Raises `Rejected`."""
    body = message.body
    if message.verb is Verb.REPLACE:
        root = _Reader().node(body)
    elif "value" not in body:
        raise Rejected("An update needs a value. To remove something, send null.")
    else:
        root = _patched(state.root, _segments(body.get("path")), body["value"])
    limits.check_layout(root)
    _Reader().node(root)
    return State(root)


def owner_of(root: JsonObject, path: str) -> JsonObject:
    """The node whose property a patch has just set."""
    node, segments = root, _segments(path)
    while len(segments) > 2 and segments[0] == "children":
        node, segments = _item(node["children"], segments[1]), segments[2:]
    return node


class _Reader:
    """Checks the shape and size of a tree, and moves what is under `properties` inline."""

    def __init__(self) -> None:
        self._count = 0

    def node(self, given: Json, depth: int = 1) -> JsonObject:
        self._count += 1
        if self._count > limits.COMPONENTS:
            raise Rejected(f"A tree may have at most {limits.COMPONENTS} components.")
        if depth > limits.DEPTH:
            raise Rejected(f"Components may nest at most {limits.DEPTH} levels deep.")
        if not isinstance(given, dict) or not isinstance(given.get("type"), str):
            raise Rejected("Each component must be an object with the string type.")
        node = dict(given)
        nested = node.pop("properties", None) or {}
        if not isinstance(nested, dict):
            raise Rejected("properties must be an object.")
        if node["type"] == "input" and "type" in nested:
            node.setdefault("inputType", nested["type"])
        node = {key: each for key, each in nested.items() if key != "properties"} | node
        limits.check_options(node.get("options"))
        children = node.get("children") or []
        if not isinstance(children, list):
            raise Rejected("children must be a list.")
        return node | {"children": [self.node(child, depth + 1) for child in children]}


def _segments(path: Json) -> list[str]:
    if not isinstance(path, str):
        raise Rejected("An update needs a path, such as children[1].")
    segments = _SEGMENT.findall(path[: limits.PATH_LENGTH])
    limits.check_path(path, segments)
    if not _PATH.fullmatch(path):
        raise Rejected(f"The path {quoted(path)} is not of the form children[1].value.")
    return segments


def _patched(node: JsonObject, path: list[str], value: Json) -> JsonObject:
    """A copy of a node with a value at a path. What the patch changes must be valid."""
    match path:
        case []:
            return _checked(value)
        case ["children", index, *rest] if rest:
            child = _patched(_item(node["children"], index), rest, value)
            return node | {"children": _put(node["children"], [index], child)}
        case ["children", index]:
            value = None if value is None else _checked(value)
            return node | {"children": _put(node["children"], [index], value)}
        case ["children"]:
            children = _Reader().node(node | {"children": value})["children"]
            return node | {"children": [_checked(child) for child in children]}
        case ["properties"]:
            changed = {"type": node["type"], "properties": value}
        case ["properties", *rest] | rest:
            changed = _put(node, rest, value)
    return _checked(changed | {"children": []}) | {"children": node["children"]}


def _checked(value: Json) -> JsonObject:
    """A type that is not registered passes, and is drawn as a placeholder."""
    limits.check_layout(value)
    pending = [node := _Reader().node(value)]
    while pending:
        each = pending.pop()
        if component := COMPONENT_REGISTRY.get(each["type"]):
            component.check(each)
            pending += each["children"]
    return node


def _item(holder: Json, key: str) -> Json:
    if isinstance(holder, dict) and key in holder:
        return holder[key]
    if isinstance(holder, list) and key.isdigit() and int(key) < len(holder):
        return holder[int(key)]
    raise Rejected(f"The update's path leads nowhere: there is nothing at {quoted(key)}.")


def _put(holder: Json, path: list[str], value: Json) -> Json:
    """Null removes what is there, and the index after a list's last adds to it."""
    key, *rest = path
    if rest:
        value = _put(_item(holder, key), rest, value)
    if isinstance(holder, dict):
        others = {name: each for name, each in holder.items() if name != key}
        return others if value is None else others | {key: value}
    if isinstance(holder, list) and value is not None and key == str(len(holder)):
        return [*holder, value]
    _item(holder, key)
    return [*holder[: int(key)], *([] if value is None else [value]), *holder[int(key) + 1 :]]
