"""A Mermaid diagram as one image. The SVG in between never leaves this process."""

import html
import re
import unicodedata
from pathlib import Path

import mmdr
import novasvg

from artifacts.readers.result import Result, Unreadable

SCALE = 2
LONGEST_SIDE = 4000
FONT_FOLDERS = ("/usr/share/fonts", "/usr/local/share/fonts", "/System/Library/Fonts")

_FAMILIES = ("Recursive Variable", "trebuchet ms", "Open Sans", "arial", "sans-serif", "")
# Mermaid drops what opens like a tag, as in `List<String>`. `<<interface>>` is its own syntax.
_FORMATS = "b|big|br|center|code|div|em|font|hr|i|p|s|small|span|strong|sub|sup|u"
_TAG = re.compile(rf"(?<!<)<(?=/?[a-z])(?!/?(?:{_FORMATS})(?: */?>| [\w-]+=))", re.IGNORECASE)
_DARK_THEME = re.compile(r"""\btheme["']?: *["']?[\w-]*dark""")
# At Mermaid's own width, the dates under a chart overlap.
_SETTINGS = '\n%%{init: {"gantt": {"useWidth": 1400}}}%%\n'


def read(path: Path, most_pages: int) -> Result:
    source = _TAG.sub("#lt;", path.read_text("utf-8"))
    try:
        svg = mmdr.render(source + _SETTINGS).svg()
    except ValueError as error:
        raise Unreadable(f"It does not parse: {str(error).split('): ')[-1]}") from None
    _choose_font({each for each in html.unescape(svg) if each.isalnum()})
    # No file that a diagram names is opened.
    document = novasvg.Document.load_from_data(re.sub(r"<image\b[^>]*>|</image>", "", svg))
    if not (document and document.width >= 1 and document.height >= 1):
        raise Unreadable("It is empty.")
    scale = min(SCALE, LONGEST_SIDE / max(document.width, document.height))
    width, height = (max(round(side * scale), 1) for side in (document.width, document.height))
    ground = novasvg.Color("#1e2025" if _DARK_THEME.search(source) else "#ffffff")
    bitmap = document.render_to_bitmap(width, height, ground)
    path.with_name("0.png").write_bytes(bitmap.to_png())
    return {"count": 1, "sizes": [(round(document.width), round(document.height))]}


def _choose_font(letters: set[str]) -> None:
    """The renderer sets a label in one font, from left to right, and a wrong label is no use."""
    if any(unicodedata.bidirectional(each) in ("R", "AL") for each in letters):
        raise Unreadable("Text that runs from right to left cannot be drawn.")
    needed = set(map(ord, letters))
    if not (missing := needed.difference(novasvg.fonts.get_font_face("").codepoints())):
        return
    for file in (each for folder in FONT_FOLDERS for each in Path(folder).rglob("*.[ot]t[fc]")):
        face = novasvg.fonts.FontFace(str(file))
        if face and needed.issubset(face.codepoints()):
            for family in _FAMILIES:
                for is_bold in False, True:
                    novasvg.fonts.add_font_face_from_file(family, is_bold, False, str(file))
            return
    raise Unreadable(f"The server has no font for its letters, such as {chr(min(missing))}.")
