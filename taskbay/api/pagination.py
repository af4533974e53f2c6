"""The API's lists, newest first, and their cursors."""

from collections.abc import Callable
from typing import Generic, TypeVar

from django.core.signing import BadSignature, Signer
from django.db.models import Expression, Model, QuerySet
from pydantic import BaseModel, Field

from taskbay.api.schema import Output
from taskbay.db.pagination import page_after
from taskbay.errors import Invalid
from taskbay.protocol.exactjson import JsonObject

_SALT = "taskbay.api.paging"  # Callers hold cursors that were signed with it.

Row = TypeVar("Row", bound=Model)
Item = TypeVar("Item")


class Paging(BaseModel):
    cursor: str = Field("", description="The `next` of the page before.")
    limit: int = Field(50, ge=1, le=200)


class Page(Output, Generic[Item]):
    items: list[Item]
    next: str | None = Field(description="Null on the last page.")


def page_of(
    rows: QuerySet[Row],
    paging: Paging,
    present: Callable[[Row], Output],
    by: str = "created_at",
    weight: Expression | None = None,
) -> JsonObject:
    shown, cursor = rows_of(rows, paging, by, weight)
    return {"items": [present(row) for row in shown], "next": cursor}


def rows_of(
    rows: QuerySet[Row], paging: Paging, by: str = "created_at", weight: Expression | None = None
) -> tuple[list[Row], str | None]:
    """A page's rows and its `next`, for a list that presents them together."""
    # Signed, so that no value but our own reaches the query.
    signer = Signer(salt=f"{_SALT}.{rows.model._meta.label}")
    try:
        after = signer.unsign_object(paging.cursor) if paging.cursor else None
    except BadSignature:
        raise Invalid("cursor must be the `next` of an earlier page of this list.") from None
    shown, last = page_after(after, [rows], by, paging.limit, weight)
    return shown, signer.sign_object([str(each) for each in last]) if last else None
