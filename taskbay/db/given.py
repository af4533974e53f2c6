"""Statements over many rows that are given as one JSON parameter.

The text of such a statement is the same for any number of rows, so it is built once, and neither
the driver nor the database has placeholders to parse for each row.
"""

import functools
import json
from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import Any, NamedTuple, TypeAlias
from uuid import UUID

from django.db import connection
from django.db.models import Field, Model, QuerySet
from django.db.models.expressions import RawSQL

# Each value as it is stored, or a UUID.
Rows: TypeAlias = Iterable[Sequence[str | int | UUID | None]]

_encoder = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=attrgetter("hex"))


def table(**types: str) -> str:
    """SQL for a table `given` with columns of these PostgreSQL types, and `number` from 0.

    Its one parameter is `rows(…)`.
    """
    if connection.vendor == "sqlite":
        source, number = "json_each(%s)", "key"
        values = [f"json_extract(value, '$[{index}]')" for index in range(len(types))]
    else:
        source, number = "jsonb_array_elements(%s::jsonb) WITH ORDINALITY", "ordinality - 1"
        values = [f"(value ->> {index})::{each}" for index, each in enumerate(types.values())]
    columns = ", ".join(f'{value} AS "{name}"' for value, name in zip(values, types, strict=True))
    return f"(SELECT {number} AS number, {columns} FROM {source}) AS given"


def rows(values: Rows) -> str:
    return _encoder.encode(list(values))


def column(name: str) -> RawSQL:
    """For a queryset that `lookup` will run for each given row."""
    return RawSQL(f'given."{name}"', ())


def fetch(sql: str, *parameters: object) -> list[Any]:
    with connection.cursor() as cursor:
        cursor.execute(sql, parameters)
        return cursor.fetchall()


class Lookup(NamedTuple):
    sql: str
    parameters: tuple[object, ...]

    def __call__(self, values: Rows) -> list[Any]:
        """For each row in order, what each queryset found, or None."""
        return fetch(self.sql, *self.parameters, rows(values))


def lookup(*querysets: QuerySet[Any, Any], **types: str) -> Lookup:
    """Each queryset finds at most one value for a given row. Compiling is the costly part."""
    compiled = [each.order_by().query.sql_with_params() for each in querysets]
    found = ", ".join(f"({sql})" for sql, _ in compiled)
    parameters = tuple(each for _, own in compiled for each in own)
    return Lookup(f"SELECT {found} FROM {table(**types)} ORDER BY number", parameters)


def insert(model: type[Model], names: tuple[str, ...], values: Rows, **shared: object) -> None:
    """Insert rows that have their own values for `names`, and all the `shared` ones."""
    if values := list(values):
        _execute(_insert(model, names, tuple(shared)), model, shared, values)


def update(model: type[Model], names: tuple[str, ...], values: Rows, **shared: object) -> None:
    """Likewise for stored rows. The first of `names` is their primary key."""
    if values := list(values):
        _execute(_update(model, names, tuple(shared)), model, shared, values)


def _execute(sql: str, model: type[Model], shared: dict[str, object], values: Rows) -> None:
    with connection.cursor() as cursor:
        common = (_field(model, name).get_db_prep_save(v, cursor.db) for name, v in shared.items())
        cursor.execute(sql, [*common, rows(values)])


@functools.cache
def _insert(model: type[Model], names: tuple[str, ...], shared: tuple[str, ...]) -> str:
    columns, values, source = _parts(model, names, shared)
    target = f'"{model._meta.db_table}" ({", ".join(columns)})'
    return f"INSERT INTO {target} SELECT {', '.join(values)} FROM {source} ORDER BY number"


@functools.cache
def _update(model: type[Model], names: tuple[str, ...], shared: tuple[str, ...]) -> str:
    columns, values, source = _parts(model, names, shared)
    pairs = [f"{name} = {value}" for name, value in zip(columns, values, strict=True)]
    target, key = f'"{model._meta.db_table}"', pairs.pop(len(shared))
    return f"UPDATE {target} SET {', '.join(pairs)} FROM {source} WHERE {target}.{key}"


def _parts(
    model: type[Model], names: tuple[str, ...], shared: tuple[str, ...]
) -> tuple[list[str], list[str], str]:
    columns = [f'"{_field(model, name).column}"' for name in (*shared, *names)]
    values = ["%s"] * len(shared) + [f'given."own_{name}"' for name in names]
    types = {f"own_{name}": str(_field(model, name).cast_db_type(connection)) for name in names}
    return columns, values, table(**types)


def _field(model: type[Model], name: str) -> "Field[Any, Any]":
    field = model._meta.get_field(name)
    assert isinstance(field, Field)
    return field
