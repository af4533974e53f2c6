"""CSV, in the forms that spreadsheets save."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice, zip_longest

from artifacts import text_files
from console.rendering.direction import direction_of
from console.rendering.limits import MAX_BYTES, PAGE_SIZE
from taskbay.protocol.text import printable, without_codes

# Among equals the first wins: a comma may well be a decimal mark.
SEPARATORS = "\t;,|"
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
    def direction(self) -> str:
        return direction_of(" ".join(chain(self.header, *self.rows[:PAGE_SIZE])))

    @property
    def pages(self) -> list[list[list[str]]]:
        return [self.rows[at : at + PAGE_SIZE] for at in range(0, len(self.rows), PAGE_SIZE)]


def decode(content: bytes) -> str:
    """Raises `NotATable`."""
    if not (decoded := text_files.decode(content)):
        raise NotATable("it is not text")
    return decoded.text


def try_parse(text: str) -> tuple[Table | None, str]:
    """A table, or else why there is none."""
    try:
        return parse(text), ""
    except NotATable as problem:
        return None, str(problem)


def of_rows(rows: list[list[str]]) -> Table | None:
    """A sheet's rows, of any lengths, without the columns that none of them fills."""
    if not (columns := [each for each in zip_longest(*rows, fillvalue="") if any(each)]):
        return None
    rows = [list(row) for row in zip(*columns, strict=True)]
    start = _header_index(rows)
    if start and not any(rows[start + 1][1:]):  # It is a list, in which one row has a remark.
        start = 0
    return Table(rows[start], rows[start + 1 :], [row[0] for row in rows[:start]])


def parse(text: str) -> Table:
    """Read with the separator that fits the most lines, then columns. Raises `NotATable`."""
    text = printable(without_codes(text)).removeprefix("\ufeff")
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
    start = _header_index([cells for _, cells in top])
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


def _header_index(rows: list[list[str]]) -> int:
    """A title fills only the first cell, though a spreadsheet pads it to the table's width."""
    return next((at for at, cells in enumerate(rows[: MAX_TITLES + 2][:-1]) if any(cells[1:])), 0)


def _lines(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not empty, each with its line's number."""
    source = io.StringIO(text, newline="")
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        yield from ((reader.line_num, cells) for cells in reader if any(cells))
    except csv.Error as error:
        raise NotATable(f"line {reader.line_num} cannot be read ({error})") from None
