"""Downloading a conversation."""

from collections.abc import AsyncIterator, Iterator
from uuid import UUID

from django.http import HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.shortcuts import get_object_or_404
from django.utils.http import content_disposition_header
from django.utils.text import slugify
from django.views.decorators.http import require_safe

from console.common.guards import SignedInRequest, signed_in
from console.conversations import exports
from taskbay.db.reads import snapshot
from taskbay.db.threads import viewers
from taskbay.tasks.models import Conversation
from taskbay.web.streams import release_request

_CHUNK_CHARACTERS = 256 * 1024


@signed_in
@require_safe
@snapshot()
def export_markdown(request: SignedInRequest, pk: UUID) -> HttpResponseBase:
    conversation = _readable(request, pk)
    origin = request.build_absolute_uri("/").removesuffix("/")
    pieces = exports.markdown_pieces(conversation, origin)
    return _attachment(conversation, pieces, "text/markdown; charset=utf-8", "md")


@signed_in
@require_safe
@snapshot()
def export_json(request: SignedInRequest, pk: UUID) -> HttpResponseBase:
    conversation = _readable(request, pk)
    return _attachment(conversation, exports.json_pieces(conversation), "application/json", "json")


def _readable(request: SignedInRequest, pk: UUID) -> Conversation:
    return get_object_or_404(Conversation.objects.readable_by(request.user), pk=pk)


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
