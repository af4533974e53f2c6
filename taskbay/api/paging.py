"""Lists, newest first, by keyset: a page costs the same wherever it lies."""

from collections.abc import Callable
from typing import Generic, TypeVar

from django.core.signing import BadSignature, Signer
from django.db.models import Model, Q, QuerySet
from pydantic import BaseModel, Field

from taskbay.api.schema import Output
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
    rows: QuerySet[Row], paging: Paging, present: Callable[[Row], Output], by: str = "created_at"
) -> JsonObject:
    # Signed, so that no value but our own reaches the query.
    signer = Signer(salt=f"{_SALT}.{rows.model._meta.label}")
    if paging.cursor:
        try:
            value, pk = signer.unsign_object(paging.cursor)
        except BadSignature:
            raise Invalid("cursor must be the `next` of an earlier page of this list.") from None
        rows = rows.filter(Q(**{f"{by}__lt": value}) | Q(pk__lt=pk), **{f"{by}__lte": value})
    found = list(rows.order_by(f"-{by}", "-pk")[: paging.limit + 1])
    shown, cursor = found[: paging.limit], None
    if len(found) > paging.limit:
        cursor = signer.sign_object([str(getattr(shown[-1], by)), str(shown[-1].pk)])
    return {"items": [present(row) for row in shown], "next": cursor}
