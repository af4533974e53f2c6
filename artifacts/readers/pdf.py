"""A PDF's first pages as images, and its words."""

import ctypes
from pathlib import Path
from typing import Any

import pypdfium2
from pypdfium2 import raw

from artifacts.readers.result import MAX_WORDS_LENGTH, Result

LONGEST_SIDE = 1600
MAX_SEARCHED_PAGES = 200


def read(path: Path, most_pages: int) -> Result:
    document = pypdfium2.PdfDocument(path)
    # PDFium runs a document's scripts only if this gives it a JavaScript platform.
    document.init_forms(raw.FPDF_FORMFILLINFO(version=2, xfa_disabled=True))
    if document.formenv:
        raw.FPDF_RemoveFormFieldHighlight(document.formenv)
    sizes, words = [], ""
    for index in range(min(len(document), MAX_SEARCHED_PAGES)):
        page = document[index]
        if index < most_pages:
            image = page.render(scale=LONGEST_SIDE / max(page.get_size())).to_pil()
            image.save(path.with_name(f"{index}.png"), compress_level=3)
            sizes.append(image.size)
        elif len(words) >= MAX_WORDS_LENGTH:
            break
        words += f"{page.get_textpage().get_text_bounded()}\n{_field_values(document, page)}"
        page.close()
    return {"count": len(document), "sizes": sizes, "words": words[:MAX_WORDS_LENGTH]}


def _field_values(document: Any, page: Any) -> str:
    values = []
    for index in range(raw.FPDFPage_GetAnnotCount(page) if document.formenv else 0):
        annotation, value = raw.FPDFPage_GetAnnot(page, index), (ctypes.c_ushort * 2000)()
        raw.FPDFAnnot_GetFormFieldValue(document.formenv, annotation, value, ctypes.sizeof(value))
        raw.FPDFPage_CloseAnnot(annotation)
        values.append(bytes(value).decode("utf-16-le", "replace").rstrip("\0") + "\n")
    return "".join(values)
