"""CSV, in the separators and encodings that spreadsheets save."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice

import charset_normalizer

from console.rendering.limits import MAX_BYTES, PAGE_SIZE
from taskbay.protocol.text import printable

# Among equals the first wins: a comma may well be a decimal mark.
SEPARATORS = "\t;,|"
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
MAX_TITLES = 5

_SEPARATOR_HINT = re.compile(r"sep=([\t;,|])(?:\r\n?|\n)")
_TOO_SMALL = "a table needs at least two rows of two columns"

csv.field_size_limit(MAX_BYTES)


class NotATable(ValueError):
    """The message says why, as a clause."""


@dataclass(frozen=True, slots=True)
class Table:
    header: list[str]
    rows: list[list[str]]
    # The lines above the header.
    titles: list[str]

    @property
    def pages(self) -> list[list[list[str]]]:
        return [self.rows[at : at + PAGE_SIZE] for at in range(0, len(self.rows), PAGE_SIZE)]


def decode(content: bytes) -> str:
    """Raises `NotATable`."""
    readings = charset_normalizer.from_bytes(content, cp_isolation=ENCODINGS, threshold=100)
    # Nearly any bytes are Windows-1252, while few are UTF-8 by chance.
    best = max(readings, key=lambda reading: reading.multi_byte_usage, default=None)
    if best is None:
        raise NotATable("it is not text in UTF-8, UTF-16 or Windows-1252")
    return str(best)


def parse(text: str) -> Table:
    """Read with the separator that fits the most lines, then columns. Raises `NotATable`."""
    text = printable(text).removeprefix("\ufeff")
    if hint := _SEPARATOR_HINT.match(text):
        return _read(text[hint.end() :], hint[1])
    tables, problem = {}, NotATable(_TOO_SMALL)
    for separator in sorted(filter(text.count, SEPARATORS), key=text.count):
        try:
            table = _read(text, separator)
            tables[len(table.titles), -len(table.header), SEPARATORS.index(separator)] = table
        except NotATable as error:
            problem = error  # That of the commonest separator is the one to tell.
    if not tables:
        raise problem
    return tables[min(tables)]


def _read(text: str, separator: str) -> Table:
    lines = _lines(text, separator)
    top = list(islice(lines, MAX_TITLES + 2))
    # A title fills only the first cell, though a spreadsheet pads it to the table's width.
    start = next((at for at, (_, cells) in enumerate(top[:-1]) if any(cells[1:])), 0)
    rows: list[list[str]] = []
    for number, cells in chain(top[start:], lines):
        if rows and len(cells) != len(rows[0]):
            raise NotATable(
                f"its header and line {number} differ in their number of columns"
                f" ({len(rows[0])} and {len(cells)})"
            )
        rows.append(cells)
    if len(rows) < 2 or len(rows[0]) < 2:
        raise NotATable(_TOO_SMALL)
    return Table(rows[0], rows[1:], [cells[0] for _, cells in top[:start]])


def _lines(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not empty, each with its line's number."""
    source = io.StringIO(text, newline="")
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        yield from ((reader.line_num, cells) for cells in reader if any(cells))
    except csv.Error as error:
        raise NotATable(f"line {reader.line_num} cannot be read ({error})") from None
