"""ORM queries that are compiled once, for the paths that every send and every frame take.

The ORM takes ten times longer to build such a query than the database takes to run it. A prepared
function is called with placeholders, so it must not look at its arguments. These may be UUIDs,
integers, times and None. It is compiled once for each number of them.
"""

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any, TypeAlias
from uuid import UUID

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.utils import CursorWrapper
from django.db.models import Expression, Field, QuerySet

from taskbay.internals.databases import Compiled, compiled_select, compiled_update

Value: TypeAlias = UUID | int | datetime | None
Update: TypeAlias = tuple[QuerySet[Any, Any], Mapping[str, object]]


def select(build: Callable[..., QuerySet[Any, Any]]) -> Callable[..., list[Any]]:
    """For a function that returns a queryset or a `values_list()`. Calling it gives the rows."""
    compiled = _by_count(lambda *slots: compiled_select(build(*slots)))

    @functools.wraps(build)
    def run(*arguments: Value) -> list[Any]:
        with _executed(statement := compiled(len(arguments)), arguments) as cursor:
            return statement.read(cursor.fetchall())

    return run


def update(build: Callable[..., Update]) -> Callable[..., int]:
    """For one that returns rows and their new values. Calling it now writes and counts them."""
    compiled = _by_count(lambda *slots: compiled_update(*build(*slots)))

    @functools.wraps(build)
    def run(*arguments: Value) -> int:
        with _executed(compiled(len(arguments)), arguments) as cursor:
            return int(cursor.rowcount)

    return run


class _Slot(Expression):
    def __init__(self, index: int) -> None:
        super().__init__(Field())
        self.index = index

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        return "%s", [self]


def _by_count(compile_with: Callable[..., Compiled]) -> Callable[[int], Compiled]:
    return functools.lru_cache(32)(lambda count: compile_with(*map(_Slot, range(count))))


@contextmanager
def _executed(statement: Compiled, arguments: Sequence[Value]) -> Iterator[CursorWrapper]:
    connection = connections[DEFAULT_DB_ALIAS]
    values = [_stored(connection, argument) for argument in arguments]
    bound = [
        values[each.index] if isinstance(each, _Slot) else each for each in statement.parameters
    ]
    with connection.cursor() as cursor:
        cursor.execute(statement.sql, bound)
        yield cursor


def _stored(connection: BaseDatabaseWrapper, value: Value) -> Any:
    match value:
        case UUID():
            return value if connection.features.has_native_uuid_field else value.hex
        case datetime():
            return connection.ops.adapt_datetimefield_value(value)
        case int() | None:
            return value
    raise TypeError(f"Only its field knows how to store a {type(value).__name__}.")
