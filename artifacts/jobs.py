import tempfile
from datetime import timedelta

from celery import shared_task
from django.core.files import File
from django.db import transaction
from django.utils import timezone

from artifacts import pdf, store
from artifacts.models import Blob, Deposit, Document, Page
from artifacts.store import is_intact
from taskbay.background import sweep_rows
from taskbay.turns import DOCUMENTS

_DRAWING_TIME = timedelta(seconds=2 * pdf.SECONDS)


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
    DOCUMENTS.run(digest, _draw_pages, digest)


def _draw_pages(digest: str) -> None:
    """Give a PDF its page images, or the reason why it has none."""
    waiting = Document.objects.filter(blob=digest, due_at__isnull=False)
    if not waiting.update(due_at=timezone.now() + _DRAWING_TIME):
        return
    try:
        count, images = pdf.draw(store.read(Blob.objects.get(digest=digest)))
    except pdf.Unreadable as problem:
        waiting.update(due_at=None, problem=str(problem))
        return
    with transaction.atomic():
        if not waiting.update(due_at=None, page_count=count):
            return
        for number, image in enumerate(images, 1):
            Page.objects.create(
                document_id=digest,
                number=number,
                image=store.stage(image.png),
                width=image.width,
                height=image.height,
            )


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
        if undrawn.filter(pk=document.pk).update(due_at=now + _DRAWING_TIME):
            draw_pages.delay(document.blob_id)

    sweep_rows(staged, queue_blob)
    sweep_rows(deposits, queue_deposit)
    sweep_rows(undrawn, queue_document)
