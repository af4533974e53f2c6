"""A workbook's cells as text.

openpyxl reads `.xlsx`, with its number formats and formulas. calamine reads the values of the rest.
"""

import zipfile
from collections.abc import Iterator
from datetime import datetime, time
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, TypeAlias

import openpyxl
from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from artifacts.readers.cell_formats import as_shown
from artifacts.readers.result import MAX_WORDS_LENGTH, Result, Sheet

MAX_ROWS = 5000
MAX_COLUMNS = 200
# These two are for the workbook. Each sheet leaves a hundredth of them for each one after it.
MAX_CELLS = 100_000
MAX_CHARACTERS = 1_000_000

_WORKBOOK = "xl/workbook.xml"
# Its name, whether it is visible, and its rows, which are read only when they are asked for.
_Found: TypeAlias = tuple[str, bool, Iterator[list[str]]]


def read(path: Path, most_sheets: int) -> Result:
    is_xlsx = zipfile.is_zipfile(path) and zipfile.Path(path, _WORKBOOK).exists()
    sheets, cells, characters = [], MAX_CELLS, MAX_CHARACTERS
    with path.open("rb") as file:
        found = list(_of_xlsx(path, file) if is_xlsx else _of_other(file))
        shown = found[:most_sheets]
        for done, (name, is_visible, rows) in enumerate(shown, 1):
            later = (len(shown) - done) / 100
            sheet: Sheet = {
                "name": name + " (hidden)" * (not is_visible),
                "rows": [],
                "is_cut": False,
            }
            _fill(sheet, rows, cells - later * MAX_CELLS, characters - later * MAX_CHARACTERS)
            cells -= len(sheet["rows"]) * max(map(len, sheet["rows"]), default=0)
            characters -= sum(map(len, chain.from_iterable(sheet["rows"])))
            sheets.append(sheet)
    lines = chain.from_iterable([[sheet["name"]], *sheet["rows"]] for sheet in sheets)
    words = "\n".join(" ".join(line) for line in lines)
    return {"count": len(found), "sheets": sheets, "words": words[:MAX_WORDS_LENGTH]}


def _fill(sheet: Sheet, rows: Iterator[list[str]], cells: float, characters: float) -> None:
    width = 0
    for number, row in enumerate(rows):
        if not any(row):
            continue
        sheet["is_cut"] |= any(row[MAX_COLUMNS:])
        row = row[: min(MAX_COLUMNS, 1 + max(at for at, cell in enumerate(row) if cell))]
        width, characters = max(width, len(row)), characters - sum(map(len, row))
        if number >= MAX_ROWS or characters < 0 or width * (len(sheet["rows"]) + 1) > cells:
            sheet["is_cut"] = True
            return
        sheet["rows"].append(row)


def _of_other(file: IO[bytes]) -> Iterator[_Found]:
    book = CalamineWorkbook.from_filelike(file)

    def rows(name: str) -> Iterator[list[str]]:
        for row in book.get_sheet_by_name(name).to_python(False, MAX_ROWS + 1):
            yield [as_shown(value) for value in row]

    for each in book.sheets_metadata:
        if each.typ == SheetTypeEnum.WorkSheet:
            yield each.name, each.visible == SheetVisibleEnum.Visible, rows(each.name)


def _of_xlsx(path: Path, file: IO[bytes]) -> Iterator[_Found]:
    # A program that calculates nothing asks for this, and may save 0 as every result.
    is_uncalculated = b'fullCalcOnLoad="1"' in zipfile.Path(path, _WORKBOOK).read_bytes()
    load = partial(openpyxl.load_workbook, file, read_only=True, keep_links=False)
    text = partial(_text, is_uncalculated=is_uncalculated)

    def rows(saved: Any, written: Any) -> Iterator[list[str]]:
        saved.reset_dimensions()  # Some programs write wrong ones.
        written.reset_dimensions()
        for cells, formulas in zip(saved.iter_rows(), written.iter_rows(), strict=True):
            yield [*map(text, islice(cells, MAX_COLUMNS + 1), formulas)]

    for saved, written in zip(load(data_only=True).worksheets, load().worksheets, strict=True):
        yield saved.title, saved.sheet_state == "visible", rows(saved, written)


def _text(saved: Any, written: Any, *, is_uncalculated: bool) -> str:
    value = saved.value
    has_no_result = (value is None and saved.data_type == "n") or (is_uncalculated and value == 0)
    if written.data_type == "f" and has_no_result:
        return str(getattr(written.value, "text", written.value))
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    return "" if value is None else as_shown(value, saved.number_format or "")
