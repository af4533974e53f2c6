"""Loading entries with all that is said around them, in queries that do not grow with them."""

from collections.abc import Collection
from operator import attrgetter

from django.db.models import Prefetch, prefetch_related_objects

from taskbay.approvals.models import Approval
from taskbay.db import prepared
from taskbay.tasks.excerpts import PAGE_WEIGHT
from taskbay.tasks.models import Command, Entry, Place
from taskbay.tasks.models.entries import EntryQuerySet

_OF_PERSON = "password last_login folded_username email unproven_email role is_active created_at"
# The columns that no entry shows, of the rows that are joined to it.
_UNSHOWN = {
    "task": "memory last_text snapshot_digest event_count received_bytes lease due_at followed"
    " prompted quiet_polls created_at updated_at heard_at",
    "task__closed_by": _OF_PERSON,
    "command": "parts metadata key request_digest attempts effective_version lease due_at",
    "command__user": _OF_PERSON,
    "surface__answer": "parts metadata",
    "command__repetition": " ".join(
        field.name for field in Command._meta.concrete_fields if field.name not in ("id", "repeats")
    ),
}


def drawable(entries: EntryQuerySet) -> EntryQuerySet:
    """Each column costs the ORM time, whether or not a row has a value for it."""
    unshown = (f"{row}__{name}" for row, names in _UNSHOWN.items() for name in names.split())
    entries = entries.select_related(*_UNSHOWN, "surface__answer__user").defer(*unshown)
    return entries.with_content(PAGE_WEIGHT).prefetch_related(_approvals())


def to_draw(ids: Collection[int]) -> list[Entry]:
    """`drawable` entries in order, by a query that is built once."""
    entries = sorted(_drawable(*ids), key=attrgetter("position")) if ids else []
    if asking := [each for each in entries if each.place == Place.QUESTION or _awaits(each)]:
        prefetch_related_objects(asking, _approvals())
    return entries


@prepared.select
def _drawable(*ids: int) -> EntryQuerySet:
    return drawable(Entry.objects.filter(pk__in=ids).order_by())


def _awaits(entry: Entry) -> bool:
    return bool(entry.command and entry.command.awaits_approval)


def _approvals() -> "Prefetch[str]":
    approvals = Approval.objects.defer("asked").prefetch_related("revisions")
    return Prefetch("approvals", approvals, to_attr="its_approvals")
