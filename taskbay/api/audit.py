"""The audit log, and a task's own part of it."""

from datetime import date
from typing import Any, Self
from uuid import UUID

from django.http import StreamingHttpResponse
from ninja import Query, Router
from pydantic import BaseModel, Field

from taskbay.api.openapi import answering, refusals
from taskbay.api.pagination import Page, Paging, page_of
from taskbay.api.schema import Output, Time
from taskbay.api.scopes import ADMIN
from taskbay.api.tasks import readable_task
from taskbay.audit import chain
from taskbay.audit.models import Record
from taskbay.protocol.exactjson import JsonObject
from taskbay.protocol.text import printable
from taskbay.tasks.records import find_records
from taskbay.tasks.task_audit import trail_of
from taskbay.web.auth import ApiRequest, require_admin
from taskbay.web.exports import audit_csv

router = Router(tags=["Audit"], by_alias=True)


class RecordQuery(BaseModel):
    actor: str = Field("", description="A username, or `Taskbay` for records without one.")
    action: str = ""
    subject: str = Field("", description="An id, or a part of a title.")
    since: date | None = None
    until: date | None = None

    def given(self) -> dict[str, Any]:
        texts = {name: printable(getattr(self, name)) for name in ("actor", "action", "subject")}
        return {**texts, "since": self.since, "until": self.until}


class RecordFilters(RecordQuery, Paging):
    pass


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


class Head(Output):
    digest: str = Field(description="Keep it elsewhere, for `taskbay audit verify --head`.")
    position: int = Field(description="How many records it vouches for.")


class TrailLine(Output):
    at: Time
    actor: str = Field(description="A username, the rules that decided, or `Taskbay`.")
    action: str
    text: str = Field(description="What the actor did, in words.")


class TrailPage(Page[TrailLine]):
    pass


@router.get("/audit", response=RecordPage, auth=ADMIN, openapi_extra=refusals(400, 403))
def list_records(request: ApiRequest, filters: Query[RecordFilters]) -> JsonObject:
    """Newest first. A task's id also finds the records of its commands and approvals."""
    require_admin(request.auth)
    return page_of(find_records(**filters.given()), filters, RecordDetail.of, by="at")


@router.get(
    "/audit.csv", auth=ADMIN, openapi_extra=answering("text/csv", {200: "Newest first."}, 400, 403)
)
def export_records(request: ApiRequest, filters: Query[RecordQuery]) -> StreamingHttpResponse:
    require_admin(request.auth)
    return audit_csv(request.auth, **filters.given())


@router.get("/audit/head", response=Head, auth=ADMIN, openapi_extra=refusals(403))
def get_audit_head(request: ApiRequest) -> Head:
    """The end of the hash chain. A record joins it within seconds."""
    require_admin(request.auth)
    head = chain.head()
    return Head(digest=head.digest, position=head.position)


@router.get("/tasks/{uuid:task_id}/trail", response=TrailPage, openapi_extra=refusals(404))
def get_trail(request: ApiRequest, task_id: UUID) -> TrailPage:
    """The latest 100 acts on a task, for anyone who may read it."""
    lines = [
        TrailLine(at=line.record.at, actor=line.actor, action=line.record.action, text=line.phrase)
        for line in trail_of(readable_task(request.auth, task_id))
    ]
    return TrailPage(items=lines, next=None)
