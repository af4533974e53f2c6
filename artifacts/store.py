"""Putting bytes in and getting them out, wherever they are at the moment."""

import hashlib
from collections.abc import Iterator
from datetime import timedelta

import filetype
from django.core.files import File
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import connection, transaction
from django.utils import timezone

from artifacts.models import PDF, PIECE_BYTES, Blob, Deposit, Document, StagedPiece
from taskbay.background import hurry

RETRY_AFTER = timedelta(seconds=20)
DEPOSIT_TIME = timedelta(minutes=10)


class Damaged(FileNotFoundError):
    """Storage has lost a blob, or holds other bytes for it. Staging the same bytes repairs it."""


def deposit(content: bytes, made: list[Deposit], *, repairs: bool = True) -> str:
    """Put bytes in storage before the transaction that will `stage` them. Returns their digest.

    That keeps them out of the database, and its locks short. What is added to `made` is for the
    caller to `settle` afterwards, or else a sweep does. Raises `OSError`.
    """
    blob = Blob(digest=hashlib.sha256(content).hexdigest())
    is_trusted = not repairs and Blob.objects.filter(pk=blob.pk).exists()
    if not (is_trusted or is_intact(blob)):
        with transaction.atomic():
            due_at = timezone.now() + DEPOSIT_TIME
            made.append(Deposit.objects.create(digest=blob.digest, due_at=due_at))
        save(blob, ContentFile(content))
    return blob.digest


@transaction.atomic
def settle(deposit: Deposit) -> None:
    delete_unclaimed(deposit.digest)
    deposit.delete()


def delete_unclaimed(digest: str) -> bool:
    """Delete a file from storage unless it has a blob. The caller is in a transaction.

    The placeholder is never seen by others, but whoever stages these bytes waits for it to go.
    Else their copy could be verified against the old file, just before that is deleted.
    """
    placeholder, is_unclaimed = Blob.objects.get_or_create(digest=digest, defaults={"size": 0})
    if is_unclaimed:
        default_storage.delete(placeholder.storage_name)
        placeholder.delete()
    return is_unclaimed


def save(blob: Blob, content: "File[bytes]") -> None:
    default_storage.save(blob.storage_name, content)
    if not is_intact(blob):
        raise OSError(f"Storage returned other bytes for {blob.digest}.")


def is_intact(blob: Blob) -> bool:
    """Whether storage holds exactly this blob."""
    if not default_storage.exists(blob.storage_name):
        return False
    found = hashlib.sha256()
    with default_storage.open(blob.storage_name) as file:
        for chunk in file.chunks():
            found.update(chunk)
    return found.hexdigest() == blob.digest


@transaction.atomic(savepoint=False)
def stage(content: bytes, deposited: str = "") -> Blob:
    """Keep bytes as part of the caller's transaction. A job moves them to storage afterwards.

    Bytes that were archived before are staged again, and the job checks the copy in storage.
    `deposited` is what `deposit` returned for them, and spares them both.
    """
    digest = deposited or hashlib.sha256(content).hexdigest()
    _keep(digest)
    due_at = timezone.now() + RETRY_AFTER
    blob, created = Blob.objects.get_or_create(
        digest=digest,
        defaults={
            "size": len(content),
            "detected_type": filetype.guess_mime(content) or "",
            "archive_due_at": None if deposited else due_at,
        },
    )
    if (not _is_still_there(blob) and _reopen(blob)) if deposited else (created or _reopen(blob)):
        for number, start in enumerate(range(0, len(content), PIECE_BYTES)):
            blob.pieces.create(number=number, content=content[start : start + PIECE_BYTES])
        hurry("artifacts.jobs.archive", digest)
    if created and blob.detected_type == PDF:
        Document.objects.create(blob=blob, due_at=due_at)
        hurry("artifacts.jobs.draw_pages", digest)
    return blob


def _is_still_there(blob: Blob) -> bool:
    """Nothing kept a deposit from `delete_unclaimed` until the caller held its blob's row."""
    try:
        return default_storage.exists(blob.storage_name)
    except OSError:
        return False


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


def read_by_digest(digest: str) -> Iterator[bytes]:
    if not (blob := Blob.objects.filter(digest=digest).first()):
        raise Damaged(f"There is no blob {digest}.")
    return read(blob)


def read_all(digest: str) -> bytes:
    return b"".join(read(Blob.objects.get(digest=digest)))
