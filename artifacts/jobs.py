import tempfile

from celery import shared_task
from django.core.files import File
from django.db import transaction
from django.utils import timezone

from artifacts import documents, store
from artifacts.models import Blob, Deposit, Document
from artifacts.store import is_intact
from taskbay.background import sweep_rows
from taskbay.turns import DOCUMENTS


@shared_task
def archive(digest: str) -> None:
    """Move a staged blob to storage. The staged copy goes only once that one is verified."""
    blob = Blob.objects.filter(digest=digest, archive_due_at__isnull=False).first()
    if not blob:
        return
    if not is_intact(blob):
        with tempfile.TemporaryFile() as file:
            file.writelines(store.read(blob))
            file.seek(0)
            store.save(blob, File(file))
    with transaction.atomic():
        Blob.objects.filter(digest=digest).update(archive_due_at=None)
        blob.pieces.all().delete()


@shared_task
def settle(deposit_id: int) -> None:
    if deposit := Deposit.objects.filter(pk=deposit_id).first():
        store.settle(deposit)


@shared_task
def draw_pages(digest: str) -> None:
    """Read a document of any kind."""
    DOCUMENTS.run(digest, documents.read, digest)


def sweep() -> None:
    now = timezone.now()
    staged = Blob.objects.filter(archive_due_at__lte=now)
    deposits = Deposit.objects.filter(due_at__lte=now)
    undrawn = Document.objects.filter(due_at__lte=now)

    def queue_blob(blob: Blob) -> None:
        if staged.filter(pk=blob.pk).update(archive_due_at=now + store.RETRY_AFTER):
            archive.delay(blob.pk)

    def queue_deposit(deposit: Deposit) -> None:
        if deposits.filter(pk=deposit.pk).update(due_at=now + store.RETRY_AFTER):
            settle.delay(deposit.pk)

    def queue_document(document: Document) -> None:
        if undrawn.filter(pk=document.pk).update(due_at=now + documents.READING_TIME):
            draw_pages.delay(document.blob_id)

    sweep_rows(staged, queue_blob)
    sweep_rows(deposits, queue_deposit)
    sweep_rows(undrawn, queue_document)
