"""Putting bytes in and getting them out, wherever they are at the moment."""

import hashlib
from collections.abc import Iterator
from datetime import timedelta

import puremagic
from celery import current_app
from django.core.files.storage import default_storage
from django.db import transaction
from django.utils import timezone

from artifacts.models import PIECE_BYTES, Blob, StagedPiece

RETRY_AFTER = timedelta(seconds=20)

_HEADER_BYTES = 4096


def stage(content: bytes) -> Blob:
    """Keep bytes as part of the caller's transaction. A job moves them to storage afterwards."""
    digest = hashlib.sha256(content).hexdigest()
    blob, created = Blob.objects.get_or_create(
        digest=digest,
        defaults={
            "size": len(content),
            "detected_type": detect_type(content),
            "archive_due_at": timezone.now() + RETRY_AFTER,
        },
    )
    if created:
        for number, start in enumerate(range(0, len(content), PIECE_BYTES)):
            blob.pieces.create(number=number, content=content[start : start + PIECE_BYTES])
        transaction.on_commit(
            lambda: current_app.send_task("artifacts.jobs.archive", [digest], retry=False),
            robust=True,
        )
    return blob


def detect_type(content: bytes) -> str:
    """The media type that the bytes themselves show, if any."""
    try:
        return str(puremagic.from_string(content[:_HEADER_BYTES], mime=True))[:100]
    except (puremagic.PureError, ValueError):
        return ""


def read(blob: Blob, start: int = 0, stop: int | None = None) -> Iterator[bytes]:
    """Yield a range of a blob in pieces, even while it is being moved to storage."""
    stop = blob.size if stop is None else min(stop, blob.size)
    while blob.archive_due_at and start < stop:
        number, offset = divmod(start, PIECE_BYTES)
        piece = StagedPiece.objects.filter(blob=blob, number=number).first()
        if not piece:
            break
        content = bytes(piece.content[offset : offset + stop - start])
        start += len(content)
        yield content
    if start < stop:
        with default_storage.open(blob.storage_name) as file:
            file.seek(start)
            while content := file.read(min(PIECE_BYTES, stop - start)):
                start += len(content)
                yield content


def read_all(digest: str) -> bytes:
    return b"".join(read(Blob.objects.get(digest=digest)))
