"""Pygments' lexers, with a time limit on each match.

A few of their patterns take most of a minute over 20 KB of spaces, and `re` would hold every thread
of the process for that long. The `regex` package can stop a match, but Pygments cannot ask for it.
"""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

import regex
from pygments.lexer import Lexer, RegexLexerMeta
from pygments.lexers import get_lexer_by_name

MATCH_SECONDS = 0.25

_REPEAT = re.compile(r"(?<!\\)(?:\\\\)*[*+]|,\d*\}")
_REPEATED_GROUP = re.compile(r"\)[*+{]")


def lexer_for(name: str, **options: Any) -> Lexer:
    """Its tokens may end in a `TimeoutError`."""
    return get_lexer_by_name(name, **options)


def _matcher(_: type, pattern: Any, flags: int, state: str) -> Callable[..., Any]:
    source: str = pattern if isinstance(pattern, str) else pattern.get()  # A list of words.
    # With one repeat a match is linear, and `re` is several times quicker.
    if len(_REPEAT.findall(source)) < 2 and not _REPEATED_GROUP.search(source):
        return re.compile(source, flags).match
    return partial(regex.compile(source, flags).match, concurrent=False, timeout=MATCH_SECONDS)


RegexLexerMeta._process_regex = _matcher  # type: ignore[attr-defined]
