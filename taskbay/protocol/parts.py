"""The parts that messages and artifacts are made of."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace
from typing import TypeAlias

from taskbay.protocol.exactjson import Json, JsonObject
from taskbay.protocol.text import rejoin


@dataclass(frozen=True, slots=True, kw_only=True)
class _Described:
    media_type: str = ""
    filename: str = ""
    metadata: JsonObject = field(default_factory=dict)

    @property
    def full_type(self) -> str:
        """The type as the sender gave it."""
        declared = self.media_type or self.metadata.get("mimeType")
        return declared if isinstance(declared, str) else ""

    @property
    def declared_type(self) -> str:
        """Likewise, in lower case and without parameters."""
        return self.full_type.partition(";")[0].strip().lower()


@dataclass(frozen=True, slots=True)
class TextPart(_Described):
    text: str
    # It is no further chunk of the text before it. `taskbay.protocol.chunks` finds that out.
    is_apart: bool = field(default=False, kw_only=True, repr=False, compare=False)


@dataclass(frozen=True, slots=True)
class DataPart(_Described):
    data: Json
    # Over A2A 0.3, it travels as `{"value": data}`. That is no part of what it says, or is stored.
    wrapped: bool = field(default=False, compare=False, kw_only=True)


@dataclass(frozen=True, slots=True)
class UrlPart(_Described):
    """An address that the sender named. Nothing ever fetches it."""

    url: str


@dataclass(frozen=True, slots=True)
class RawPart(_Described):
    """Inline bytes, on their way in or out. What we store is a `FilePart`."""

    raw: bytes = field(repr=False)
    # If `raw` was decoded from base64 twice, which is a guess: the bytes after the first time.
    once: bytes = field(default=b"", repr=False, compare=False)


@dataclass(frozen=True, slots=True)
class FilePart(_Described):
    """Bytes that we received and archived. No wire format can produce one."""

    digest: str
    size: int
    detected_type: str = ""
    once_digest: str = ""  # Of `RawPart.once`.

    @property
    def url(self) -> str:
        return url_of(self.digest)

    @property
    def once_url(self) -> str:
        return self.once_digest and url_of(self.once_digest)


@dataclass(frozen=True, slots=True)
class BrokenPart(_Described):
    """A file whose bytes could not be decoded. The rest of its message stands."""

    error: str


@dataclass(frozen=True, slots=True)
class UnknownPart(_Described):
    """A kind of part that we do not know, kept as it came."""

    value: JsonObject


Part: TypeAlias = TextPart | DataPart | UrlPart | RawPart | FilePart | BrokenPart | UnknownPart

_STORED_KINDS: dict[str, type[Part]] = {
    "text": TextPart,
    "data": DataPart,
    "url": UrlPart,
    "file": FilePart,
    "broken": BrokenPart,
    "unknown": UnknownPart,
}
_STORED_NAMES = {kind: name for name, kind in _STORED_KINDS.items()}
_FIELDS = {
    kind: [each.name for each in fields(kind) if each.name != "wrapped"] for kind in _STORED_NAMES
}
_KINDS_OF_TEXT = ("adk_thought", "kagent_thought")
_OPTIONAL = {"once_digest", "is_apart", *(described.name for described in fields(_Described))}


def url_of(digest: str) -> str:
    return f"/api/artifacts/{digest}"


def to_stored(part: Part) -> JsonObject:
    stored: JsonObject = {"kind": _STORED_NAMES[type(part)]}
    for name in _FIELDS[type(part)]:
        if (value := getattr(part, name)) or name not in _OPTIONAL:
            stored[name] = value
    return stored


def from_stored(stored: JsonObject) -> Part:
    values = dict(stored)
    return _STORED_KINDS[values.pop("kind")](**values)


def is_file(part: Part) -> bool:
    """Whether it is bytes that we hold, or text or data that its sender has named as a file."""
    is_named = bool(part.filename) and isinstance(part, TextPart | DataPart)
    return is_named or isinstance(part, FilePart)


def continues(first: Part, second: Part) -> bool:
    """Whether `second` is a further chunk of the text in `first`."""
    return (
        isinstance(first, TextPart)
        and isinstance(second, TextPart)
        and not second.is_apart
        and second.declared_type in ("", first.declared_type)
        and second.filename in ("", first.filename)
        and all(first.metadata.get(mark) == second.metadata.get(mark) for mark in _KINDS_OF_TEXT)
    )


def runs_in(parts: Iterable[Part]) -> list[list[Part]]:
    """Each part that continues no other, with those that continue it."""
    runs: list[list[Part]] = []
    for part in parts:
        if runs and continues(runs[-1][0], part):
            runs[-1].append(part)
        else:
            runs.append([part])
    return runs


def join_text(parts: Iterable[Part]) -> tuple[Part, ...]:
    """Join each run of text chunks, with nothing between them."""
    return tuple(
        replace(first, text=rejoin(text_of(itertools.chain([first], rest))))
        if rest and isinstance(first, TextPart)
        else first
        for first, *rest in runs_in(parts)
    )


def text_of(parts: Iterable[Part], separator: str = "") -> str:
    return separator.join(part.text for part in parts if isinstance(part, TextPart))
