"""A markdown-it plugin that keeps the `_`, `*` and `\\` of addresses, paths and names as text."""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline

_MARKS = "_*~\\&$"
# A word between double underscores is a name, such as `__repr__`, unless it is one of these.
_STRESSED = "always|bold|caution|important|must|never|not|note|only|strong|very|warning"
# Each alternative starts only where a word does and never backs up, so the search is linear.
_ADDRESS = re.compile(
    rf"""
    (?<![^\W_]) (?: [a-z]{{2,10}}:// | www\. ) [^\s<>`\[\]]++         # https://host/_a_?b=*
    | (?<![^\W_]) (?<![:.\\]) (?: [a-z]: | \.\.? | \\ ) \\ (?![\\(]) [^\s<>`\[\]*]++  # C:\a, \\b\c
    | (?<![a-z0-9_]) (?P<dunder> __ (?:
        [a-z]++__ (?= / | \.[a-z] )                                 # __Main__.py
        | (?! (?:{_STRESSED})__ | (?-i:[A-Z][a-z]++__) )            # __repr__, but not __Total__
          [a-z] [a-z0-9_]*+ (?<=[a-z0-9]__) ) )
    | (?<![\w.-]) _*+ (?P<path> [\w.-]*+                            # src/__a__/**/*.py, a._b_@host
        (?: [/@] (?: [\w.-]++ | \*\*?+ (?= / | \.\w ) [\w.-]*+ ) )++ )
    """,
    re.IGNORECASE | re.VERBOSE,
)


def addresses_plugin(parser: MarkdownIt) -> None:
    parser.inline.ruler.after("text", "address", _read_mark)


def _read_mark(state: StateInline, silent: bool) -> bool:
    if (mark := state.src[state.pos]) not in _MARKS:
        return False
    known = state.env.setdefault("address_marks", {})
    if state.src not in known:
        known[state.src] = _marks_within_addresses(state.src)
    if state.pos not in known[state.src]:
        return False
    if not silent:
        state.append_pending(mark)
    state.pos += 1
    return True


def _marks_within_addresses(text: str) -> set[int]:
    positions: set[int] = set()
    for found in _ADDRESS.finditer(text):
        start, address = found.start(found.lastgroup or 0), found[found.lastgroup or 0]
        if not found["dunder"]:
            # Those at its end may close emphasis that began before it.
            address = address.rstrip(_MARKS + ".,:;!?)'\"")
        positions.update(at for at, mark in enumerate(address, start) if mark in _MARKS)
    return positions
