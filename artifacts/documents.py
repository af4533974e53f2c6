"""Files that only the limited child process may parse. Each is read once, by a job."""

from datetime import timedelta
from pathlib import PurePath

from django.db import transaction
from django.dispatch import Signal
from django.utils import timezone

from artifacts import child, store
from artifacts.models import PDF, Blob, Document, Kind, Page
from artifacts.readers.result import Result, Unreadable
from taskbay.background import hurry
from taskbay.protocol.parts import FilePart
from taskbay.protocol.text import one_line, printable

READING_TIME = timedelta(seconds=2 * child.SECONDS)

# Sent with `digest` once a document's content, or its problem, is committed.
document_read = Signal()

OFFICE_TYPES = {
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document": ".docx",
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet": ".xlsx",
    "application/vnd.oasis.opendocument.spreadsheet": ".ods",
    "application/vnd.ms-excel": ".xls",
}
_OFFICE_SUFFIXES = {*OFFICE_TYPES.values(), ".xlsm", ".xlsb"}


def kind_of(part: FilePart) -> Kind | None:
    if part.detected_type == PDF:
        return Kind.PDF
    if part.detected_type in OFFICE_TYPES:
        return Kind.OFFICE
    # These formats are containers, whose first bytes often say no more than that.
    suffix = PurePath(part.filename).suffix.lower()
    if part.detected_type == "application/zip":
        is_office = suffix in _OFFICE_SUFFIXES or part.declared_type in OFFICE_TYPES
        return Kind.OFFICE if is_office else None
    return Kind.OFFICE if suffix == ".xls" and not part.detected_type else None


def request(digest: str, kind: Kind) -> Document:
    """A blob's document. If it has none yet, a job is asked to read it."""
    due_at = timezone.now() + store.RETRY_AFTER
    document, is_new = Document.objects.defer("content", "words").get_or_create(
        blob_id=digest, defaults={"kind": kind, "due_at": due_at}
    )
    if is_new:
        hurry("artifacts.jobs.draw_pages", digest)
    return document


def words_of(digest: str, kind: Kind) -> str | None:
    """None until it is read. A PDF of an earlier release has no words, so it is read again."""
    document = request(digest, kind)
    if document.words is None:
        unread = Document.objects.filter(pk=digest, words=None, due_at=None)
        if unread.update(due_at=timezone.now() + store.RETRY_AFTER):
            hurry("artifacts.jobs.draw_pages", digest)
    return document.words


def read(digest: str) -> None:
    """Give a document that is due its content, or the reason why it has none."""
    waiting = Document.objects.filter(blob=digest, due_at__isnull=False)
    kind = waiting.values_list("kind", flat=True).first()
    if not (kind and waiting.update(due_at=timezone.now() + READING_TIME)):
        return
    try:
        result, images = child.read(kind, store.read(Blob.objects.get(digest=digest)))
    except Unreadable as problem:
        result, images = {"problem": str(problem)}, []
    with transaction.atomic():
        if not waiting.update(due_at=None, **_fields(result)):
            return
        if images:
            Page.objects.filter(document=digest).delete()
        for number, image in enumerate(images, 1):
            Page.objects.create(
                document_id=digest,
                number=number,
                image=store.stage(image.png),
                width=image.width,
                height=image.height,
            )
    document_read.send(Document, digest=digest)


def _fields(result: Result) -> dict[str, object]:
    if "problem" in result:
        return {"problem": one_line(result["problem"], 100), "words": ""}
    content: Result = {"html": printable(result["html"])} if "html" in result else {}
    if "sheets" in result:
        content["sheets"] = [
            {
                "name": printable(sheet["name"]),
                "rows": [[*map(printable, row)] for row in sheet["rows"]],
                "is_cut": sheet["is_cut"],
            }
            for sheet in result["sheets"]
        ]
    words = printable(result.get("words", ""))
    return {"problem": "", "page_count": result.get("count", 0), "content": content, "words": words}
