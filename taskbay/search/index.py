"""Writes the documents that search reads."""

import heapq
import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from operator import attrgetter
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from a2ui.words import words_of
from taskbay.approvals.models import Approval, Decision
from taskbay.db import prepared
from taskbay.db.budgets import READ_BYTES
from taskbay.protocol.events import FINISHED, PAUSED
from taskbay.protocol.exactjson import Json, JsonObject
from taskbay.protocol.parts import (
    DataPart,
    Part,
    TextPart,
    UrlPart,
    from_stored,
    is_file,
    join_text,
)
from taskbay.protocol.text import printable, without_codes
from taskbay.search import files
from taskbay.search.audiences import addressed, audience_of, readdress
from taskbay.search.models import Document, FileHolder
from taskbay.search.terms import terms_of
from taskbay.tasks.changes import Change
from taskbay.tasks.models import Chunk, Conversation, Entry, Kind, Place, Task
from taskbay.tasks.surfaces import drawing_of

MOST_CHARACTERS = 50_000
UNSEEN = (Place.HIDDEN, Place.DRAWN)
_BATCH = 500
_WITH_CONTENT = (Kind.MESSAGE, Kind.ARTIFACT)


def is_concerned(change: Change) -> bool:
    """Text that is still arriving is indexed once it is whole."""
    is_relabelled = change.renamed or change.privacy_changed
    return bool(change.moves or is_relabelled or any(not e.streaming for e in change.entries))


def on_change(change: Change, **_: object) -> None:
    """Index the tasks that a change opened and the entries that it completed, in one statement."""
    opened = [move.task for move in change.moves.values() if not move.was]
    latest = {entry.pk: entry for entry in change.entries}.values()
    complete = [entry for entry in latest if _is_complete(entry) and _has_news(entry, change)]
    at_hand = [_of_new(entry) for entry in complete if _is_at_hand(entry)]
    others = [entry for entry in complete if not _is_at_hand(entry)]
    surfaces = [entry.pk for entry in latest if entry.kind == Kind.SURFACE]
    stopped = [pk for pk, move in change.moves.items() if move.was and not move.task.is_active]
    surfaces += [pk for task_id in stopped for (pk,) in _surfaces_of(task_id)]
    documents = [*map(_of_task, opened), *at_hand, *_read(others), *_drawn(surfaces)]
    if change.renamed:
        Document.objects.filter(conversation=change.conversation).delete()
        documents.append(_of_title(change.conversation))
    _save(_addressed(documents, change.conversation))
    if change.privacy_changed:
        readdress(change.conversation)


def on_decision(approval: Approval, **_: object) -> None:
    """Index the reason for its latest decision, unless that was done when it was made."""
    decision = approval.decisions.last()
    if decision and decision.rationale:
        document = _of_reason(approval.task, decision.rationale)
        if not Document.objects.filter(task=approval.task_id, text=document.text).exists():
            _save(_addressed([document], approval.conversation))


@transaction.atomic
def rebuild() -> None:
    """Index everything again, from tasks, entries and decisions. Jobs then read the files."""
    Document.objects.all().delete()
    private = Conversation.objects.filter(private=True).only("private", "started_by")
    audiences = defaultdict[UUID, list[str]](list)
    for conversation in private.prefetch_related("shares").iterator(_BATCH):
        audiences[conversation.pk] = audience_of(conversation)
    found = (addressed(document, audiences[pk]) for pk, document in _all_documents())
    while batch := list(itertools.islice(found, _BATCH)):
        _save(batch)
    files.start_over()


def _all_documents() -> Iterator[tuple[UUID, Document]]:
    """Each with the id of its conversation."""
    tasks = Task.objects.only("agent", "conversation", "title", "created_at").order_by("created_at")
    entries = Entry.objects.defer("parts").order_by("created_at")
    oldest_first: Iterator[Task | Entry] = heapq.merge(
        tasks.iterator(_BATCH), entries.iterator(_BATCH), key=attrgetter("created_at")
    )
    while batch := list(itertools.islice(oldest_first, _BATCH)):
        titled = [each for each in batch if isinstance(each, Task)]
        yield from ((task.conversation_id, _of_task(task)) for task in titled)
        said = [each for each in batch if isinstance(each, Entry)]
        homes: dict[int | None, UUID] = {entry.pk: entry.conversation_id for entry in said}
        complete = _read([*filter(_is_complete, said)], notes_files=False)
        for document in [*complete, *_drawn([entry.pk for entry in said])]:
            yield homes[document.entry_id], document
    for conversation in Conversation.objects.filter(renamed=True).iterator(_BATCH):
        yield conversation.pk, _of_title(conversation)
    decisions = Decision.objects.exclude(rationale="").select_related("approval__task")
    for decision in decisions.iterator(_BATCH):
        task = decision.approval.task
        yield task.conversation_id, _of_reason(task, decision.rationale)


def _is_complete(entry: Entry) -> bool:
    return entry.kind in _WITH_CONTENT and entry.place not in UNSEEN and not entry.streaming


def _has_news(entry: Entry, change: Change) -> bool:
    """An agent may call every chunk its last. Past the limit, another changes nothing here."""
    return entry.redrawn == change.version or entry.size <= MOST_CHARACTERS


def _is_at_hand(entry: Entry) -> bool:
    """Whether this change made it, so that nothing has to be read. Others come bare."""
    return Entry.conversation.is_cached(entry)


