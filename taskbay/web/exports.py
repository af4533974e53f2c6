"""Conversations and the audit log as downloads."""

from collections.abc import AsyncIterator, Iterator
from typing import Any

from django.http import HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.utils import timezone
from django.utils.http import content_disposition_header
from django.utils.text import slugify

from taskbay.accounts.models import User
from taskbay.audit import chain
from taskbay.audit.export import as_csv
from taskbay.audit.log import record
from taskbay.db.threads import viewers
from taskbay.tasks.models import Conversation
from taskbay.tasks.records import find_records
from taskbay.timeline.exports import json_pieces, markdown_pieces
from taskbay.web.streams import in_pieces, release_request

_CHUNK_CHARACTERS = 256 * 1024


def audit_csv(by: User, **filters: Any) -> StreamingHttpResponse:
    """`filters` are those of `find_records`. The export itself is audited, with the head."""
    chain.extend()
    head = chain.head().digest
    given = {name: str(value) for name, value in filters.items() if value}
    record(by, "audit.exported", **given, head=head)
    disposition = f'attachment; filename="taskbay-audit-{timezone.now():%Y-%m-%d}.csv"'
    return StreamingHttpResponse(
        in_pieces(as_csv(find_records(**filters))),
        content_type="text/csv; charset=utf-8",
        headers={"Content-Disposition": disposition, "X-Taskbay-Audit-Head": head},
    )


def conversation_markdown(conversation: Conversation, origin: str) -> HttpResponseBase:
    pieces = markdown_pieces(conversation, origin)
    return _attachment(conversation, pieces, "text/markdown; charset=utf-8", "md")


def conversation_json(conversation: Conversation) -> HttpResponseBase:
    return _attachment(conversation, json_pieces(conversation), "application/json", "json")


def _attachment(
    conversation: Conversation, pieces: Iterator[str], media_type: str, suffix: str
) -> HttpResponseBase:
    """An export that fits in one chunk, as most do, is of one moment and is sent at once."""
    name = slugify(conversation.title, allow_unicode=True)[:60] or "conversation"
    headers = {"Content-Disposition": content_disposition_header(True, f"{name}.{suffix}")}
    first = _next_chunk(pieces)
    if len(first) < _CHUNK_CHARACTERS:
        return HttpResponse(first, media_type, headers=headers)
    return StreamingHttpResponse(_stream(first, pieces), media_type, headers=headers)


def _next_chunk(pieces: Iterator[str]) -> str:
    """Only the last is shorter than a chunk."""
    taken, length = [], 0
    for piece in pieces:
        taken.append(piece)
        if (length := length + len(piece)) >= _CHUNK_CHARACTERS:
            break
    return "".join(taken)


async def _stream(chunk: str, pieces: Iterator[str]) -> AsyncIterator[str]:
    """Django would read a plain iterator to its end before it sent the first byte."""
    await release_request()
    while chunk:
        yield chunk
        chunk = await viewers.run(_next_chunk, pieces)
