"""Word documents and spreadsheets. The bytes say which of the two a file is."""

import zipfile
from pathlib import Path

import mammoth

from artifacts.readers import spreadsheet
from artifacts.readers.result import MAX_WORDS_LENGTH, Result

MAX_HTML_BYTES = 256 * 1024


def read(path: Path, most_pages: int) -> Result:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if any(name.startswith("word/") for name in archive.namelist()):
                return _word(path)
    return spreadsheet.read(path, most_pages)


def _word(path: Path) -> Result:
    """The HTML is as little to be trusted as the file."""
    with path.open("rb") as file:
        html = mammoth.convert_to_html(
            file,
            style_map="u => u",
            include_embedded_style_map=False,
            external_file_access=False,
            convert_image=mammoth.images.img_element(lambda image: {}),
        ).value
        words = mammoth.extract_raw_text(file).value
    fits = len(html.encode(errors="replace")) <= MAX_HTML_BYTES
    return {"html": html if fits else "", "words": words[:MAX_WORDS_LENGTH]}
