"""The simplest statements, for the path that every event takes.

Building a query costs the ORM several times what running it costs the database, and ingestion
runs the same few all day. These are built once. They send no signals and apply no defaults.
"""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Field, Model
from django.db.models.expressions import Col

from taskbay.internals.databases import converters_of

M = TypeVar("M", bound=Model)
Column: TypeAlias = "Field[Any, Any]"
Converter: TypeAlias = tuple[int, Callable[..., Any], Col]


def select(
    model: type[M], where: Mapping[str, object], names: tuple[str, ...] = (), *, lock: bool = False
) -> list[M]:
    """Rows in no order. `names` is `only()`, and `lock` is `select_for_update(no_key=True)`.

    A set in `where` stands for any of its values.
    """
    connection = connections[DEFAULT_DB_ALIAS]
    conditions, parameters = [], []
    for name, wanted in where.items():
        field = _field(model, name)
        values = wanted if isinstance(wanted, set) else {wanted}
        if not values:
            return []
        if wanted is None:
            conditions.append(f'"{field.column}" IS NULL')
        elif isinstance(wanted, bool):  # A partial index is no use to a query with a parameter.
            conditions.append(f'{"" if wanted else "NOT "}"{field.column}"')
        else:
            conditions.append(f'"{field.column}" IN ({_slots(len(values))})')
            parameters += [field.get_db_prep_save(value, connection) for value in values]
    start, attributes, converters = _select(model, names)
    sql = f"{start} WHERE {' AND '.join(conditions)}"
    if lock and connection.features.has_select_for_update:
        sql += " FOR NO KEY UPDATE"
    with connection.cursor() as cursor:
        cursor.execute(sql, parameters)
        found = list(map(list, cursor.fetchall()))
    for row in found:
        for index, convert, column in converters:
            row[index] = convert(row[index], column, connection)
    return [model.from_db(DEFAULT_DB_ALIAS, attributes, row) for row in found]


def find(model: type[M], pk: object, *, lock: bool = False) -> M | None:
    return next(iter(select(model, {"pk": pk}, lock=lock)), None)


def get(model: type[M], pk: object, *, lock: bool = False) -> M:
    if found := find(model, pk, lock=lock):
        return found
    raise model.DoesNotExist  # type: ignore[attr-defined]


def update(instance: Model, names: Sequence[str]) -> None:
    """Write some of an instance's fields, named as attributes (`question_id`)."""
    model = type(instance)
    values = {name: getattr(instance, name) for name in (*names, "pk")}
    with connections[DEFAULT_DB_ALIAS].cursor() as cursor:
        cursor.execute(_update(model, tuple(names)), _prepare(model, values))


def insert(
    model: type[Model],
    shared: Mapping[str, object],
    names: Sequence[str] = (),
    rows: Sequence[Sequence[str | int | None]] = ((),),
) -> None:
    """Insert rows that have the `shared` values, and for `names` their own, taken as they are."""
    common = _prepare(model, shared)
    columns = _columns(model, (*shared, *names))
    target = f'"{model._meta.db_table}" ({", ".join(columns)})'
    connection = connections[DEFAULT_DB_ALIAS]
    with connection.cursor() as cursor:
        # psycopg takes longer to parse thousands of placeholders than PostgreSQL to store the rows.
        if connection.vendor == "postgresql" and len(rows) > 1:
            with connection.wrap_database_errors, cursor.copy(f"COPY {target} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row((*common, *row))
        else:
            values = ", ".join([f"({_slots(len(columns))})"] * len(rows))
            parameters = [value for row in rows for value in (*common, *row)]
            cursor.execute(f"INSERT INTO {target} VALUES {values}", parameters)


def _slots(count: int) -> str:
    return ", ".join(["%s"] * count)


def _prepare(model: type[Model], values: Mapping[str, object]) -> list[Any]:
    connection = connections[DEFAULT_DB_ALIAS]
    return [_field(model, name).get_db_prep_save(v, connection) for name, v in values.items()]


@functools.cache
def _field(model: type[Model], name: str) -> Column:
    field = model._meta.pk if name == "pk" else model._meta.get_field(name)
    assert isinstance(field, Field)
    return field


def _columns(model: type[Model], names: Sequence[str]) -> list[str]:
    return [f'"{_field(model, name).column}"' for name in names]


@functools.cache
def _update(model: type[Model], names: tuple[str, ...]) -> str:
    *assignments, key = (f"{column} = %s" for column in _columns(model, (*names, "pk")))
    return f'UPDATE "{model._meta.db_table}" SET {", ".join(assignments)} WHERE {key}'


@functools.cache
def _select(model: type[Model], names: tuple[str, ...]) -> tuple[str, list[str], list[Converter]]:
    fields = [field for field in model._meta.concrete_fields if not names or field.name in names]
    attributes = [field.attname for field in fields]
    sql = f'SELECT {", ".join(_columns(model, attributes))} FROM "{model._meta.db_table}"'
    converters = [
        (index, *converter)
        for index, field in enumerate(fields)
        for converter in converters_of(field)
    ]
    return sql, attributes, converters
