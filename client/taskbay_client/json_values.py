"""Python values as the JSON that a person reads, and what they entered as Python values again."""

import dataclasses
import inspect
import sys
from collections import abc
from contextlib import suppress
from datetime import date, time
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from types import NoneType, SimpleNamespace, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints
from uuid import UUID

from taskbay_client.exactjson import Json, canonical

# Stands for the earlier value where there is none.
NOTHING: Any = object()

_COLLECTIONS = list, tuple, set, frozenset
_CONCRETE: dict[Any, type] = {
    **dict.fromkeys([abc.Sequence, abc.MutableSequence, abc.Collection, abc.Iterable], list),
    **dict.fromkeys([abc.Mapping, abc.MutableMapping], dict),
    **dict.fromkeys([abc.Set, abc.MutableSet], set),
}


def to_json(value: Any) -> Json:
    """Raises `TypeError` for what a person could not be shown whole."""
    match value:
        case Enum():
            return to_json(value.value)
        case None | bool() | int() | float() | Decimal() | str():
            return value
        case date() | time():
            return value.isoformat()
        case UUID() | PurePath():
            return str(value)
        case list() | tuple():
            return [to_json(item) for item in value]
        case set() | frozenset():
            return sorted(map(to_json, value), key=canonical)
        case dict():
            return {name: to_json(item) for name, item in value.items()}
        case type():
            pass
        case _ if dataclasses.is_dataclass(value):
            return {f.name: to_json(getattr(value, f.name)) for f in dataclasses.fields(value)}
        case _ if hasattr(value, "model_dump"):
            # By its attributes, since a dump leaves out or rewrites what the model tells it to.
            return to_json(dict(value))
    raise TypeError(f"A {type(value).__name__} cannot be shown as JSON.")


def from_json(value: Json, hint: Any, was: Any = NOTHING) -> Any:
    """The value with the type of `hint`, or else of what it `was`. Raises `ValueError`."""
    if was is not NOTHING and canonical(to_json(was)) == canonical(value):
        return was
    hint = bare(hint)
    if get_origin(hint) in (Union, UnionType):
        # The type that it had comes first, so that a date in a `str | date` stays a date.
        for member in sorted(get_args(hint), key=lambda each: each is not type(was)):
            with suppress(ValueError):
                return from_json(value, member, was)
    elif get_origin(hint) is Literal:
        for option in get_args(hint):
            if canonical(to_json(option)) == canonical(value):
                return option
    else:
        # Whatever a class's own constructor raises, the value does not fit.
        with suppress(Exception):
            return _build(value, _class_of(hint, value, was), get_args(hint), was)
    raise ValueError(f"{canonical(value)[:100]} does not fit its type.")


def bare(hint: Any) -> Any:
    """Without `Annotated`, `NewType` and `type` statements around it."""
    if get_origin(hint) is Annotated:
        return bare(get_args(hint)[0])
    inner = getattr(hint, "__supertype__", None) or getattr(hint, "__value__", None)
    return bare(inner) if inner else hint


def resolve(annotation: Any, module: str) -> Any:
    """One at a time, since another may name what was imported only for the type checker."""
    holder = SimpleNamespace(__annotations__={"it": annotation})
    try:
        return get_type_hints(holder, vars(sys.modules[module]))["it"]
    except Exception:
        return Any


def hints_of(kind: type) -> dict[str, Any]:
    return {
        name: resolve(annotation, base.__module__)
        for base in reversed(kind.__mro__)
        for name, annotation in inspect.get_annotations(base).items()
    }


def _class_of(hint: Any, value: Json, was: Any) -> Any:
    kind = get_origin(hint) or hint
    if kind in (Any, object) or not isinstance(kind, type):
        # An untyped `40` may be an amount, which a person can make 12.5.
        is_open = was is None or was is NOTHING or (type(was), type(value)) == (int, float)
        return type(value if is_open else was)
    kind = _CONCRETE.get(kind, kind)
    is_record = dataclasses.is_dataclass(kind) or hasattr(kind, "model_validate")
    return type(was) if is_record and isinstance(was, kind) else kind


def _build(value: Json, kind: Any, args: tuple[Any, ...], was: Any) -> Any:
    is_number = type(value) in (int, float, Decimal)
    if issubclass(kind, Enum):
        return from_json(value, Literal[tuple(kind)])
    if kind in (NoneType, bool, str) and type(value) is kind:
        return value
    if kind in (int, float, Decimal) and is_number:
        number = kind(Decimal(str(value)))
        if canonical(number) == canonical(value):
            return number
    elif issubclass(kind, date | time):
        return kind.fromisoformat(value)
    elif issubclass(kind, UUID | PurePath) and isinstance(value, str):
        return kind(value)
    elif issubclass(kind, _COLLECTIONS) and isinstance(value, list):
        return _collection(value, kind, args, was)
    elif isinstance(value, dict):
        return _record(value, kind, args, was)
    raise ValueError


def _collection(value: list[Json], kind: Any, args: tuple[Any, ...], was: Any) -> Any:
    is_named = hasattr(kind, "_fields")
    if is_named:
        hints = [hints_of(kind).get(name, Any) for name in kind._fields]
    elif kind is tuple and args and args[-1] is not ...:
        hints = list(args)
    else:
        hints = [args[0] if args else Any] * len(value)
    earlier = list(was) if isinstance(was, _COLLECTIONS) and was else [NOTHING]
    items = [
        from_json(item, hint, earlier[min(index, len(earlier) - 1)])
        for index, (item, hint) in enumerate(zip(value, hints, strict=True))
    ]
    return kind(*items) if is_named else kind(items)


def _record(value: dict[str, Json], kind: Any, args: tuple[Any, ...], was: Any) -> Any:
    hints, other = hints_of(kind), args[1] if len(args) == 2 else Any

    def earlier(name: str) -> Any:
        return was.get(name, NOTHING) if isinstance(was, dict) else getattr(was, name, NOTHING)

    if issubclass(kind, dict):
        is_typed = hasattr(kind, "__required_keys__")
        if is_typed and not kind.__required_keys__ <= value.keys() <= hints.keys():
            raise ValueError
        return {n: from_json(item, hints.get(n, other), earlier(n)) for n, item in value.items()}
    fields = {n: from_json(item, hints.get(n, Any), earlier(n)) for n, item in value.items()}
    if dataclasses.is_dataclass(kind) and isinstance(kind, type):
        built = kind(**{f.name: fields[f.name] for f in dataclasses.fields(kind) if f.init})
    else:
        built = kind.model_validate(fields, by_name=True)
    # A default, a validator or `__post_init__` must not make it other than what was approved.
    if canonical(to_json(built)) != canonical(to_json(fields)):
        raise ValueError
    return built
