"""JSON that keeps every digit, and the digest of an action as Taskbay computes it."""

import hashlib
import json
from collections.abc import Mapping
from decimal import Decimal
from typing import Any, TypeAlias

Json: TypeAlias = Any
JsonObject: TypeAlias = dict[str, Any]

_LARGEST_FLOAT_EXPONENT = 308


def loads(text: str | bytes) -> Json:
    """A number that a float cannot hold is a `Decimal`."""
    return json.loads(text, parse_float=_fraction)


def dumps(value: Json) -> str:
    return _write(value, canonical=False)


def canonical(value: Json) -> str:
    """The same text for the same value: `40.0` is `40`, but `true` is not `1`."""
    return _write(value, canonical=True)


def digest(value: Json) -> str:
    return hashlib.sha256(canonical(value).encode(errors="backslashreplace")).hexdigest()


def given(fields: Mapping[str, Json]) -> JsonObject:
    """Without those that are None."""
    return {name: value for name, value in fields.items() if value is not None}


def _fraction(literal: str) -> float | Decimal:
    exact, nearest = Decimal(literal), float(literal)
    return nearest if Decimal(repr(nearest)) == exact else exact


def _write(value: Json, *, canonical: bool) -> str:
    def write(value: Json) -> str:
        match value:
            case dict():
                if not all(isinstance(name, str) for name in value):
                    raise TypeError("The keys of a JSON object must be strings.")
                names = sorted(value) if canonical else value
                return "{" + ",".join(f"{write(name)}:{write(value[name])}" for name in names) + "}"
            case list() | tuple():
                return "[" + ",".join(map(write, value)) + "]"
            case float() | Decimal():
                return _number(Decimal(str(value)))
        return json.dumps(value, ensure_ascii=not canonical)

    return write(value)


def _number(exact: Decimal) -> str:
    if not exact.is_finite():
        raise ValueError(f"JSON has no {exact}.")
    if exact.adjusted() <= _LARGEST_FLOAT_EXPONENT and exact == exact.to_integral_value():
        return str(int(exact))
    return str(_fraction(str(exact)))
