"""Events as they came, laid out to be read. Their exact bytes are a download."""

import functools
from dataclasses import dataclass
from uuid import UUID

import simplejson
from django.db.models import QuerySet
from django.db.models.functions import Left, Substr

from taskbay.db import deltas
from taskbay.protocol import outlines
from taskbay.tasks.models import Event
from taskbay.tasks.models.ledger import SEPARATOR

LONGEST = 4000
# Indenting deep nesting makes mostly spaces.
_LONGEST_INDENTED = 3 * LONGEST


@dataclass(frozen=True, slots=True)
class Original:
    event: Event
    text: str
    names_files: bool = False


def originals(events: QuerySet[Event], count: int) -> list[Original]:
    rows = events.defer("body", "translation").annotate(start=Left("body", LONGEST + 1))

    @functools.cache
    def read(task_id: UUID, piece: deltas.Piece) -> str:
        stretch = Substr("body", piece.start + 1, piece.length)
        holder = Event.objects.filter(task=task_id, number=piece.number)
        return "".join(holder.values_list(stretch, flat=True))

    found = []
    for event in rows[:count]:
        start = event.start
        if event.pieces is not None:
            pieces = deltas.cut([deltas.Piece(*each) for each in event.pieces], 0, LONGEST + 1)
            start = "".join(read(event.task_id, each) for each in pieces).partition(SEPARATOR)[0]
        source = outlines.with_urls(start) if event.filled_size else start
        text = f"{source[:LONGEST]}…" if len(start) > LONGEST else _laid_out(source)
        found.append(Original(event, text, bool(event.blob_id or event.filled_size)))
    return found


def _laid_out(source: str) -> str:
    """Numbers keep their spelling, and half of a surrogate pair its escape."""
    raw = simplejson.RawJSON
    try:
        value = simplejson.loads(source, parse_float=raw, parse_int=raw, parse_constant=raw)
    except simplejson.JSONDecodeError:  # An AG-UI event that breaks the format is kept too.
        return source
    text = simplejson.dumps(value, indent=2, ensure_ascii=False)
    return (
        text.encode(errors="backslashreplace").decode()
        if len(text) <= _LONGEST_INDENTED
        else source
    )
