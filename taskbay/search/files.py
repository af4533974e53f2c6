"""Which entries have files, and the documents for the words inside those.

A change only notes the entry. A job reads the files, since storage may be slow or away.
"""

import itertools
import logging
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import Q, QuerySet, TextField
from django.db.models.functions import Cast
from django.utils import timezone

from artifacts import text_files
from artifacts.store import RETRY_AFTER
from artifacts.words import words_in
from taskbay.background import ROUND, hurry
from taskbay.protocol.parts import FilePart, Part, from_stored, is_file
from taskbay.protocol.text import one_line
from taskbay.search.audiences import audience_of
from taskbay.search.models import Document, File, FileHolder
from taskbay.search.terms import terms_of
from taskbay.tasks.changes import Change
from taskbay.tasks.models import Chunk, Conversation, Entry

logger = logging.getLogger(__name__)

# Of one entry.
MOST_FILES = 100
_JOB = "taskbay.search.jobs.read_files"
_BATCH = 500


class _Key(NamedTuple):
    digest: str
    name: str


def is_concerned(change: Change) -> bool:
    return any(entry.gained_files for entry in change.entries)


def on_change(change: Change, **_: object) -> None:
    note(list({entry.pk: entry for entry in change.entries if entry.gained_files}.values()))


def note(entries: Sequence[Entry]) -> None:
    """Their files have changed. The caller holds their conversation's lock."""
    begun = {"due_at": timezone.now() + RETRY_AFTER, "tries": 1}
    holders = (
        FileHolder(entry_id=e.pk, conversation_id=e.conversation_id, position=e.position, **begun)
        for e in entries
    )
    FileHolder.objects.bulk_create(
        holders, update_conflicts=True, unique_fields=["entry"], update_fields=list(begun)
    )
    for entry in entries[:ROUND]:
        hurry(_JOB, entry.pk)


def on_document_read(digest: str, **_: object) -> None:
    begun = FileHolder.objects.filter(due_at__isnull=False, tries__gt=0)
    waiting = begun.filter(conversation__attachments__blob=digest).distinct()
    for pk in waiting.values_list("pk", flat=True)[:ROUND]:
        hurry(_JOB, pk)


def on_delete(instance: File, **_: object) -> None:
    Document.objects.filter(pk=instance.document_id).delete()


def start_over() -> None:
    """Find every entry that may have files, for the sweep to have them read."""
    FileHolder.objects.all().delete()
    appended = _that_may_have_files(Chunk.objects.all()).values("entry")
    entries = _that_may_have_files(Entry.objects.all()) | Entry.objects.filter(pk__in=appended)
    rows = entries.values("pk", "conversation_id", "position").iterator(_BATCH)
    while batch := list(itertools.islice(rows, _BATCH)):
        FileHolder.objects.bulk_create(FileHolder(**row, due_at=timezone.now()) for row in batch)


def read(entry_id: int) -> None:
    """Index what can be read of an entry's files. It stays due until all of them have been."""
    due = FileHolder.objects.filter(pk=entry_id, due_at__isnull=False)
    entries = Entry.objects.filter(file_holder__in=due)
    facts = entries.values_list("checksum", "conversation", "task__title").first()
    if not facts:
        return
    checksum, conversation_id, title = facts
    archived = (part for part in _files_of(entry_id) if isinstance(part, FilePart))
    wanted = {_key(part): part for part in itertools.islice(archived, MOST_FILES)}
    indexed = _indexed(entry_id)
    found = {key: _words_in(part) for key, part in wanted.items() if key not in indexed}
    has_files = bool(wanted) or any(_files_of(entry_id))

    with transaction.atomic():
        if not due.select_for_update().exists():
            return
        indexed = _indexed(entry_id)  # Another worker may have had the same job.
        File.objects.filter(pk__in=[indexed[key] for key in indexed.keys() - wanted]).delete()
        conversation = Conversation.objects.get(pk=conversation_id)
        for key, words in found.items():
            if words and key not in indexed:
                _add(entry_id, conversation, title or "", wanted[key], words)
        if None in found.values() or not entries.filter(checksum=checksum).exists():
            return
        if has_files:
            due.update(due_at=None)
        else:
            due.delete()


def _key(part: FilePart) -> _Key:
    return _Key(part.digest, one_line(part.filename, 255))


def _indexed(entry_id: int) -> dict[_Key, int]:
    rows = File.objects.filter(holder=entry_id).values_list("digest", "name", "pk")
    return {_Key(digest, name): pk for digest, name, pk in rows}


def _add(entry_id: int, conversation: Conversation, title: str, part: FilePart, words: str) -> None:
    digest, name = _key(part)
    terms = " ".join([*audience_of(conversation), *terms_of(f"{title} {name} {words}")])
    File.objects.create(
        holder_id=entry_id,
        digest=digest,
        name=name,
        is_markdown=text_files.type_of(part) == "text/markdown",
        document=Document.objects.create(agent_id=conversation.agent_id, text=words, terms=terms),
    )


def _words_in(part: FilePart) -> str | None:
    try:
        return words_in(part)
    except OSError as error:
        logger.warning("The words in %s will be indexed later: %s", part.digest, error)
        return None


def _files_of(entry_id: int) -> Iterator[Part]:
    for rows in Entry.objects.filter(pk=entry_id), Chunk.objects.filter(entry=entry_id):
        for stored in _that_may_have_files(rows).values_list("parts", flat=True).iterator(10):
            yield from filter(is_file, map(from_stored, stored))


def _that_may_have_files(rows: QuerySet[Any]) -> QuerySet[Any]:
    """An agent's own data can pass for a file here, and `is_file` has the last word."""
    has_file = Q(stored__contains='"kind":"file"') | Q(stored__contains='"filename":')
    rows = rows.alias(stored=Cast("parts", TextField()))
    return rows.filter(has_file)
