"""A table as gzipped JSON lines: its columns' names, then an array for each row.

Text goes through as the database holds it. Decoding and encoding an exact field again could only
lose something, such as the difference between a surrogate pair and two lone surrogates.
"""

import base64
import gzip
import json
from collections.abc import Iterator
from typing import IO, Any

from django.db import connection, models

_FETCH_ROWS = 100
_BATCH_BYTES = 1024 * 1024


def dump(model: type[models.Model], file: IO[bytes]) -> None:
    fields = [field for field in model._meta.concrete_fields if not field.generated]
    columns: list[Any] = [
        models.ExpressionWrapper(models.F(f.attname), models.TextField())
        if _is_text(f)
        else f.attname
        for f in fields
    ]
    rows = model._base_manager.order_by("pk").values_list(*columns)
    with gzip.GzipFile("", "wb", compresslevel=1, fileobj=file) as lines:
        lines.write(_line([field.name for field in fields]))
        for row in rows.iterator(_FETCH_ROWS):
            lines.write(_line(row))


def read(file: IO[bytes]) -> tuple[list[str], Iterator[bytes]]:
    """The columns' names, and the lines that follow them."""
    lines = gzip.GzipFile(fileobj=file, mode="rb")
    return json.loads(lines.readline()), lines


def load(model: type[models.Model], file: IO[bytes]) -> None:
    """Plain inserts, since saving a model would fill in defaults and send signals."""
    names, lines = read(file)
    by_name = {field.name: field for field in model._meta.concrete_fields}
    fields = [by_name[name] for name in names]
    quote = connection.ops.quote_name
    columns = ", ".join(quote(str(field.column)) for field in fields)
    places = ", ".join(["%s"] * len(fields))
    insert = f"INSERT INTO {quote(model._meta.db_table)} ({columns}) VALUES ({places})"
    with connection.cursor() as cursor:
        for batch in _batches(lines):
            cursor.executemany(insert, [list(map(_for_database, fields, row)) for row in batch])


def _is_text(field: "models.Field[Any, Any]") -> bool:
    return field.get_internal_type() == "TextField"


def _line(values: object) -> bytes:
    return json.dumps(values, separators=(",", ":"), default=_as_string).encode() + b"\n"


def _as_string(value: object) -> str:
    """In the forms that `Field.to_python` reads. Django's own encoder drops microseconds."""
    return base64.b64encode(value).decode() if isinstance(value, bytes | memoryview) else str(value)


def _for_database(field: "models.Field[Any, Any]", value: object) -> Any:
    if value is None or _is_text(field):
        return value
    return field.get_db_prep_save(field.to_python(value), connection)


def _batches(lines: Iterator[bytes]) -> Iterator[list[list[object]]]:
    batch, size = [], 0
    for line in lines:
        batch.append(json.loads(line))
        if (size := size + len(line)) >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
