"""Whether text parts that arrive together are several texts, or the chunks of one.

An event that sends a whole artifact means its parts as they are. But a snapshot lists the chunks
that were appended as parts too, so there only their content can tell. In doubt they are joined.
"""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import replace
from enum import Enum, auto
from itertools import pairwise

from taskbay.protocol import exactjson
from taskbay.protocol.parts import Part, TextPart, runs_in

_PROSE_TYPES = ("", "text/plain", "text/markdown")
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff"  # Thai, kana and Han.
# Empty, one line with its break, with one space at an end, or a token of a script without spaces.
_CUT = re.compile(rf"\Z|.*+\n\Z| (?!\s)|[{_UNSPACED}]{{1,2}}\Z|(?s:.*)\S \Z")
_OPENS_PROSE = re.compile(r"\n*+(?:#{1,6} |\*\*|[\"“(]|\d+ )?+([^\W\d_])")
_SENTENCE_END = re.compile(r"[.!?:。！？][\"”)*]*\Z")  # noqa: RUF001
# Neither the comma of a sentence, which has a space after it, nor that of 1,200.
_SEPARATOR = re.compile(r"\t|[,;](?! |\d{3}\b)")


class _Shape(Enum):
    JSON = auto()
    TABLE = auto()
    SOURCE = auto()  # Anything else that is declared as other than prose.
    SENTENCES = auto()
    PHRASE = auto()  # It begins as a sentence does, and may be cut short.
    FRAGMENT = auto()


def tell_apart(parts: list[Part], *, sent_whole: bool) -> list[Part]:
    """The same parts, with those set apart that `join_text` must not join."""
    if len(parts) < 2:
        return parts
    told: list[Part] = []
    for first, *rest in runs_in(parts):
        texts = [part for part in (first, *rest) if isinstance(part, TextPart)]
        are_several = rest and _are_several(texts, sent_whole=sent_whole)
        told += [first, *(map(set_apart, rest) if are_several else rest)]
    return told


def set_apart(part: Part) -> Part:
    return replace(part, is_apart=True) if isinstance(part, TextPart) else part


def _are_several(run: Sequence[TextPart], *, sent_whole: bool) -> bool:
    if sent_whole and not any(_CUT.match(part.text) for part in run):
        return True
    # One seam in the middle of a text shows that its sender cuts texts, and so may cut anywhere.
    filled = [part for part in run if part.text]
    return len(filled) > 1 and all(_is_boundary(*pair) for pair in pairwise(filled))


def _is_boundary(before: TextPart, after: TextPart) -> bool:
    """Lines of JSON, rows and sentences may be streamed one by one, but with space between."""
    touch = not (before.text[-1].isspace() or after.text[0].isspace())
    match _shape(before), _shape(after):
        case _Shape.JSON, _Shape.JSON:
            return touch or before.declared_type.endswith(("/json", "+json"))
        case _Shape.TABLE, _Shape.TABLE:
            return touch or _columns(before.text) != _columns(after.text)
        case _Shape.SENTENCES, _Shape.SENTENCES:
            are_spaced = " " in before.text and " " in after.text
            return touch and are_spaced and before.text[-1] in ".!?"
        case (_Shape.JSON | _Shape.TABLE, shape) | (shape, _Shape.JSON | _Shape.TABLE):
            return shape not in (_Shape.SOURCE, _Shape.FRAGMENT)
        case _Shape.SOURCE, _Shape.SENTENCES:
            return True
    return False


def _shape(part: TextPart) -> _Shape:
    text = part.text
    if _is_json(text):
        return _Shape.JSON
    if _columns(text) > 1:
        return _Shape.TABLE
    if part.declared_type not in _PROSE_TYPES:
        return _Shape.SOURCE
    opening = _OPENS_PROSE.match(text)
    if not opening or (opening[1].islower() and not opening[0][0].isdigit()):
        return _Shape.FRAGMENT
    if _SENTENCE_END.search(text.rstrip()[-10:]):
        return _Shape.SENTENCES
    is_phrase = " " in text and not (text.endswith(" ") or _SEPARATOR.search(text))
    return _Shape.PHRASE if is_phrase else _Shape.FRAGMENT


def _is_json(text: str) -> bool:
    if not text.lstrip().startswith(("{", "[")):
        return False
    try:
        exactjson.loads(text)
    except ValueError:
        return False
    return True


def _columns(text: str) -> int:
    """How many it has, if it is two or more rows of the same width with the last cell filled."""
    header, _, below = text.strip().partition("\n")
    if not (below and (separator := _SEPARATOR.search(header))):
        return 0
    rows = csv.reader(io.StringIO(text.strip("\r\n"), newline=""), delimiter=separator[0])
    try:
        widths = {len(row) for row in rows}
    except csv.Error:
        return 0
    return widths.pop() if len(widths) == 1 and text[-1] not in (" ", separator[0]) else 0
