"""Events as they came, laid out to be read. Their exact bytes are a download."""

from dataclasses import dataclass

import simplejson
from django.db.models import QuerySet
from django.db.models.functions import Left

from taskbay.tasks.models import Event

LONGEST = 4000
# Indenting deep nesting makes mostly spaces.
_LONGEST_INDENTED = 3 * LONGEST


@dataclass(frozen=True, slots=True)
class Original:
    event: Event
    text: str


def originals(events: QuerySet[Event], count: int) -> list[Original]:
    rows = events.defer("body", "translation").annotate(start=Left("body", LONGEST + 1))
    return [Original(event, _laid_out(event.start)) for event in rows[:count]]


def _laid_out(source: str) -> str:
    """Numbers keep their spelling, and half of a surrogate pair its escape."""
    if len(source) > LONGEST:
        return f"{source[:LONGEST]}…"
    raw = simplejson.RawJSON
    value = simplejson.loads(source, parse_float=raw, parse_int=raw, parse_constant=raw)
    text = simplejson.dumps(value, indent=2, ensure_ascii=False)
    return (
        text.encode(errors="backslashreplace").decode()
        if len(text) <= _LONGEST_INDENTED
        else source
    )