def _read(entries: list[Entry], *, notes_files: bool = True) -> Iterator[Document]:
    """Documents for those of the entries whose content is not indexed yet."""
    by_id = {entry.pk: entry for entry in entries}
    for pk, stored, agent_id, title, has_chunks, had_files in _unindexed(*by_id) if by_id else []:
        entry, parts = by_id[pk], list(map(from_stored, stored))
        if has_chunks:
            parts = list(join_text([*parts, *map(from_stored, _appended(entry))]))
        # It may have lost its files, or have gained one in a shared commit, which sends no signal.
        if notes_files and not entry.gained_files and had_files != any(map(is_file, parts)):
            files.note([entry])
        yield _document(entry, agent_id, title, _texts_of(entry, parts))


@prepared.select
def _unindexed(*ids: int) -> QuerySet[Entry, Any]:
    indexed = Document.objects.filter(entry=OuterRef("pk"), checksum=OuterRef("checksum"))
    has_chunks = Exists(Chunk.objects.filter(entry=OuterRef("pk")))
    entries = Entry.objects.filter(~Exists(indexed), pk__in=ids).order_by("created_at")
    had_files = Exists(FileHolder.objects.filter(entry=OuterRef("pk")))
    columns = "pk", "parts", "conversation__agent", "task__title"
    return entries.values_list(*columns, has_chunks, had_files)


@prepared.select
def _surfaces_of(task_id: UUID) -> QuerySet[Entry, tuple[int]]:
    return Entry.objects.filter(task=task_id, kind=Kind.SURFACE).order_by().values_list("pk")


def _drawn(ids: Sequence[int]) -> Iterator[Document]:
    """What surfaces show. Their source is mostly layout, and may hold values that they mask.

    One is complete while its task is not at work, so a stream of patches is not indexed.
    """
    if not ids:
        return
    complete = Q(task=None) | Q(task__state__in=PAUSED | FINISHED)
    entries = Entry.objects.filter(complete, pk__in=ids, kind=Kind.SURFACE, place=Place.MAIN)
    entries = entries.select_related("surface", "task", "conversation__agent")
    for entry in entries.defer("task__memory"):
        agent = entry.conversation.agent
        words = words_of(drawing_of(entry.surface, agent))
        yield _document(entry, agent.pk, entry.task.title if entry.task else None, words)


def _addressed(documents: list[Document], conversation: Conversation) -> list[Document]:
    audience = audience_of(conversation) if documents else []
    return [addressed(document, audience) for document in documents]


def _save(documents: list[Document]) -> None:
    Document.objects.bulk_create(
        documents,
        update_conflicts=True,
        unique_fields=["entry"],
        update_fields=["checksum", "text", "terms"],
    )


def _of_task(task: Task) -> Document:
    return Document(task=task, agent_id=task.agent_id, terms=" ".join(terms_of(task.title)))


def _of_reason(task: Task, reason: str) -> Document:
    text = _bounded([reason])
    terms = " ".join(terms_of(f"{task.title} {text}"))
    return Document(task=task, agent_id=task.agent_id, text=text, terms=terms)


def _of_title(conversation: Conversation) -> Document:
    """Any other title is that of a task, or the start of a message, and is found there."""
    terms = " ".join(terms_of(conversation.title))
    return Document(conversation=conversation, agent_id=conversation.agent_id, terms=terms)


def _of_new(entry: Entry) -> Document:
    agent_id, title = entry.conversation.agent_id, entry.task.title if entry.task else None
    return _document(entry, agent_id, title, _texts_of(entry, map(from_stored, entry.parts)))


def _texts_of(entry: Entry, parts: Iterable[Part]) -> Iterator[str]:
    labels = [entry.name, entry.description] if entry.kind == Kind.ARTIFACT else []
    return itertools.chain(labels, *(_texts(part) for part in parts if not entry.is_drawn(part)))


def _document(entry: Entry, agent_id: UUID, title: str | None, texts: Iterable[str]) -> Document:
    text = _bounded(texts)
    # With its task's title, a query may take one word from there and another from the answer.
    is_step = entry.place == Place.STEP
    title = title if title and not is_step else ""
    return Document(
        entry_id=entry.pk,
        agent_id=agent_id,
        checksum=0 if is_step else entry.checksum,  # A step may yet become the answer.
        text=text,
        terms=" ".join(terms_of(f"{title} {text}")),
    )


def _appended(entry: Entry) -> list[JsonObject]:
    """Enough of its chunks to reach the limit."""
    parts: list[JsonObject] = []
    room = MOST_CHARACTERS
    chunks = Chunk.objects.filter(entry=entry).values_list("parts", flat=True)
    for chunk in chunks.iterator(_BATCH if entry.weight <= READ_BYTES else 1):
        parts += chunk
        room -= sum(len(part.get("text", "")) or 1 for part in chunk)
        if room <= 0:
            break
    return parts


def _texts(part: Part) -> Iterator[str]:
    yield part.filename
    match part:
        case TextPart(text) | UrlPart(text):
            yield text
        case DataPart(data):
            yield from _values(data)


def _values(data: Json) -> Iterator[str]:
    if isinstance(data, dict | list):
        for value in data.values() if isinstance(data, dict) else data:
            yield from _values(value)
    elif data is not None and not isinstance(data, bool):
        yield str(data)


def _bounded(texts: Iterable[str]) -> str:
    kept: list[str] = []
    room = MOST_CHARACTERS
    for text in filter(None, texts):
        kept.append(text[:room])
        room -= len(text) + 1
        if room <= 0:
            break
    return printable(without_codes("\n".join(kept)))
