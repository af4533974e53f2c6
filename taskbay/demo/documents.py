"""Small office documents for the sample agents, made on the spot."""

import io
import zipfile
from collections.abc import Mapping, Sequence
from html import escape

import openpyxl

_OFFICE = "http://schemas.openxmlformats.org"
_CONTENT_TYPES = f"""<Types xmlns="{_OFFICE}/package/2006/content-types">
<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>
<Override PartName="/word/document.xml"
 ContentType="application/vnd.openxmlformats-officedocument.wordprocessingml.document.main+xml"/>
</Types>"""
_RELATIONSHIPS = f"""<Relationships xmlns="{_OFFICE}/package/2006/relationships">
<Relationship Id="main" Target="word/document.xml"
 Type="{_OFFICE}/officeDocument/2006/relationships/officeDocument"/>
</Relationships>"""


def xlsx(sheets: Mapping[str, Sequence[Sequence[object]]]) -> bytes:
    """A cell is a value, or a value and its number format."""
    book = openpyxl.Workbook()
    book.remove(book.worksheets[0])
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for down, row in enumerate(rows, 1):
            for across, content in enumerate(row, 1):
                cell = sheet.cell(down, across)
                if isinstance(content, tuple):
                    cell.value, cell.number_format = content
                else:
                    cell.value = content
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def docx(title: str, *paragraphs: str) -> bytes:
    styles = ["Heading1", *["Normal"] * len(paragraphs)]
    body = "".join(
        f'<w:p><w:pPr><w:pStyle w:val="{style}"/></w:pPr><w:r><w:t>{escape(text)}</w:t></w:r></w:p>'
        for style, text in zip(styles, [title, *paragraphs], strict=True)
    )
    namespace = f"{_OFFICE}/wordprocessingml/2006/main"
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("[Content_Types].xml", _CONTENT_TYPES)
        archive.writestr("_rels/.rels", _RELATIONSHIPS)
        document = f'<w:document xmlns:w="{namespace}"><w:body>{body}</w:body></w:document>'
        archive.writestr("word/document.xml", document)
    return buffer.getvalue()


def pdf_form(label: str, value: str, catalog: str = "") -> bytes:
    """One filled field. `catalog` is further entries of the document's root."""
    font = "/Font<</F1<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>"
    drawing = f"BT /F1 14 Tf 20 60 Td ({label}) Tj ET 168 50 204 28 re S"
    objects = [
        f"<</Type/Catalog/Pages 2 0 R/AcroForm<</Fields[5 0 R]/DR<<{font}>>>>{catalog}>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        "<</Type/Page/Parent 2 0 R/MediaBox[0 0 400 120]/Contents 4 0 R/Annots[5 0 R]"
        f"/Resources<<{font}>>>>",
        f"<</Length {len(drawing)}>>\nstream\n{drawing}\nendstream",
        f"<</Type/Annot/Subtype/Widget/FT/Tx/T(field)/V({value})/F 4/Rect[172 52 370 76]"
        "/DA(/F1 14 Tf 0 g)>>",
    ]
    text, index = "%PDF-1.7\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, each in enumerate(objects, 1):
        index += f"{len(text):010} 00000 n \n"
        text += f"{number} 0 obj\n{each}\nendobj\n"
    trailer = f"trailer\n<</Size {len(objects) + 1}/Root 1 0 R>>\nstartxref\n{len(text)}\n%%EOF\n"
    return (text + index + trailer).encode("latin-1")
