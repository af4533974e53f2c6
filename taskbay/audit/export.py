"""Records as CSV that a spreadsheet opens without running any of it."""

import csv
import io
import re
from collections.abc import Iterable, Iterator

from taskbay.audit.models import Record, RecordQuerySet
from taskbay.protocol import exactjson
from taskbay.protocol.text import printable

_BATCH = 1000
_COLUMNS = ("id", "at", "actor", "action", "subject_type", "subject_id", "subject", "detail")

# Where a cell could begin as a formula. In some locales a spreadsheet also splits at semicolons.
_FORMULA = re.compile('(?:^|(?<=[;\t\r\n]))(?=[ "]*[=+@\uff1d\uff0b\uff0d\uff20-])|^(?=[\t\r\n])')
# What it would turn into a number or a date, and so change: `007`, `1e5`, `3-4`.
_NUMBER = re.compile(r"[\d.][\d.,:/eE+ -]*")


def as_csv(records: RecordQuerySet) -> Iterator[bytes]:
    """Newest first. Each piece is a query of its own, so no connection is held between them."""
    yield "\ufeff".encode() + _lines([_COLUMNS])  # Excel needs the mark to read UTF-8.
    rest = records = records.shown().order_by("-pk")
    while batch := list(rest[:_BATCH]):
        yield _lines(map(_row, batch))
        rest = records.filter(pk__lt=batch[-1].pk)


def as_text(cell: str) -> str:
    cell = printable(cell)
    return f"'{cell}" if _NUMBER.fullmatch(cell) else _FORMULA.sub("'", cell)


def _row(record: Record) -> list[object]:
    return [
        record.pk,
        record.at.isoformat(timespec="milliseconds"),
        as_text(record.actor),
        record.action,
        record.subject_type,
        record.subject_id,
        as_text(record.title),
        as_text(exactjson.dumps(record.facts)),
    ]


def _lines(rows: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(rows)
    return text.getvalue().encode()
