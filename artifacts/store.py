"""Putting bytes in and getting them out, wherever they are at the moment."""

import hashlib
from collections.abc import Iterator
from datetime import timedelta

import filetype
from django.core.files.storage import default_storage
from django.db import connection
from django.utils import timezone

from artifacts.models import PDF, PIECE_BYTES, Blob, Document, StagedPiece
from taskbay.background import hurry

RETRY_AFTER = timedelta(seconds=20)


def stage(content: bytes) -> Blob:
    """Keep bytes as part of the caller's transaction. A job moves them to storage afterwards."""
    digest = hashlib.sha256(content).hexdigest()
    _keep(digest)
    blob, created = Blob.objects.get_or_create(
        digest=digest,
        defaults={
            "size": len(content),
            "detected_type": filetype.guess_mime(content) or "",
            "archive_due_at": timezone.now() + RETRY_AFTER,
        },
    )
    if created:
        for number, start in enumerate(range(0, len(content), PIECE_BYTES)):
            blob.pieces.create(number=number, content=content[start : start + PIECE_BYTES])
        hurry("artifacts.jobs.archive", digest)
        if blob.detected_type == PDF:
            Document.objects.create(blob=blob, due_at=blob.archive_due_at)
            hurry("artifacts.jobs.draw_pages", digest)
    return blob


def _keep(digest: str) -> None:
    """Hold off retention until the caller's reference commits, but not others who stage it too."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT FROM artifacts_blob WHERE digest = %s FOR KEY SHARE", [digest])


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
