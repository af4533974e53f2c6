"""What people write to each other about a task or an approval."""

from typing import Any, Self
from uuid import UUID

from django.shortcuts import get_object_or_404
from ninja import Query, Router
from pydantic import Field

from taskbay.accounts.models import User
from taskbay.api.openapi import refusals
from taskbay.api.pagination import Page, Paging, page_of
from taskbay.api.schema import Id, Input, Output, Time
from taskbay.api.scopes import WORK
from taskbay.api.tasks import readable_task
from taskbay.approvals.models import Approval
from taskbay.inbox import notes
from taskbay.inbox.models import Note
from taskbay.protocol.exactjson import JsonObject
from taskbay.web.auth import ApiRequest

router = Router(tags=["Notes"], auth=WORK, by_alias=True)

_OF_TASK, _OF_APPROVAL = "/tasks/{uuid:task_id}/notes", "/approvals/{uuid:approval_id}/notes"
_WRITING = refusals(400, 403, 404, 409, 429)


class NewNote(Input):
    text: str = Field(max_length=notes.LONGEST, description="`@username` mentions a person.")


class NoteDetail(Output):
    id: Id
    approval_id: Id | None = Field(description="If it was written on one.")
    username: str
    text: str
    created_at: Time

    @classmethod
    def of(cls, note: Note, **more: Any) -> Self:
        return cls(
            id=note.pk,
            approval_id=note.approval_id,
            username=note.username,
            text=note.text,
            created_at=note.created_at,
            **more,
        )


class WrittenNote(NoteDetail):
    mentioned: list[str] = Field(description="Those who are told of it.")
    unreached: list[str] = Field(description="Mentions of nobody who may read it.")


class NotePage(Page[NoteDetail]):
    pass


@router.get(_OF_TASK, response=NotePage, openapi_extra=refusals(400, 404))
def list_notes(request: ApiRequest, task_id: UUID, paging: Query[Paging]) -> JsonObject:
    """Newest first, with those on its approvals."""
    task = readable_task(request.auth, task_id)
    return page_of(notes.shown_at(request.auth, task), paging, NoteDetail.of)


@router.post(_OF_TASK, response={201: WrittenNote}, openapi_extra=_WRITING)
def add_note(request: ApiRequest, task_id: UUID, body: NewNote) -> WrittenNote:
    """The agent never gets it."""
    return _write(request.auth, readable_task(request.auth, task_id), body)


@router.get(_OF_APPROVAL, response=NotePage, openapi_extra=refusals(400, 404))
def list_approval_notes(
    request: ApiRequest, approval_id: UUID, paging: Query[Paging]
) -> JsonObject:
    """Newest first, with its task's other notes if you may read the task."""
    approval = _readable_approval(request.auth, approval_id)
    return page_of(notes.shown_at(request.auth, approval), paging, NoteDetail.of)


@router.post(_OF_APPROVAL, response={201: WrittenNote}, openapi_extra=_WRITING)
def add_approval_note(request: ApiRequest, approval_id: UUID, body: NewNote) -> WrittenNote:
    """Everyone who may read the approval can read it. The agent never gets it."""
    return _write(request.auth, _readable_approval(request.auth, approval_id), body)


def _readable_approval(user: User, approval_id: UUID) -> Approval:
    return get_object_or_404(Approval.objects.readable_by(user), pk=approval_id)


def _write(user: User, place: notes.Place, body: NewNote) -> WrittenNote:
    written = notes.write(user, place, body.text)
    return WrittenNote.of(written.note, mentioned=written.told, unreached=written.unreached)
