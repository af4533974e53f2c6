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
    | (?<!\$) (\$\$) (?!\$) ((?: [^\\`$] | \\. | \$(?!\$) )++) (\$\$(?!\$) | \Z)
    | (\$`) ([^`\n]++) (`\$)
    | (?<![A-Za-z0-9]) (?<![\s$]\$) (?<!^\$)
      (\$) (?!\$) (
        # Text may hold formulas of its own. Only a few are passed over, to keep the search short.
        (?: (?: [^\\`$\n] | \\(?!text\{)[^\n] )*+ \\text\{ [^{}`\n]*+ \} ){0,4}+
        (?: [^\\`$\n] | \\[^\n] )*+
      ) (\$) (?! (?!th\b) [A-Za-z0-9_{(] )
    """,
    re.VERBOSE | re.DOTALL,
)
_NAME = (
    r"(?:(?:[pbBvV]|small)?matrix|array|d?cases|align(?:ed|at)?|eqnarray|equation|gather(?:ed)?"
    r"|multline|split)\*?"
)
_ENVIRONMENT = re.compile(
    rf"\\begin(\{{{_NAME}\}}) ((?: [^\\`] | \\(?!begin\1|end\1). )*+) (\\end\1 | \\?\Z)",
    re.VERBOSE | re.DOTALL,
)
_ROWS = re.compile(r"&|\\\\|\A *+\r?\n")
_OPENER = re.compile(r"\\.|\$")
_DELIMITER = re.compile(rf"`++[^`]*+`++|\\(?:begin|end)\{{{_NAME}\}}|\\\((?=\s*+\Z)|\\[^(]|\$++")

_COMMAND = re.compile(r"\\[A-Za-z]{2}")
_TEX = re.compile(r"\\[A-Za-z]|\^|_\{")
_OPERATOR = re.compile(r"(?<!\\)[=+*<>_{]")
_WORD = re.compile(r"[A-Za-z]{3}")
# A command's option, a regular expression, or the body of an SQL function.
_CODE = re.compile(
    r"""(?<!\S)-[a-z]{4,}+ ["'\w]|\[\^|[.\]]\*\s*+\Z|\A\s*+(?i:begin|declare|select)\s"""
)
_SENTENCE = re.compile(
    r"[A-Za-z]{2} [A-Za-z]{2}|^[\d.,]++\w? [A-Za-z]{2}|[\u0400-\u1cff\u3000-\ud7af]"
    r"|\A(?:to|or|and|vs\.?)\Z"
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
    # Enough, by itself, to show that its text is Markdown.
    is_unmistakable: bool


def at(text: str, start: int, end: int) -> Formula | None:
    """The formula that opens at `start`. One that is never closed runs to `end`."""
    before = text[start - 1] if start else "\n"
    if found := _ENVIRONMENT.match(text, start, end):
        is_closed = found[3].endswith("}")
        is_maths = _ROWS.search(found[2]) or (is_closed and before == "\n")
        return Formula(found[0], found[0], True, is_closed, is_closed) if is_maths else None
    if not (found := _FORMULA.match(text, start, end)):
        return None
    opener, body, closer = (each for each in found.groups() if each is not None)
    if _CODE.search(body) and not _COMMAND.search(body):
        return None
    if not (_is_maths(before, opener, body) if closer else _is_cut_off(before, opener, body)):
        return None
    is_unmistakable = bool(closer) and _is_unmistakable(before, body)
    return Formula(found[0], body.strip(), opener in ("$$", "\\["), bool(closer), is_unmistakable)


def find(text: str) -> Iterator[Formula]:
    start = 0
    while opener := _OPENER.search(text, start):
        if formula := at(text, opener.start(), len(text)):
            yield formula
        start = opener.start() + len(formula.source) if formula else opener.end()


def awaited_after(line: str, closer: str = "") -> str:
    """The delimiter that would close what is open after this line, given what was before it."""
    for delimiter in _DELIMITER.findall(line):
        closer = "" if delimiter == closer else closer or _closer_of(delimiter)
    return closer


def is_abandoned_at(line: str, previous: str, closer: str) -> bool:
    """Whether this line shows that an open formula is never going to be closed."""
    if _NEW_BLOCK.search(line) or (closer != "$$" and _closer_of(line.strip()) == closer):
        return True
    return not previous.strip() and bool(_NEW_PARAGRAPH.match(line))


def _closer_of(opener: str) -> str:
    if opener.startswith("\\begin{"):
        return opener.replace("begin", "end", 1)
    return _CLOSERS.get(opener, "")


def _is_maths(before: str, opener: str, body: str) -> bool:
    if not (tex := body.strip()):
        return False
    if opener == "$`" or (opener != "$" and _stands_alone(before, body)):
        return True
    is_padded = body[0].isspace(), body[-1].isspace()
    if opener == "$" and any(is_padded):
        return all(is_padded) and bool(_TEX.search(tex)) and not _SENTENCE.match(tex)
    if opener == "\\[" and not any(is_padded) and _is_in_brackets(before, tex):
        return False
    if _TEX.search(tex):
        return True
    if opener in ("$", "$$"):
        return bool(_HAS_OPERAND.search(tex)) and not (
            _SENTENCE.search(tex) or _FRAGMENT.search(tex)
        )
    if _OPERATOR.search(tex):
        return True
    # As in file\(s\), s/\(word\)/ and \[1\].
    is_attached = _is_in_word(before) or (_is_in_pattern(before) and _WORD.search(tex))
    is_set_off = all(is_padded) if opener == "\\[" else not is_attached
    return is_set_off and not _SENTENCE.search(tex)


def _is_in_brackets(before: str, tex: str) -> bool:
    """Whether it is an index or a remark, whose brackets were escaped."""
    if _COMMAND.search(tex):
        return False
    is_equation = before == "\n" and "=" in tex and ":" not in tex
    is_remark = _WORD.search(tex) and not (is_equation or _TEX.search(tex))
    return bool(is_remark) or _is_in_word(before) or before == "]"


def _is_unmistakable(before: str, body: str) -> bool:
    if _COMMAND.search(body) or _stands_alone(before, body):
        return True
    if _is_in_word(before) or _is_in_pattern(before):
        return False
    if "=" in body or "^" in body:
        return True
    return not _WORD.search(body) and bool(_OPERATOR.search(body) or any(map(str.isalpha, body)))


def _is_in_word(before: str) -> bool:
    return before.isascii() and before.isalpha()


def _is_in_pattern(before: str) -> bool:
    return before in "/|^)'"


def _is_cut_off(before: str, opener: str, body: str) -> bool:
    if _TEX.search(body) or _stands_alone(before, body):
        return opener == "\\(" or body[:1].isspace() or not _SENTENCE.search(body)
    return "=" in body and not _SENTENCE.search(body)


def _stands_alone(before: str, body: str) -> bool:
    """Whether the opening delimiter has a line to itself."""
    return before == "\n" and body.lstrip(" \r").startswith("\n")
