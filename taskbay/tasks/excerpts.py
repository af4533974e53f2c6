"""What an entry's content weighs, and the excerpt that stands in for it where it weighs too much.

A weight is about the bytes that the content takes to read and to draw.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from taskbay.protocol import exactjson
from taskbay.protocol.extensions import A2UI_TYPES
from taskbay.protocol.parts import DataPart, FilePart, Part, TextPart, to_stored

# An entry heavier than this has an excerpt, which is no heavier unless it is one table.
LIGHT = 256 * 1024
# What one page reads of content.
PAGE_WEIGHT = 4 * 1024 * 1024
# What a part costs besides its content, so that a bound on weight bounds their number too.
PART_WEIGHT = 1000
EXCERPT_CHARACTERS = 10_000

_WHOLE_PART = 32 * 1024
_BARE_TEXT = len(exactjson.dumps({"kind": "text"}))
_LARGEST_TABLE = 1024 * 1024


def weigh(parts: Iterable[Part]) -> int:
    return sum(PART_WEIGHT + _stored_length(part) + _table_bytes(part) for part in parts)


def weigh_appended(parts: Sequence[Part]) -> int:
    """Text goes on in the part before it."""
    return weigh(parts) - PART_WEIGHT * isinstance(parts[0], TextPart)


def weight_read(weight: int, heaviest: int) -> int:
    """What a reader takes on with an entry, if it reads excerpts of those above `heaviest`."""
    return weight if weight <= heaviest else LIGHT


def heaviest_fitting(weights: Iterable[int], budget: int) -> int:
    """The `heaviest` with which entries fit a budget: the heavy ones give way first."""
    heaviest, weights = LIGHT, sorted(weights)
    budget -= sum(weight_read(weight, LIGHT) for weight in weights)
    for weight, same in groupby(weight for weight in weights if weight > LIGHT):
        if (budget := budget - (weight - LIGHT) * len(list(same))) < 0:
            break
        heaviest = weight
    return heaviest


def excerpt_of(parts: Iterable[Part]) -> Iterator[Part]:
    """The first parts, each at its own index. A long one is cut, and data then becomes text."""
    room = LIGHT
    for index, part in enumerate(parts):
        if _stored_length(part) > _WHOLE_PART:
            part = _cut(part)
        if (room := room - weigh([part])) < 0 and index:
            return
        yield part


def _cut(part: Part) -> Part:
    media_type, filename = part.declared_type[:200], part.filename[:255]
    match part:
        case TextPart(text):
            marks = part.metadata if len(exactjson.dumps(part.metadata)) <= _WHOLE_PART else {}
            start = text[:EXCERPT_CHARACTERS]
            return TextPart(start, media_type=media_type, filename=filename, metadata=marks)
        case FilePart():
            return replace(part, media_type=media_type, filename=filename, metadata={})
        case DataPart() if media_type in A2UI_TYPES:  # As text, it could not be masked.
            return DataPart([], media_type=media_type)
    source = exactjson.dumps(part.data if isinstance(part, DataPart) else to_stored(part))
    return TextPart(source[:EXCERPT_CHARACTERS], media_type="text/plain")


def _stored_length(part: Part) -> int:
    stored = to_stored(part)
    text: str = stored.pop("text", "")
    is_bare = isinstance(part, TextPart) and len(stored) == 1
    around = _BARE_TEXT if is_bare else len(exactjson.dumps(stored))
    return around + len(text.encode(errors="surrogatepass"))


def _table_bytes(part: Part) -> int:
    """A small CSV file is drawn into the page."""
    if not isinstance(part, FilePart) or part.size > _LARGEST_TABLE:
        return 0
    label = f"{part.declared_type} {part.filename}".lower()
    return part.size if any(sign in label for sign in ("csv", "tsv", "separated")) else 0
