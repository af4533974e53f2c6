"""The hash chain over the records. docs/audit-reference.md has its format.

Records are linked after they commit, so that no act waits for the chain's end.
"""

import hashlib
import json
from datetime import UTC, datetime
from typing import NamedTuple

from django.db import IntegrityError, transaction
from django.db.models import Exists, Max, OuterRef, QuerySet, TextField
from django.db.models.functions import Cast

from taskbay.audit.models import Link, Record

BATCH = 1000
# On PostgreSQL a record can commit after others with higher ids. This many are looked at again.
LOOK_BACK = 1000


class Stored(NamedTuple):
    """A record as the database holds it, so that no release's way of reading JSON counts."""

    id: int
    at: datetime
    actor: str
    action: str
    subject_type: str
    subject_id: str
    subject: str
    detail_text: str

    def digest_after(self, previous: str) -> str:
        line = json.dumps([previous, *self], separators=(",", ":"), default=_as_text)
        return hashlib.sha256(line.encode()).hexdigest()


def _as_text(value: object) -> str:
    if isinstance(value, datetime):
        return value.astimezone(UTC).isoformat(timespec="microseconds")
    return repr(value)  # SQLite lets whoever edits it put a value of any type in any column.


def stored(records: QuerySet[Record]) -> list[Stored]:
    rows = records.annotate(detail_text=Cast("detail", TextField())).values_list(*Stored._fields)
    return list(map(Stored._make, rows))


def start() -> Link:
    """What comes before the first link."""
    return Link(position=0, record_id=0, digest="0" * 64)


def head() -> Link:
    return Link.objects.last() or start()


def unlinked(*, after: int | None = None) -> QuerySet[Record]:
    records, links = Record.objects.all(), Link.objects.filter(record_id=OuterRef("pk"))
    if after is not None:  # Without a bound of its own, PostgreSQL may read every link.
        records, links = records.filter(pk__gt=after), links.filter(record_id__gt=after)
    return records.filter(~Exists(links))


def extend(*, thoroughly: bool = False) -> bool:
    """Link a batch of records, and say whether there may be more.

    Only `thoroughly` reads the whole log, and finds a record that was committed very late.
    """
    last = head()
    newest = Link.objects.aggregate(id=Max("record_id", default=0))["id"]
    waiting = unlinked(after=None if thoroughly else newest - LOOK_BACK)
    links = []
    for record in stored(waiting.order_by("pk")[:BATCH]):
        digest = record.digest_after(last.digest)
        links.append(last := Link(position=last.position + 1, record_id=record.id, digest=digest))
    if links:
        try:
            with transaction.atomic():
                Link.objects.bulk_create(links)
        except IntegrityError:
            return False  # Another process has taken those positions, and goes on from there.
    return len(links) == BATCH


def catch_up() -> None:
    while extend() or extend(thoroughly=True):
        pass
