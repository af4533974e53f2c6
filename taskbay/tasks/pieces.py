"""All of an entry's content, however large, read a few megabytes at a time."""

import codecs
from collections.abc import Iterable, Iterator

from taskbay.db.budgets import bytes_in, first_rows
from taskbay.db.reads import snapshot
from taskbay.errors import Conflict
from taskbay.protocol import exactjson
from taskbay.protocol.chunks import set_apart
from taskbay.protocol.parts import DataPart, Part, TextPart, continues, from_stored, join_text
from taskbay.protocol.serializer import write_part
from taskbay.tasks.masks import PartWriter
from taskbay.tasks.models import Chunk, Entry

_CHUNKS_A_READ = 1000


def as_parts(entry: Entry) -> Iterator[bytes]:
    """A JSON array of A2A parts, in which a long text is several parts in a row."""
    lead = "["
    for parts in _pieces(entry):
        if parts:
            yield (lead + ",".join(exactjson.dumps(write_part(part)) for part in parts)).encode()
            lead = ","
    yield b"[]" if lead == "[" else b"]"


def as_text(entry: Entry, only: int | None = None) -> Iterator[bytes]:
    """Each text as it is and any other part as JSON, with a line break between two.

    `only` is the index of the one part to give.
    """
    # A pair of surrogates may be split between two pieces.
    decoder = codecs.getincrementaldecoder("utf-16-le")("surrogatepass")
    for text in _texts(_pieces(entry), only):
        joined = decoder.decode(text.encode("utf-16-le", "surrogatepass"))
        yield joined.encode(errors="backslashreplace")
    yield decoder.decode(b"", final=True).encode(errors="backslashreplace")


def _texts(pieces: Iterable[Iterable[Part]], only: int | None) -> Iterator[str]:
    current: Part | None = None
    index = -1
    for parts in pieces:
        texts = []
        for part in parts:
            if not (current and continues(current, part)):
                texts.append("\n" if current and only is None else "")
                current, index = part, index + 1
            if only in (None, index):
                texts.append(_text_of(part))
        yield "".join(texts)


def _text_of(part: Part) -> str:
    if isinstance(part, TextPart):
        return part.text
    return exactjson.dumps(part.data if isinstance(part, DataPart) else write_part(part))


def _pieces(entry: Entry) -> Iterator[list[Part]]:
    """Its content as it is now. Raises `Conflict` if its agent replaces that before the end."""
    writer, chunks = PartWriter(entry.conversation_id), Chunk.objects.filter(entry=entry)
    with snapshot():
        stored = Entry.objects.values_list("parts", flat=True).get(pk=entry.pk)
        last = chunks.values_list("pk", flat=True).last() or 0
    first = [writer.masked(entry, from_stored(part)) for part in stored]
    yield first if last else list(map(set_apart, first))
    del stored, first
    version = reached = 0
    while reached < last:
        unread = chunks.filter(version__gte=version, pk__gt=reached, pk__lte=last)
        found, _ = first_rows(unread, bytes_in("parts"), _CHUNKS_A_READ)
        if not found:
            raise Conflict("The agent replaced this content while it was being read.")
        version, reached = found[-1].version, found[-1].pk
        parts = join_text(from_stored(part) for chunk in found for part in chunk.parts)
        yield [writer.masked(entry, part) for part in parts]
