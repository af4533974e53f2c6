"""Word documents and spreadsheets. The bytes say which of the two a file is."""

import zipfile
from pathlib import Path

from artifacts.readers import spreadsheet, word
from artifacts.readers.result import Result, Unreadable

_COMPOUND_FILE = bytes.fromhex("d0cf11e0")


def read(path: Path, most_pages: int) -> Result:
    with path.open("rb") as file:
        if not file.read(4).startswith((b"PK", _COMPOUND_FILE)):
            raise Unreadable("Despite its name it is no workbook. It may be text or HTML.")
    is_word = zipfile.is_zipfile(path) and zipfile.Path(path, "word/").exists()
    return word.read(path) if is_word else spreadsheet.read(path, most_pages)
