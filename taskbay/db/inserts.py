"""Many rows in one statement. `bulk_create` spends far longer on a row than the database does."""

from collections.abc import Mapping, Sequence

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Field, Model


def insert_rows(
    model: type[Model],
    shared: Mapping[str, object],
    names: Sequence[str],
    rows: Sequence[Sequence[str | int | None]],
) -> None:
    """Insert rows that have the `shared` values, and plain ones of their own for `names`.

    Only the shared values pass through their fields, and no default applies.
    """
    connection = connections[DEFAULT_DB_ALIAS]
    fields = [_field(model, name) for name in (*shared, *names)]
    common = [
        f.get_db_prep_save(v, connection) for f, v in zip(fields, shared.values(), strict=False)
    ]
    table = connection.ops.quote_name(model._meta.db_table)
    columns = ", ".join(connection.ops.quote_name(str(field.column)) for field in fields)
    values = ", ".join([f"({', '.join(['%s'] * len(fields))})"] * len(rows))
    with connection.cursor() as cursor:
        cursor.execute(
            f"INSERT INTO {table} ({columns}) VALUES {values}",
            [value for row in rows for value in (*common, *row)],
        )


def _field(model: type[Model], name: str) -> "Field[object, object]":
    field = model._meta.get_field(name)
    assert isinstance(field, Field)
    return field
