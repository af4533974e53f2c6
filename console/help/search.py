"""Searching the manual. It is small enough to be read whole for each query."""

import functools
import itertools
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass

from django.urls import reverse
from markdown.extensions.toc import slugify

from console.help import manual

MOST_WORDS = 8
# What a word is worth in each place. In the text, it is worth 1 and a little more for repeats.
IN_HEADING, IN_TITLE = 6, 2
# Several words side by side count as one more word, this many times over.
AS_PHRASE = 8
# The manual begins with what most people need, so its last section loses this much.
FOR_LATENESS = 2

_FENCE_OR_HEADING = re.compile(r"^```.*?^```|^(#+) ([^\n]+)", re.MULTILINE | re.DOTALL)
_LINK = re.compile(r"!?\[([^\]]*)\]\([^)]*\)")
_MARKS = re.compile(r"^```\w*|^\|[-:|]+$|^- |\*\*|[`|]", re.MULTILINE)
_ENDING = re.compile(r"(?<=\w{4})((?<=l)l)?(ing|ed)$|(?<=\w{5})(es|e|y)$|(?<=\w{3})s$")
_FILLERS = frozenset({"a", "an", "can", "do", "how", "i", "is", "my", "of", "the", "to", "what"})


@dataclass(frozen=True, slots=True)
class Section:
    page: manual.Page
    heading: str
    # Empty for the words under a page's title.
    anchor: str
    text: str

    @property
    def url(self) -> str:
        return reverse("help_page", args=[self.page.slug], fragment=self.anchor or None)


def stems_of(query: str) -> list[str]:
    """How the query's words begin, so that "exporting" also finds "exports"."""
    words = re.findall(r"\w+", query.casefold())
    telling = [word for word in words if word not in _FILLERS] or words
    return [_ENDING.sub("", word) for word in telling[:MOST_WORDS]]


def find(query: str) -> list[Section]:
    """The sections that have every word, best first."""
    stems, found = stems_of(query), {}
    words, phrase = [_beginning(stem) for stem in stems], _beginning(r"\w*\W+".join(stems))
    for place, section in enumerate(sections()):
        scores = [_score(section, word) for word in words]
        if scores and all(scores):
            as_phrase = AS_PHRASE * _score(section, phrase) if len(stems) > 1 else 0
            found[section] = sum(scores) + as_phrase - FOR_LATENESS * place / len(sections())
    return sorted(found, key=found.__getitem__, reverse=True)


def _beginning(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![^\W_]){pattern}", re.IGNORECASE)


def _score(section: Section, word: re.Pattern[str]) -> float:
    in_heading, in_title = word.search(section.heading), word.search(section.page.title)
    times = len(word.findall(section.text))
    in_text = times and 1 + math.log10(times)
    return in_text + IN_HEADING * bool(in_heading) + IN_TITLE * bool(in_title)


@functools.cache
def sections() -> list[Section]:
    return [section for page in manual.pages().values() for section in _sections_of(page)]


def _sections_of(page: manual.Page) -> Iterator[Section]:
    source = manual.read(page.slug)
    headings = [match for match in _FENCE_OR_HEADING.finditer(source) if match[1]]
    for match, following in itertools.zip_longest(headings, headings[1:]):
        text = _plain(source[match.end() : following.start() if following else None])
        heading = _plain(match[2])
        yield Section(page, heading, "" if match[1] == "#" else slugify(heading, "-"), text)


def _plain(source: str) -> str:
    return " ".join(_MARKS.sub("", _LINK.sub(r"\1", source)).split())
