"""Lists in falling order, paged by key, so that a late page costs no more than the first."""

from collections.abc import Sequence
from operator import attrgetter
from typing import Any, TypeAlias, TypeVar

from django.db.models import Expression, Model, Q, QuerySet

from taskbay.db.budgets import first_rows

M = TypeVar("M", bound=Model)

# A row's place in a list: its value of the field that orders the list, and its primary key.
Key: TypeAlias = tuple[Any, Any]


def page_after(
    after: Key | None,
    sources: Sequence[QuerySet[M]],
    by: str,
    size: int,
    weight: Expression | None = None,
) -> tuple[list[M], Key | None]:
    """The rows that follow a key, and the last one's key if more follow it.

    The list is the union of `sources`, each of which can use an index of its own. With
    `weight`, a row's bytes, a page of one source ends before it grows past a few megabytes.
    """
    if after:
        value, pk = after
        older = Q(**{f"{by}__lte": value}) & (Q(**{f"{by}__lt": value}) | Q(pk__lt=pk))
        sources = [rows.filter(older) for rows in sources]
    key_of = attrgetter(by, "pk")
    sources = [rows.order_by(f"-{by}", "-pk") for rows in sources]
    if weight:
        (rows,) = sources
        found, more = first_rows(rows, weight, size)
        return found, key_of(found[-1]) if more else None
    distinct = {row.pk: row for rows in sources for row in rows[: size + 1]}
    found = sorted(distinct.values(), key=key_of, reverse=True)
    return found[:size], key_of(found[size - 1]) if len(found) > size else None
