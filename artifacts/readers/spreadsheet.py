"""A workbook's cells as text. calamine reads the values, and openpyxl how a sheet shows them."""

import zipfile
from collections.abc import Iterator
from itertools import chain, islice, repeat
from pathlib import Path
from typing import Any

import openpyxl
from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from artifacts.readers.cell_formats import as_shown
from artifacts.readers.result import MAX_WORDS_LENGTH, Result, Sheet

MAX_ROWS = 5000
MAX_COLUMNS = 200
# These two are for the workbook, and its sheets share them.
MAX_CELLS = 100_000
MAX_CHARACTERS = 1_000_000


def read(path: Path, most_sheets: int) -> Result:
    with path.open("rb") as file, path.open("rb") as again:
        book = CalamineWorkbook.from_filelike(file)
        styled = openpyxl.load_workbook(again, read_only=True) if _is_xlsx(path) else None
        found = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
        sheets = []
        for each in found[:most_sheets]:
            values = book.get_sheet_by_name(each.name).to_python(False, MAX_ROWS + 1)
            name = each.name + " (hidden)" * (each.visible != SheetVisibleEnum.Visible)
            rows = _rows(values, styled[each.name] if styled else None)
            sheets.append(_within_limits(name, rows, shares=min(len(found), most_sheets)))
    lines = chain.from_iterable([[sheet["name"]], *sheet["rows"]] for sheet in sheets)
    words = "\n".join(" ".join(line) for line in lines)
    return {"count": len(found), "sheets": sheets, "words": words[:MAX_WORDS_LENGTH]}


def _is_xlsx(path: Path) -> bool:
    return zipfile.is_zipfile(path) and zipfile.Path(path, "xl/workbook.xml").exists()


def _rows(values: list[list[Any]], styled: Any) -> Iterator[list[str]]:
    if styled is None:
        yield from ([as_shown(value) for value in row] for row in values)
        return
    styled.reset_dimensions()  # Some programs write wrong ones.
    for cells, row in zip(styled.iter_rows(), chain(values, repeat([])), strict=False):
        yield [*map(_text, islice(cells, MAX_COLUMNS + 1), chain(row, repeat("")))]


def _text(cell: Any, value: Any) -> str:
    """A workbook that a program wrote has formulas but not their results, so the formula stands."""
    if value == "" and cell.data_type in ("f", "e"):
        return str(getattr(cell.value, "text", cell.value))
    return as_shown(value, cell.number_format or "")


def _within_limits(name: str, rows: Iterator[list[str]], shares: int) -> Sheet:
    sheet: Sheet = {"name": name, "rows": [], "is_cut": False}
    width, room = 0, MAX_CHARACTERS // shares
    for number, row in enumerate(rows):
        if not any(row):
            continue
        sheet["is_cut"] |= any(row[MAX_COLUMNS:])
        row = row[: min(MAX_COLUMNS, 1 + max(at for at, cell in enumerate(row) if cell))]
        width, room = max(width, len(row)), room - sum(map(len, row))
        if number >= MAX_ROWS or room < 0 or width * len(sheet["rows"]) >= MAX_CELLS // shares:
            sheet["is_cut"] = True
            break
        sheet["rows"].append(row)
    return sheet
