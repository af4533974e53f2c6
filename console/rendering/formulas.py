r"""Where TeX stands in a text, as against prices, shell variables and escapes such as \[1\].

Every search ends at the next delimiter of its own kind, so that a whole text takes linear time.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

_CLOSERS = {"\\[": "\\]", "\\(": "\\)", "$$": "$$"}
_FORMULA = re.compile(
    r"""
      (\\\() ((?: [^\\`] | \\[^()] )*+) (\\\) | \Z)
    | (\\\[) ((?: [^\\`] | \\[^\[\]] )*+) (\\\] | \Z)
    | (?<!\$) (\$\$) ((?: [^\\`$] | \\. | \$(?!\$) )++) (\$\$(?!\$) | \Z)
    | (\$`) ([^`\n]++) (`\$)
    | (?<![A-Za-z0-9]) (?<![\s$]\$) (?<!^\$)
      (\$) ((?: [^\\`$\n] | \\[^\n] )++) (\$) (?! (?!th\b) [A-Za-z0-9_{(] )
    """,
    re.VERBOSE | re.DOTALL,
)
_OPENER = re.compile(r"\\.|\$")
_DELIMITER = re.compile(r"`++[^`]*+`++|\\\((?=\s*+\Z)|\\[^(]|\$++")

_TEX = re.compile(r"\\[A-Za-z]|\^|_\{")
_OPERATOR = re.compile(r"(?<!\\)[=+*<>_{]")
_SENTENCE = re.compile(
    r"[A-Za-z]{2} [A-Za-z]{2}|^[\d.,]++\w? [A-Za-z]{2}|[\u0400-\u1cff\u3000-\ud7af]"
)
# What lies between two prices or two variables, or is the name of one.
_FRAGMENT = re.compile(r"\A[,.;:/)\]}]|[-\u2013\u2014,;:/(\[{]\Z|\A[A-Za-z_]{5,}+\Z|\*\*\Z|\A\*|\"")
_HAS_OPERAND = re.compile(r"[^\W_]|\A[+=<>]\Z")
_NEW_BLOCK = re.compile(r"`|^#{1,6} |^~~~")
_NEW_PARAGRAPH = re.compile(r"[\s*>-]*+(?:[^\W\d_]++[*,:]*+ ){2}[^\W\d_]{2}")


class Formula(NamedTuple):
    source: str
    tex: str
    is_display: bool
    is_closed: bool


def at(text: str, start: int, end: int) -> Formula | None:
    """The formula that opens at `start`. One that is never closed runs to `end`."""
    if not (found := _FORMULA.match(text, start, end)):
        return None
    opener, body, closer = (each for each in found.groups() if each is not None)
    before = text[start - 1] if start else "\n"
    if not (_is_maths(before, opener, body) if closer else _is_cut_off(before, opener, body)):
        return None
    return Formula(found[0], body.strip(), opener in ("$$", "\\["), bool(closer))


def find(text: str) -> Iterator[Formula]:
    start = 0
    while opener := _OPENER.search(text, start):
        if formula := at(text, opener.start(), len(text)):
            yield formula
        start = opener.start() + len(formula.source) if formula else opener.end()


def awaited_after(line: str, closer: str = "") -> str:
    """The delimiter that would close what is open after this line, given what was before it."""
    for delimiter in _DELIMITER.findall(line):
        closer = "" if delimiter == closer else closer or _CLOSERS.get(delimiter, "")
    return closer


def is_abandoned_at(line: str, previous: str, closer: str) -> bool:
    """Whether this line shows that an open formula is never going to be closed."""
    if _NEW_BLOCK.search(line) or (closer != "$$" and _CLOSERS.get(line.strip()) == closer):
        return True
    return not previous.strip() and bool(_NEW_PARAGRAPH.match(line))


def _is_maths(before: str, opener: str, body: str) -> bool:
    if not (tex := body.strip()):
        return False
    if opener == "$`" or (opener != "$" and _stands_alone(before, body)):
        return True
    is_padded = body[0].isspace(), body[-1].isspace()
    if opener == "$" and any(is_padded):
        return all(is_padded) and bool(_TEX.search(tex)) and not _SENTENCE.match(tex)
    if _TEX.search(tex):
        return True
    if opener in ("$", "$$"):
        return bool(_HAS_OPERAND.search(tex)) and not (
            _SENTENCE.search(tex) or _FRAGMENT.search(tex)
        )
    if _OPERATOR.search(tex):
        return True
    # As in file\(s\) and \[1\].
    is_set_off = all(is_padded) if opener == "\\[" else not (before.isascii() and before.isalpha())
    return is_set_off and not _SENTENCE.search(tex)


def _is_cut_off(before: str, opener: str, body: str) -> bool:
    if _TEX.search(body) or _stands_alone(before, body):
        return opener == "\\(" or body[:1].isspace() or not _SENTENCE.search(body)
    return "=" in body and not _SENTENCE.search(body)


def _stands_alone(before: str, body: str) -> bool:
    """Whether the opening delimiter has a line to itself."""
    return before == "\n" and body.lstrip(" \r").startswith("\n")
