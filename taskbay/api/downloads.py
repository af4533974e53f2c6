"""Archived files, original events and whole entries, served so that no browser will run them."""

import itertools
import logging
import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Literal

from django.db.models import Exists, OuterRef
from django.http import Http404, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.shortcuts import get_object_or_404
from django.utils.http import content_disposition_header
from ninja import Router

from artifacts import store
from artifacts.models import Page
from taskbay.accounts.models import User
from taskbay.api.openapi import answering, refusals
from taskbay.protocol import outlines
from taskbay.protocol.text import printable
from taskbay.tasks import pieces
from taskbay.tasks.models import Attachment, Entry, Event
from taskbay.web.auth import ApiRequest
from taskbay.web.bodies import INERT_HEADERS
from taskbay.web.errors import error_response
from taskbay.web.streams import in_pieces

logger = logging.getLogger(__name__)

router = Router(tags=["Files"])

_DIGEST = re.compile(r"[0-9a-f]{64}")
_RANGE = re.compile(r"bytes=([0-9]{0,30})-([0-9]{0,30})")
_RESERVED = re.compile(r'[<>:"|?*]')
_INVISIBLE = {"Cc", "Cf", "Cs", "Zl", "Zp"}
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
        "application/octet-stream", {200: "The bytes.", 206: "The range asked for."}, 404, 410, 416
    ),
)
def download(request: ApiRequest, digest: str, filename: str = "") -> HttpResponseBase:
    """A file, a PDF's page or an original event, by its SHA-256.

    `filename` picks among a file's own names.
    """
    file = _find(request.auth, digest, filename)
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
    disposition = content_disposition_header(True, f"entry-{entry.pk}.{suffix}")
    return _send(write(entry), 200, INERT_HEADERS | {"Content-Disposition": str(disposition)})


def _find(user: User, digest: str, filename: str) -> _File:
    if not _DIGEST.fullmatch(digest):
        raise Http404
    attachments = Attachment.objects.readable_by(user).filter(blob=digest).select_related("blob")
    named = attachments.filter(filename=printable(filename)).first() if filename else None
    if attachment := named or attachments.first():
        blob = attachment.blob
        return _File(attachment.filename, blob.size, partial(store.read, blob))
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
    disposition = content_disposition_header(as_attachment=True, filename=_safe_name(file.name))
    return INERT_HEADERS | {
        "Accept-Ranges": "bytes",
        "Content-Disposition": str(disposition),
        "Content-Length": str(file.size),
    }


def _safe_name(name: str) -> str:
    """The last step of a path, without what could hide the file or disguise its extension."""
    last = name.replace("\\", "/").rpartition("/")[2]
    visible = "".join(each for each in last if unicodedata.category(each) not in _INVISIBLE)
    return _RESERVED.sub("_", visible).strip(". ")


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
