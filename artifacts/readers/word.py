"""A Word document as HTML, which is as little to be trusted as the file."""

import io
import re
import zipfile
from pathlib import Path

import mammoth

from artifacts.readers.result import MAX_WORDS_LENGTH, Result

MAX_HTML_BYTES = 256 * 1024

# mammoth leaves out both of these without a trace, and makes a checkbox into a form's field.
_FIELD_TAG = re.compile(rb"</?w:fldSimple\b[^>]*>")
_EQUATION = re.compile(rb"<m:(oMathPara|oMath)\b.*?</m:\1>", re.DOTALL)
_CHECKBOX = re.compile(r'<input\b[^>]*type="checkbox"[^>]*>')


def read(path: Path) -> Result:
    file = _simplified(path)
    html = mammoth.convert_to_html(
        file,
        style_map="u => u",
        include_embedded_style_map=False,
        external_file_access=False,
        convert_image=mammoth.images.img_element(lambda image: {}),
    ).value
    html = _CHECKBOX.sub(lambda box: "☒" if "checked" in box[0] else "☐", html)
    words = mammoth.extract_raw_text(file).value
    fits = len(html.encode(errors="replace")) <= MAX_HTML_BYTES
    return {"html": html if fits else "", "words": words[:MAX_WORDS_LENGTH]}


def _simplified(path: Path) -> io.BytesIO:
    """Its XML alone, with each field as its value and a mark in place of each equation."""
    with zipfile.ZipFile(path) as source, zipfile.ZipFile(file := io.BytesIO(), "w") as copy:
        for name in {name for name in source.namelist() if name.endswith((".xml", ".rels"))}:
            xml = _FIELD_TAG.sub(b"", source.read(name))
            copy.writestr(name, _EQUATION.sub(b"<w:r><w:t>[Equation]</w:t></w:r>", xml))
    return file
