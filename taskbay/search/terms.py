"""What counts as a word, in a text and in a query.

Neighbours with no space between them are also indexed as a pair. So `nightly-42` finds itself
and not "nightly-41 ran 42 tests", and scripts without spaces can be searched at all.
"""

import itertools
import re
import unicodedata
from collections.abc import Iterator

_LONGEST_WORD = 64
_MOST_TERMS = 20_000  # PostgreSQL allows a megabyte of them.
_MOST_WANTED = 16

_ACCENT = re.compile("[\u0300-\u036f]")
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"  # Thai, Lao, kana and Han.
_WORD = re.compile(f"(?=\\w)[{_UNSPACED}]|[^\\W_{_UNSPACED}]+")
_JOINER = "·"  # No word holds it, and neither database's parser splits at it.


def terms_of(text: str) -> list[str]:
    found = (term for words in _runs(text) for term in (*words, *_pairs(words)))
    return list(dict.fromkeys(found))[:_MOST_TERMS]


def wanted_by(query: str) -> list[str]:
    """The terms that a text must all have."""
    found = (term for words in _runs(query) for term in _pairs(words) or words)
    return list(dict.fromkeys(found))[:_MOST_WANTED]


def excerpt(text: str, wanted: list[str], length: int = 160) -> tuple[str, str, str]:
    """What comes before the first match, the match, and what follows."""
    words = {word for term in wanted for word in term.split(_JOINER)}
    for run in re.finditer(r"\S{1,80}", text):
        folded = _fold(run[0])
        if any(word in folded for word in words) and set(terms_of(folded)).intersection(wanted):
            start = max(run.start() - length // 4, 0)
            before = text[start : run.start()]
            before = f"…{before.split(' ', 1)[-1]}" if start else before
            return before, run[0], text[run.end() : run.end() + length]
    return text[:length], "", ""


def _fold(text: str) -> str:
    if text.isascii():
        return text.lower()
    plain = _ACCENT.sub("", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", plain)


def _runs(text: str) -> Iterator[list[str]]:
    for run in dict.fromkeys(_fold(text).split()):
        yield [word[:_LONGEST_WORD] for word in _WORD.findall(run)]


def _pairs(words: list[str]) -> list[str]:
    return [_JOINER.join(pair) for pair in itertools.pairwise(words)]
