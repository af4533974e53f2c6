"""How a person is named beside their acts, and which names pass for each other."""

import unicodedata
from collections.abc import Iterable
from functools import lru_cache

import regex

from taskbay.protocol.text import one_line

PRODUCT = "Taskbay"
# Short enough that a narrow row still shows the username after it.
_SHOWN_LENGTH = 40
# Brackets could forge a username, and the others hide or reorder it. Some scripts need the joiners.
_UNSHOWN = regex.compile(r"(?![\u200c\u200d])[\p{Ps}\p{Pe}\p{Cc}\p{DI}\u2800]")
_UNNOTICED = regex.compile(r"[^\p{L}\p{N}\p{M}]|[\p{DI}\u0300-\u036f]")
_ALIKE_IN_ASCII = str.maketrans("i10", "llo")


def label(name: str, username: str, *, is_removed: bool = False) -> str:
    """Such as `Ada Lovelace (ada)`. No test finds every misleading name, so none stands alone."""
    name = one_line(_UNSHOWN.sub("", " ".join(name.split())), _SHOWN_LENGTH)
    notes = ["removed"] if is_removed else []
    if name and name.casefold() != username.casefold():
        notes.insert(0, username)
    elif username.casefold() == PRODUCT.casefold():
        notes.insert(0, "a user")
    return f"{name or username} ({', '.join(notes)})" if notes else name or username


def passes_for(name: str, others: Iterable[str]) -> bool:
    """Whether it reads as one of them, or as Taskbay itself."""
    shapes = _shapes(name)
    return any(shapes & _shapes(other) for other in (PRODUCT, *others))


def _shapes(name: str) -> set[str]:
    """What is left without case, accents, spacing, punctuation and look-alike letters.

    A capital may resemble one Latin letter and its small form another, so there can be two.
    """
    bare = _UNNOTICED.sub("", unicodedata.normalize("NFKD", name))
    spellings = ("".join(map(_as_latin, each)).casefold() for each in (bare, bare.casefold()))
    return {each.translate(_ALIKE_IN_ASCII) for each in spellings if each}


@lru_cache(4096)
def _as_latin(character: str) -> str:
    if character.isascii():
        return character
    from confusable_homoglyphs import confusables  # It reads Unicode's whole table.

    found = confusables.is_confusable(character, preferred_aliases=["latin"]) or ()
    alike: list[str] = [glyph["c"] for each in found for glyph in each["homoglyphs"]]
    return next(filter(str.isascii, alike), character)
