"""A Mermaid diagram's source becomes a document, which a job draws once for everyone."""

from artifacts import documents, store
from artifacts.models import Document, Kind
from console.rendering import code, markdown
from console.rendering.limits import PastLimit
from console.rendering.part_context import PartContext
from taskbay.protocol.parts import FilePart
from taskbay.protocol.text import printable
from taskbay.tasks.changes import changing
from taskbay.tasks.files import attach
from taskbay.tasks.models import Attachment, Entry


def find(entry: Entry, digest: str) -> Document | None:
    """One that was asked for before, where this entry's readers may see it."""
    held = Attachment.objects.filter(
        conversation=entry.conversation_id, task=entry.task_id, blob=digest
    )
    return Document.objects.filter(blob__in=held.values("blob"), kind=Kind.DIAGRAM).first()


def sources_in(text: str, setting: PartContext, *, is_mermaid: bool) -> dict[str, bytes]:
    blocks = code.Blocks(setting)
    try:
        blocks.draw(printable(text), "mermaid") if is_mermaid else markdown.render(text, blocks)
    except PastLimit:
        return {}
    return blocks.diagrams


def request(entry: Entry, source: bytes) -> Document:
    """As an attachment of the entry's task, it has that task's readers and its lifetime."""
    with changing(entry.conversation_id) as change:
        blob = store.stage(source)
        attach(
            [FilePart(blob.digest, blob.size, filename="diagram.mmd")],
            change.conversation,
            entry.task,
        )
        return documents.request(blob.digest, Kind.DIAGRAM)
