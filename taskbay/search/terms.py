"""What counts as a word, in a text and in a query.

Neighbours with no space between them are also indexed as a pair. So `nightly-42` finds itself
and not "nightly-41 ran 42 tests", and scripts without spaces can be searched at all. A query
finds the start of a word, and so a Korean word whatever its ending.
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
_HANGUL = re.compile("[\uac00-\ud7a3]")  # One of these is a syllable, and often a word.
_JOINER = "·"  # No word holds it, and neither database's parser splits at it.


def terms_of(text: str) -> list[str]:
    found = (term for words in _runs(text) for term in (*words, *_pairs(words)))
    return list(dict.fromkeys(found))[:_MOST_TERMS]


def wanted_by(query: str) -> list[str]:
    """The terms that a text must all have."""
    found = (term for words in _runs(query) for term in _pairs(words) or words)
    return list(dict.fromkeys(found))[:_MOST_WANTED]


def is_prefix(term: str) -> bool:
    """Whether it also finds the words that begin with it. One letter begins too many."""
    last = term.rpartition(_JOINER)[2]
    return len(last) > 1 or bool(_HANGUL.match(last))


def first_match(text: str, wanted: list[str]) -> re.Match[str] | None:
    """The first run of characters between spaces that has one of the wanted terms."""
    words = {word for term in wanted for word in term.split(_JOINER)}
    prefixes = tuple(filter(is_prefix, wanted))
    for run in re.finditer(r"\S{1,80}", text):
        folded = _fold(run[0])
        terms = terms_of(folded) if any(word in folded for word in words) else []
        if any(term in wanted or term.startswith(prefixes) for term in terms):
            return run
    return None


def excerpt(text: str, wanted: list[str], length: int = 160) -> tuple[str, str, str]:
    """What comes before the first match, the match, and what follows."""
    if not (run := first_match(text, wanted)):
        return text[:length], "", ""
    start = max(run.start() - length // 4, 0)
    before = text[start : run.start()]
    before = f"…{before.split(' ', 1)[-1]}" if start else before
    return before, run[0], text[run.end() : run.end() + length]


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
