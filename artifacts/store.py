"""Putting bytes in and getting them out, wherever they are at the moment."""

import hashlib
from collections.abc import Iterator
from datetime import timedelta

import filetype
from django.core.files.storage import default_storage
from django.db import connection, transaction
from django.utils import timezone

from artifacts.models import PDF, PIECE_BYTES, Blob, Document, StagedPiece
from taskbay.background import hurry

RETRY_AFTER = timedelta(seconds=20)


class Damaged(FileNotFoundError):
    """Storage has lost a blob, or holds other bytes for it. Staging the same bytes repairs it."""


@transaction.atomic(savepoint=False)
def stage(content: bytes) -> Blob:
    """Keep bytes as part of the caller's transaction. A job moves them to storage afterwards.

    Bytes that were archived before are staged again, and the job checks the copy in storage.
    """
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
    if created or _reopen(blob):
        for number, start in enumerate(range(0, len(content), PIECE_BYTES)):
            blob.pieces.create(number=number, content=content[start : start + PIECE_BYTES])
        hurry("artifacts.jobs.archive", digest)
    if created and blob.detected_type == PDF:
        Document.objects.create(blob=blob, due_at=blob.archive_due_at)
        hurry("artifacts.jobs.draw_pages", digest)
    return blob


def _reopen(blob: Blob) -> bool:
    """Mark an archived blob as staged, unless someone else is doing so."""
    archived = Blob.objects.filter(pk=blob.pk, archive_due_at=None)
    if blob.archive_due_at or not archived.select_for_update(no_key=True, skip_locked=True):
        return False
    blob.archive_due_at = timezone.now() + RETRY_AFTER
    blob.save(update_fields=["archive_due_at"])
    return True


def _keep(digest: str) -> None:
    """Hold off retention until the caller's reference commits, but not others who stage it too."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT FROM artifacts_blob WHERE digest = %s FOR KEY SHARE", [digest])


def read(blob: Blob, start: int = 0, stop: int | None = None) -> Iterator[bytes]:
    """Yield a range of a blob in pieces, even while it is being moved to storage.

    Raises `Damaged`. A whole blob is checked against its digest before its last piece is given.
    """
    stop = blob.size if stop is None else min(stop, blob.size)
    left, found = stop - start, hashlib.sha256()
    is_whole = left == blob.size
    for content in _pieces(blob, start, stop):
        left -= len(content)
        found.update(content)
        if is_whole and not left and found.hexdigest() != blob.digest:
            raise Damaged(f"Storage holds other bytes for {blob.digest}.")
        yield content
    if left > 0:
        raise Damaged(f"Storage holds only the start of {blob.digest}.")


def _pieces(blob: Blob, start: int, stop: int) -> Iterator[bytes]:
    while blob.archive_due_at and start < stop:
        number, offset = divmod(start, PIECE_BYTES)
        piece = StagedPiece.objects.filter(blob=blob, number=number).first()
        if not piece:
            break
        content = bytes(piece.content[offset : offset + stop - start])
        start += len(content)
        yield content
    if start >= stop:
        return
    try:
        with default_storage.open(blob.storage_name) as file:
            if file.size != blob.size:
                raise Damaged(f"Storage holds {file.size} bytes of {blob.digest}, not {blob.size}.")
            file.seek(start)
            while content := file.read(min(PIECE_BYTES, stop - start)):
                start += len(content)
                yield content
    except Damaged:
        raise
    except FileNotFoundError:
        raise Damaged(f"Storage has lost {blob.digest}.") from None


def read_all(digest: str) -> bytes:
    return b"".join(read(Blob.objects.get(digest=digest)))
