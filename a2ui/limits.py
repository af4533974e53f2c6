"""What an agent may ask for, in either dialect, and the checks that hold it to that."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

import simplejson

Json: TypeAlias = Any
JsonObject: TypeAlias = dict[str, Any]

SURFACES = 8
COMPONENTS = 200
DEPTH = 20
OPTIONS = 50
TEXT_LENGTH = 5000
DATA_BYTES = 64 * 1024
LAYOUT_BYTES = 2 * 1024 * 1024
NAME_LENGTH = 200
PATH_LENGTH = 500
PATH_SEGMENTS = 64
# A surface remembers this many of its latest paths for obscured values: two for each component.
OBSCURED_PATHS = 2 * COMPONENTS

# Templates and repeated children multiply a small surface, so one drawing has a budget too.
DRAWN_NODES = 1000
DRAWN_CHARACTERS = 1_200_000
DRAWN_CELLS = 5000

FORBIDDEN_NAMES = frozenset({"__proto__", "constructor", "prototype"})

_DIGEST = re.compile("[0-9a-f]{16}")
_UNPRINTABLE = re.compile("[\x00\ud800-\udfff]")
_encoder = simplejson.JSONEncoder(separators=(",", ":"), ensure_ascii=False, sort_keys=True)


class Rejected(ValueError):
    """A message cannot be applied. The reason is written for the agent's author."""

    path = ""  # A JSON pointer to what is wrong, from the message's body.


@contextmanager
def within(segment: str | int) -> Iterator[None]:
    """Whatever is rejected in this block lies under that key or index."""
    try:
        yield
    except Rejected as rejection:
        rejection.path = f"/{segment}{rejection.path}"
        raise


def printable(text: str) -> str:
    return _UNPRINTABLE.sub("\ufffd", text)


def quoted(name: object) -> str:
    text = printable(str(name))
    return f"“{text[:60]}…”" if len(text) > 60 else f"“{text}”"


def as_text(value: Json) -> str:
    """Any value as a person reads it."""
    if value is None:
        return ""
    return printable(value if isinstance(value, str) else _encoder.encode(value))


def size_of(value: Json) -> int:
    return len(_encoder.encode(value).encode(errors="replace"))


def short_digest(*values: object) -> str:
    """A name for an element or a version of one, which holds nothing that an agent wrote."""
    return hashlib.blake2s(ascii(values).encode(), digest_size=8).hexdigest()


def is_digest(text: str) -> bool:
    return bool(_DIGEST.fullmatch(text))


def digest_of(value: Json) -> str:
    """The same for equal JSON, whatever the order of its keys."""
    return short_digest(_encoder.encode(value))


def walk(value: Json) -> Iterator[Json]:
    """A value and everything inside it."""
    pending = [value]
    while pending:
        yield (each := pending.pop())
        if isinstance(each, dict | list):
            pending += each.values() if isinstance(each, dict) else each


def check_layout(layout: Json) -> None:
    if size_of(layout) > LAYOUT_BYTES:
        raise Rejected(f"The components may take at most {LAYOUT_BYTES // 1024**2} MB.")
    if any(isinstance(each, str) and len(each) > TEXT_LENGTH for each in walk(layout)):
        raise Rejected(f"A text may have at most {TEXT_LENGTH:,} characters.")


def check_options(options: Json) -> None:
    if isinstance(options, list) and len(options) > OPTIONS:
        raise Rejected(f"A choice may have at most {OPTIONS} options.")


def check_path(path: str, segments: list[str]) -> None:
    if len(path) > PATH_LENGTH or len(segments) > PATH_SEGMENTS:
        raise Rejected(f"The path {quoted(path)} is too long.")
    if forbidden := FORBIDDEN_NAMES.intersection(segments):
        raise Rejected(f"A path may not name {min(forbidden)}.")
