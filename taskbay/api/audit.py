"""The audit log."""

from datetime import date
from typing import Any, Self

from ninja import Query, Router
from pydantic import Field

from taskbay.api.openapi import refusals
from taskbay.api.pagination import Page, Paging, page_of
from taskbay.api.schema import Output, Time
from taskbay.audit.models import Record
from taskbay.protocol.exactjson import JsonObject
from taskbay.protocol.text import printable
from taskbay.tasks.records import find_records
from taskbay.web.auth import ApiRequest, require_admin

router = Router(tags=["Audit"], by_alias=True)


class RecordFilters(Paging):
    actor: str = Field("", description="A username, or `Taskbay` for records without one.")
    action: str = ""
    subject: str = Field("", description="An id, or a part of a title.")
    since: date | None = None
    until: date | None = None


class RecordDetail(Output):
    id: int
    at: Time
    actor: str | None
    action: str
    subject_type: str | None
    subject_id: str | None
    subject: str | None = Field(description="Its title at the time, unless it is private.")
    detail: dict[str, Any]

    @classmethod
    def of(cls, record: Record) -> Self:
        return cls(
            id=record.pk,
            at=record.at,
            actor=record.actor or None,
            action=record.action,
            subject_type=record.subject_type or None,
            subject_id=record.subject_id or None,
            subject=record.title or None,
            detail=record.facts,
        )


class RecordPage(Page[RecordDetail]):
    pass


@router.get("/audit", response=RecordPage, openapi_extra=refusals(400, 403))
def list_records(request: ApiRequest, filters: Query[RecordFilters]) -> JsonObject:
    """Newest first. A task's id also finds the records of its commands and approvals."""
    require_admin(request.auth)
    records = find_records(
        actor=printable(filters.actor),
        action=printable(filters.action),
        subject=printable(filters.subject),
        since=filters.since,
        until=filters.until,
    )
    return page_of(records, filters, RecordDetail.of, by="at")
