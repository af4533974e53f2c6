"""Typed access to a JSON object, with errors that name the field."""

from collections.abc import Iterator
from typing import TypeVar

from taskbay.protocol.exactjson import Json, JsonObject, Malformed

MAX_ID_LENGTH = 400

T = TypeVar("T")

_NOUNS = {str: "a string", bool: "true or false", list: "an array", dict: "an object"}


class Fields:
    """A JSON object at `path`. Null counts as absent, and unknown fields are let be."""

    __slots__ = ("path", "value")

    def __init__(self, value: Json, path: str = "") -> None:
        if not isinstance(value, dict):
            raise Malformed(f"{path or 'The body'} must be an object.")
        self.value: JsonObject = value
        self.path = path

    def __contains__(self, name: str) -> bool:
        return self.value.get(name) is not None

    def locate(self, name: str) -> str:
        return f"{self.path}.{name}" if self.path else name

    def get(self, name: str, kind: type[T]) -> T | None:
        value = self.value.get(name)
        if value is not None and not isinstance(value, kind):
            raise Malformed(f"{self.locate(name)} must be {_NOUNS[kind]}.")
        return value

    def require(self, name: str, kind: type[T]) -> T:
        value = self.get(name, kind)
        if value is None or value == "":
            raise Malformed(f"{self.locate(name)} is required.")
        return value

    def text(self, name: str) -> str:
        value = self.value.get(name, "")
        return value if isinstance(value, str) else self.get(name, str) or ""

    def id(self, name: str, *, required: bool = False) -> str:
        value = self.text(name) or (self.require(name, str) if required else "")
        if len(value) > MAX_ID_LENGTH:
            raise Malformed(f"{self.locate(name)} may have at most {MAX_ID_LENGTH} characters.")
        return value

    def mapping(self, name: str) -> JsonObject:
        return self.get(name, dict) or {}

    def strings(self, name: str) -> tuple[str, ...]:
        return tuple(item for item in self.get(name, list) or () if isinstance(item, str))

    def child(self, name: str, *, required: bool = False) -> "Fields":
        if not isinstance(value := self.value.get(name), dict):
            value = self.require(name, dict) if required else self.mapping(name)
        return Fields(value, self.locate(name))

    def children(self, name: str) -> Iterator["Fields"]:
        for index, item in enumerate(self.get(name, list) or ()):
            yield Fields(item, f"{self.locate(name)}[{index}]")
