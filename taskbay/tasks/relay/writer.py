"""The one writer of all the text that a relay's streams append."""

from collections.abc import Sequence

from taskbay.db.batcher import Batcher
from taskbay.protocol.events import Received
from taskbay.tasks.appends import MOST_EVENTS, Append, Appender
from taskbay.tasks.models import Source, Task

LONGEST_REST_SECONDS = 0.025

_writer = Batcher("relay-writer", Appender().commit, MOST_EVENTS, LONGEST_REST_SECONDS)


async def append(leased: Task, batch: Sequence[Received], source: Source) -> bool:
    """Commit a batch together with other streams', if it only appends. Returns whether it did."""
    text = Append.of(leased, batch, source)
    return bool(text and await _writer.submit(text, len(batch)))
