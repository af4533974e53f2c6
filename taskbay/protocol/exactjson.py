"""JSON that keeps every digit and every code unit, within the stated limits."""

import functools
import hashlib
import re
from collections.abc import Iterator
from decimal import Decimal, InvalidOperation
from typing import Any, TypeAlias

import simplejson
from simplejson.decoder import scanstring  # type: ignore[attr-defined]
from simplejson.scanner import py_make_scanner  # type: ignore[attr-defined]

from taskbay.protocol import slices

MAX_BYTES = 64 * 1024 * 1024
MAX_DEPTH = 128

Json: TypeAlias = Any
JsonObject: TypeAlias = dict[str, Any]

_TOO_DEEP = f"JSON may nest at most {MAX_DEPTH} levels deep."
_LONGEST_WHOLE_FLOAT = 30
_ARRAY_START = re.compile(r"\s*\[\s*")
_ARRAY_END = re.compile(r"\]\s*\Z")
_AFTER_ITEM = re.compile(r"\s*(?:,\s*(?!\s|\])|(?=\]))")
_PAST_ESCAPES = re.compile(r"[^\\]{6}")
_LEAST_BYTES_A_VALUE = 1000


class Malformed(ValueError):
    """Input breaks its format. The message names the field or the cause."""


def _number(literal: str) -> int | float | Decimal:
    """Protobuf servers write 40 as 40.0, and a float cannot hold every decimal."""
    exact = Decimal(literal)
    if exact.adjusted() < _LONGEST_WHOLE_FLOAT and exact == exact.to_integral_value():
        return int(exact)
    nearest = float(literal)
    return nearest if Decimal(repr(nearest)) == exact else exact


def _scan_string(text: str, start: int, *options: object) -> tuple[str, int]:
    """Read a string in slices, which end where no escape can be under way."""
    end = start

    def pieces() -> Iterator[str]:
        nonlocal end
        while True:
            cut = _PAST_ESCAPES.search(text, end + slices.SLICE, end + 2 * slices.SLICE)
            source = text[end : cut.end()] + '"' if cut else text
            piece, stop = scanstring(source, 0 if cut else end, *options)
            yield piece
            if not cut or stop < len(source):
                end = end + stop if cut else stop
                return
            end = cut.end()
            slices.give_way()

    try:
        return slices.join(pieces()), end
    except simplejson.JSONDecodeError:  # Its position is within a slice.
        return scanstring(text, start, *options)  # type: ignore[no-any-return]


@functools.cache
def _decoder(*, tolerant: bool, in_slices: bool) -> simplejson.JSONDecoder:
    decoder: Any = simplejson.JSONDecoder(
        parse_float=_number, parse_constant=str if tolerant else None
    )
    if in_slices:
        decoder.parse_string = _scan_string
        decoder.scan_once = py_make_scanner(decoder)
    return decoder  # type: ignore[no-any-return]


def _decoder_for(text: str, *, tolerant: bool) -> simplejson.JSONDecoder:
    """Only the scanner in Python can read in slices, and it is slow for all but long strings."""
    is_sparse = len(text) >= slices.LARGE and (
        sum(text.count(",", each.start, each.stop) for each in slices.of(0, len(text)))
        < len(text) // _LEAST_BYTES_A_VALUE
    )
    return _decoder(tolerant=tolerant, in_slices=is_sparse)


_encoder = simplejson.JSONEncoder(separators=(",", ":"))
_canonical_encoder = simplejson.JSONEncoder(separators=(",", ":"), sort_keys=True)


def decode(body: bytes) -> str:
    try:
        return slices.decode(body, "utf-8-sig")
    except UnicodeDecodeError as error:
        raise Malformed(f"JSON must be UTF-8; byte {error.start} is not.") from None


def loads(text: str, *, from_agent: bool = False) -> Json:
    """Parse JSON from outside. Raises `Malformed`.

    Python writes `NaN` and `Infinity`, which JSON lacks. `from_agent` reads each as the string of
    its name, as protobuf spells it: that hides nothing from a person, and is JSON when written.
    """
    value, end = _read_value(text, 0, _decoder_for(text, tolerant=from_agent))
    if text[end:].strip():
        raise Malformed(f"Not valid JSON: more follows the value at character {end}.")
    return value


def load_each(text: str) -> Iterator[tuple[Json, str]]:
    """Yield the items of an agent's array, each with its exact source; or its one other value."""
    start = _ARRAY_START.match(text)
    if not start:
        yield loads(text, from_agent=True), text
        return
    position, decoder = start.end(), _decoder_for(text, tolerant=True)
    while not _ARRAY_END.match(text, position):
        value, end = _read_value(text, position, decoder)
        yield value, slices.copy(text, position, end)
        gap = _AFTER_ITEM.match(text, end)
        if not gap:
            raise Malformed(f"Not valid JSON: the array breaks off at character {end}.")
        position = gap.end()


def load_stored(text: str) -> Json:
    """Parse an event's original, or what `dumps` wrote, which may be past the depth limit."""
    return _decoder(tolerant=True, in_slices=False).decode(text)


def dumps(value: Json) -> str:
    """ASCII only, so that NUL and lone surrogates fit any database and any socket."""
    return _encoder.encode(value)


def canonical(value: Json) -> str:
    """The same text for equal values, whatever the order of their keys."""
    return _canonical_encoder.encode(value)


def digest(value: Json) -> str:
    return hashlib.sha256(canonical(value).encode()).hexdigest()


def digest_of_text(text: str) -> str:
    """The SHA-256 of its UTF-8, without a copy of all of that."""
    if len(text) < slices.LARGE:
        return hashlib.sha256(text.encode()).hexdigest()
    found = hashlib.sha256()
    for piece in slices.encode(text):
        found.update(piece)
    return found.hexdigest()


def _read_value(text: str, start: int, decoder: simplejson.JSONDecoder) -> tuple[Json, int]:
    try:
        value, end = decoder.raw_decode(text, start)
    except RecursionError:
        raise Malformed(_TOO_DEEP) from None
    except simplejson.JSONDecodeError as error:
        raise Malformed(f"Not valid JSON: {error}") from None
    except (ValueError, InvalidOperation):
        raise Malformed("Not valid JSON: a number is too long.") from None
    may_be_deep = end - start >= slices.LARGE or (
        text.count("[", start, end) + text.count("{", start, end) > MAX_DEPTH
    )
    if may_be_deep and nests_deeper(value, MAX_DEPTH):
        raise Malformed(_TOO_DEEP)
    return value, end


def nests_deeper(value: Json, limit: int) -> bool:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(limit):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, dict | list)
        ]
        if not level:
            break
    return bool(level)
