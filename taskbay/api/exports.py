"""A conversation as one file, and the list of the files in it."""

from collections.abc import Iterator
from uuid import UUID

from django.http import HttpResponseBase
from ninja import Query, Router
from pydantic import Field

from taskbay.api.a2a import PartJson
from taskbay.api.conversations import readable_conversation
from taskbay.api.openapi import answering, refusals
from taskbay.api.pagination import Page, Paging
from taskbay.api.schema import Id, Output, Time
from taskbay.db.reads import snapshot
from taskbay.protocol.parts import is_file
from taskbay.protocol.serializer import write_part
from taskbay.tasks.models import Entry, Kind
from taskbay.timeline.files import holders_page
from taskbay.timeline.wording import byline_of
from taskbay.web import exports
from taskbay.web.auth import ApiRequest
from taskbay.web.links import console_url

router = Router(tags=["Conversations"], by_alias=True)

_CONVERSATION = "/conversations/{uuid:conversation_id}"


class FilePaging(Paging):
    cursor: str = Field("", pattern="^[0-9]{0,9}$", description="The `next` of the page before.")


class ListedFile(Output):
    task_id: Id | None
    sender: str
    artifact_name: str | None
    part: PartJson | None = Field(description="Null for an entry that is too large to go through.")
    download: str | None = Field(description="Set if its entry is read as an excerpt: all of that.")
    created_at: Time


class FilePage(Page[ListedFile]):
    pass


@router.get(
    _CONVERSATION + "/export.md",
    openapi_extra=answering("text/markdown", {200: "The timeline without its steps."}, 404),
)
def export_markdown(request: ApiRequest, conversation_id: UUID) -> HttpResponseBase:
    with snapshot():
        conversation = readable_conversation(request.auth, conversation_id)
        return exports.conversation_markdown(conversation, console_url(request))


@router.get(
    _CONVERSATION + "/export.json",
    openapi_extra=answering("application/json", {200: "All that the console shows."}, 404),
)
def export_json(request: ApiRequest, conversation_id: UUID) -> HttpResponseBase:
    with snapshot():
        return exports.conversation_json(readable_conversation(request.auth, conversation_id))


@router.get(_CONVERSATION + "/files", response=FilePage, openapi_extra=refusals(400, 404))
def list_files(request: ApiRequest, conversation_id: UUID, paging: Query[FilePaging]) -> FilePage:
    """Newest first. `limit` counts messages and artifacts, since the files of one stay together."""
    with snapshot():
        conversation = readable_conversation(request.auth, conversation_id)
        before = int(paging.cursor) if paging.cursor else None
        entries, last = holders_page(request.auth, conversation, before, paging.limit)
        files = [
            f for each in entries for f in _files(each, byline_of(each, conversation.agent).who)
        ]
    return FilePage(items=files, next=str(last) if last else None)


def _files(entry: Entry, sender: str) -> Iterator[ListedFile]:
    parts = [write_part(part) for _, part in entry.shown_parts if is_file(part)]
    for part in [*parts, None] if entry.is_excerpt else parts:
        yield ListedFile(
            task_id=entry.task_id,
            sender=sender,
            artifact_name=entry.name or None if entry.kind == Kind.ARTIFACT else None,
            part=part,
            download=entry.download_url("parts") if entry.is_excerpt else None,
            created_at=entry.created_at,
        )
