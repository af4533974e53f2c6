"""Archived files, original events and whole entries, served so that no browser will run them."""

import itertools
import logging
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Literal

from django.db.models import Exists, OuterRef
from django.http import Http404, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.shortcuts import get_object_or_404
from ninja import Router
from pydantic import Field

from artifacts import pcm, store
from artifacts.models import Page
from taskbay.accounts.models import User
from taskbay.api.openapi import answering, refusals
from taskbay.protocol import outlines
from taskbay.protocol.text import one_line, printable
from taskbay.tasks import pieces
from taskbay.tasks.models import Attachment, Entry, Event, Kind
from taskbay.web.auth import ApiRequest
from taskbay.web.bodies import INERT_HEADERS, saved_as
from taskbay.web.errors import error_response
from taskbay.web.streams import in_pieces

logger = logging.getLogger(__name__)

router = Router(tags=["Files"])

_DIGEST = re.compile(r"[0-9a-f]{64}")
_RANGE = re.compile(r"bytes=([0-9]{0,30})-([0-9]{0,30})")
_DAMAGED = (
    "Taskbay's copy of this file is missing or damaged. It is repaired when the same file is sent"
    " again, or when an admin puts it back from a backup."
)


@dataclass(frozen=True, slots=True)
class _File:
    name: str
    size: int
    read: Callable[[int, int], Iterator[bytes]]


@router.get(
    "/artifacts/{digest}",
    openapi_extra=answering(
        "application/octet-stream",
        {200: "The bytes.", 206: "The range asked for."},
        400,
        404,
        410,
        416,
    ),
)
def download(
    request: ApiRequest,
    digest: str,
    filename: str = "",
    rate: Annotated[int | None, Field(ge=pcm.MIN_RATE, le=pcm.MAX_RATE)] = None,
    channels: Annotated[int, Field(ge=1, le=pcm.MAX_CHANNELS)] = 1,
) -> HttpResponseBase:
    """A file, a PDF's page, a diagram or an original event, by its SHA-256.

    `filename` picks among a file's own names, or names one that has none. With `rate`, a file of
    raw 16-bit samples is given as WAV.
    """
    file = _find(request.auth, digest, filename, pcm.Format(rate, channels) if rate else None)
    wanted = _wanted_range(request.headers.get("Range", ""), file.size)
    if wanted is None:
        return _send(file.read(0, file.size), 200, _headers(file))
    if not wanted:
        refusal = error_response(416, "bad_range", f"The file has {file.size} bytes.")
        refusal["Content-Range"] = f"bytes */{file.size}"
        return refusal
    headers = _headers(file) | {
        "Content-Length": str(len(wanted)),
        "Content-Range": f"bytes {wanted[0]}-{wanted[-1]}/{file.size}",
    }
    return _send(file.read(wanted.start, wanted.stop), 206, headers)


@router.api_operation(["HEAD"], "/artifacts/{digest}", openapi_extra=refusals(404))
def describe_download(request: ApiRequest, digest: str, filename: str = "") -> HttpResponse:
    return HttpResponse(headers=_headers(_find(request.auth, digest, filename)))


@router.get(
    "/entries/{int:entry_id}/{form}",
    openapi_extra=answering("application/octet-stream", {200: "All of its content."}, 400, 404),
)
def download_entry(
    request: ApiRequest, entry_id: int, form: Literal["parts", "text"]
) -> HttpResponseBase:
    """A message or an artifact that was too large to be given whole. Its `download` leads here.

    As `parts` it is a JSON array, in which a long text is several parts in a row.
    """
    readable = Entry.objects.readable_by(request.auth).defer("parts", "excerpt")
    entry = get_object_or_404(readable, pk=entry_id)
    write, suffix = (pieces.as_text, "txt") if form == "text" else (pieces.as_parts, "json")
    stem = one_line(entry.name, 100) if entry.kind == Kind.ARTIFACT else ""
    name = f"{stem.removesuffix(f'.{suffix}') or f'entry-{entry.pk}'}.{suffix}"
    return _send(write(entry), 200, INERT_HEADERS | saved_as(name))


def _find(user: User, digest: str, filename: str, samples: pcm.Format | None = None) -> _File:
    if not _DIGEST.fullmatch(digest):
        raise Http404
    attachments = Attachment.objects.readable_by(user).filter(blob=digest).select_related("blob")
    fitting = attachments.filter(filename__in=[printable(filename), ""]).order_by("-filename")
    named = fitting.first() if filename else None
    if attachment := named or attachments.first():
        blob = attachment.blob
        name = attachment.filename or one_line(filename, 255)
        if samples:
            return _File(
                f"{name or 'audio'}.wav",
                pcm.wav_size(blob),
                partial(pcm.read_as_wav, blob, samples),
            )
        return _File(name, blob.size, partial(store.read, blob))
    readable = Attachment.objects.readable_by(user).filter(blob=OuterRef("document"))
    if page := Page.objects.filter(Exists(readable), image=digest).select_related("image").first():
        return _File(f"page-{page.number}.png", page.image.size, partial(store.read, page.image))
    event = Event.objects.readable_by(user).filter(digest=digest).select_related("blob").first()
    if not event:
        raise Http404
    name = f"event-{digest[:12]}.json"
    if event.blob:
        return _File(name, event.blob.size, partial(store.read, event.blob))
    original = event.original()
    if event.filled_size:
        return _File(name, event.filled_size, partial(_filled, original))
    body = original.encode()
    return _File(name, len(body), lambda start, stop: iter([body[start:stop]]))


def _headers(file: _File) -> dict[str, str]:
    sized = {"Accept-Ranges": "bytes", "Content-Length": str(file.size)}
    return INERT_HEADERS | saved_as(file.name) | sized


def _wanted_range(header: str, size: int) -> range | None:
    """Empty if it lies outside the file. HTTP lets us ignore all but a single, sound range."""
    match = _RANGE.fullmatch(header)
    first, last = match.groups() if match else ("", "")
    if not first:
        return range(max(size - int(last), 0), size) if last else None
    if not last:
        return range(int(first), size)
    return range(int(first), min(int(last) + 1, size)) if int(first) <= int(last) else None


def _send(content: Iterator[bytes], status: int, headers: dict[str, str]) -> HttpResponseBase:
    """The first piece is read before the headers leave, while a failure can still be told."""
    try:
        first = next(content, b"")
    except OSError as error:
        logger.warning("A file could not be read: %s", error)
        if isinstance(error, store.Damaged):
            return error_response(410, "damaged", _DAMAGED)
        return error_response(503, "unavailable", "The file store is out of reach. Try again.")
    streamed = in_pieces(itertools.chain([first], content))
    return StreamingHttpResponse(streamed, status=status, headers=headers)


def _filled(outline: str, start: int, stop: int) -> Iterator[bytes]:
    """A lost file must show before the first piece, while the status can still say so."""
    for digest in outlines.digests_in(outline):
        next(store.read_by_digest(digest))
    yield from outlines.fill(outline, store.read_by_digest, start, stop)
