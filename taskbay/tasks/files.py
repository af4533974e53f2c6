"""Inline bytes become blobs, which those who can read their task may download."""

from collections.abc import Iterable

from artifacts import store
from taskbay.protocol.parts import FilePart, Part, RawPart
from taskbay.protocol.text import one_line
from taskbay.tasks.models import Attachment, Command, Conversation, Task


def archive(part: Part) -> Part:
    """Stage a part's bytes in the caller's transaction."""
    if not isinstance(part, RawPart):
        return part
    blob = store.stage(part.raw)
    return FilePart(
        blob.digest,
        blob.size,
        blob.detected_type,
        store.stage(part.once).digest if part.once else "",
        media_type=part.media_type,
        filename=part.filename,
        metadata=part.metadata,
    )


def inline(part: Part) -> Part:
    if not isinstance(part, FilePart):
        return part
    return RawPart(
        store.read_all(part.digest),
        media_type=part.media_type,
        filename=part.filename,
        metadata=part.metadata,
    )


def is_lost(part: Part) -> bool:
    try:
        inline(part)
    except store.Damaged:
        return True
    return False


def attach(
    parts: Iterable[Part],
    conversation: Conversation,
    task: Task | None,
    command: Command | None = None,
) -> None:
    """The caller holds the conversation's lock."""
    files = {
        (digest, one_line(part.filename, 255))
        for part in parts
        if isinstance(part, FilePart)
        for digest in filter(None, [part.digest, part.once_digest])
    }
    for digest, filename in files:
        Attachment.objects.get_or_create(
            blob_id=digest, filename=filename, conversation=conversation, task=task, command=command
        )
