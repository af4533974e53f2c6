"""The console's lists, newest first, and their cursors."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Generic, TypeVar

from django.core.exceptions import BadRequest, ValidationError
from django.db.models import Model, QuerySet

from taskbay.db.pagination import page_after

PAGE_SIZE = 50
_MOMENT = "%Y%m%dT%H%M%S.%f"

M = TypeVar("M", bound=Model)
T = TypeVar("T")


@dataclass(frozen=True)
class Page(Generic[T]):
    items: list[T]
    next: str = ""

    @property
    def stamp(self) -> str:
        """For a page of plain values: it changes when any of them does, and only then."""
        return hashlib.sha256(repr(self).encode()).hexdigest()[:16]


def page_of(rows: QuerySet[M], by: str, after: str = "") -> Page[M]:
    """The rows that follow the cursor `after`, in falling order of the time field `by`."""
    return page_of_any([rows], by, after)


def page_of_any(sources: Sequence[QuerySet[M]], by: str, after: str = "") -> Page[M]:
    """The same over several querysets, each of which can then use an index of its own."""
    key = _read_cursor(after, sources[0].model) if after else None
    items, last = page_after(key, sources, by, PAGE_SIZE)
    return Page(items, f"{last[0]:{_MOMENT}}_{last[1]}" if last else "")


def _read_cursor(cursor: str, model: type[Model]) -> tuple[datetime, object]:
    moment, _, pk = cursor.partition("_")
    try:
        return datetime.strptime(moment, _MOMENT).replace(tzinfo=UTC), model._meta.pk.to_python(pk)
    except (ValueError, ValidationError):
        raise BadRequest("That is not a page of this list.") from None
