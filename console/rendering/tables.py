"""CSV, in the separators and encodings that spreadsheets save."""

import csv
import io
import re
from dataclasses import dataclass

import charset_normalizer

from console.rendering.limits import PAGE_SIZE
from taskbay.protocol.text import printable

# Among equals the first wins: a comma may well be a decimal mark.
SEPARATORS = "\t;,|"
ENCODINGS = ["utf_8", "utf_16", "cp1252"]

_SEPARATOR_HINT = re.compile(r"sep=([\t;,|])(?:\r\n?|\n)")
_TOO_SMALL = "a table needs at least two rows of two columns"


class NotATable(ValueError):
    """The message says why, as a clause."""


@dataclass(frozen=True, slots=True)
class Table:
    header: list[str]
    rows: list[list[str]]

    @property
    def pages(self) -> list[list[list[str]]]:
        return [self.rows[at : at + PAGE_SIZE] for at in range(0, len(self.rows), PAGE_SIZE)]


def decode(content: bytes) -> str:
    """Raises `NotATable`."""
    best = charset_normalizer.from_bytes(content, cp_isolation=ENCODINGS, threshold=100).best()
    if best is None:
        raise NotATable("it is not text in UTF-8, UTF-16 or Windows-1252")
    return str(best)


def parse(text: str) -> Table:
    """Read with the separator that gives every row the most columns. Raises `NotATable`."""
    text = printable(text).removeprefix("\ufeff")
    if hint := _SEPARATOR_HINT.match(text):
        return _read(text[hint.end() :], hint[1])
    tables, problem = [], NotATable(_TOO_SMALL)
    for separator in sorted(filter(text.count, SEPARATORS), key=text.count):
        try:
            tables.append((_read(text, separator), separator))
        except NotATable as error:
            problem = error  # That of the commonest separator is the one to tell.
    if not tables:
        raise problem
    return max(tables, key=lambda each: (len(each[0].header), -SEPARATORS.index(each[1])))[0]


def _read(text: str, separator: str) -> Table:
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    rows: list[list[str]] = []
    try:
        for row in reader:
            if not any(row):
                continue
            if rows and len(row) != len(rows[0]):
                raise NotATable(
                    f"its first row and line {reader.line_num} differ in their number of columns"
                    f" ({len(rows[0])} and {len(row)})"
                )
            rows.append(row)
    except csv.Error as error:
        raise NotATable(f"line {reader.line_num} cannot be read ({error})") from None
    if len(rows) < 2 or len(rows[0]) < 2:
        raise NotATable(_TOO_SMALL)
    return Table(rows[0], rows[1:])
