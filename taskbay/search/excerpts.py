"""The words around a match, as a person would read them: without the marks of Markdown."""

import re
from collections.abc import Iterator, Sequence

from markdown_it import MarkdownIt
from markdown_it.token import Token

from taskbay.protocol.text import without_codes
from taskbay.search.terms import excerpt, first_match

# Only this much to either side of a match is parsed, so no text makes a page of hits slow.
_AROUND = 400

_FENCE = re.compile(r"^[ \t>]*+(`{3,}+(?=[^`\n]*+$)|~{3,}+)(.*)$", re.MULTILINE)
_RULE = re.compile(r"[\s|:]*+(?:-{3,}|\*{3,}|_{3,}|(?<=[|:])-+|(?<=\| )-+)[\s|:*_-]*+")
_OPENING = re.compile(r"\s*+(?:>\s|>$|[-*+]\s+(?:\[[ xX]\]\s)?|#{1,6}\s|\[![A-Z]+\]|\s)*+")
# Earlier releases put an artifact's name and its text on one line.
_HEADING_AFTER_LABEL = re.compile(r"\A([^\n`#]+) (?=#{1,6} [A-Z])")
_CELL_EDGE = re.compile(r"(`[^`]*`)|(?<!\\)\||<br ?/?>")
_DUNDER = re.compile(r"\w+", re.ASCII)
_ESCAPED_MARKS = "*_`#|~$"

_parser = MarkdownIt("zero").enable(
    ["backticks", "emphasis", "escape", "image", "link", "strikethrough"]
)
_parser.disable("text_join")  # It forgets which characters were escaped.


def excerpt_of(text: str, wanted: list[str], *, is_markdown: bool) -> tuple[str, str, str]:
    """What comes before the first match, the match, and what follows."""
    text = without_codes(text)
    match = first_match(text, wanted)
    middle = match.start() if match else 0
    start = max(middle - _AROUND, 0)
    if start:
        start = text.find("\n", start, middle) + 1 or start
    source = text[start : middle + _AROUND]
    if is_markdown:
        marked = source if start else _HEADING_AFTER_LABEL.sub(r"\1\n", source)
        plain = " ".join(_lines(marked, _open_fence(text[:start])))
        # The match may be in what is left out, such as a link's address.
        source = plain if not match or first_match(plain, wanted) else source
    before, found, after = excerpt(" ".join(source.split()), wanted)
    return f"…{before.removeprefix('…')}" if start else before, found, after


def _open_fence(text: str) -> str:
    fence = ""
    for found in _FENCE.finditer(text):
        fence = _fence_after(found, fence)
    return fence


def _fence_after(found: re.Match[str], fence: str) -> str:
    if not fence:
        return found[1]
    return "" if found[1].startswith(fence) and not found[2].strip() else fence


def _lines(source: str, fence: str) -> Iterator[str]:
    for line in source.split("\n"):
        if found := _FENCE.match(line):
            fence = _fence_after(found, fence)
        elif fence:
            yield line
        elif not _RULE.fullmatch(line):
            line = _OPENING.sub("", line, count=1)
            if line.startswith("|"):
                line = _CELL_EDGE.sub(lambda edge: edge[1] or " ", line)
            yield "".join(_words(_parser.parseInline(line)[0].children or []))


def _words(tokens: Sequence[Token]) -> Iterator[str]:
    kept: list[str] = []
    for at, token in enumerate(tokens):
        if token.nesting == 1:
            kept.append(token.markup if _is_literal(tokens, at) else "")
            yield kept[-1]
        elif token.nesting == -1:
            yield kept.pop()
        elif token.type == "text_special" and token.content not in _ESCAPED_MARKS:
            yield token.markup
        else:
            yield token.content


def _is_literal(tokens: Sequence[Token], at: int) -> bool:
    """Whether what opens here is no emphasis, but part of `2*3*4` or `__init__`."""
    before = tokens[at - 1].content[-1:] if at else ""
    inside = tokens[at + 1].content
    if tokens[at].markup == "__":
        return bool(_DUNDER.fullmatch(inside))
    is_operand = before.isascii() and (before.isalnum() or before in (")", "]"))
    return tokens[at].markup in ("*", "**") and is_operand
