"""Writes the documents that search reads."""

import heapq
import itertools
from collections.abc import Iterable, Iterator
from operator import attrgetter

from django.db import transaction

from taskbay.inbox.models import Document
from taskbay.inbox.search.terms import terms_of
from taskbay.protocol.exactjson import Json, JsonObject
from taskbay.protocol.parts import DataPart, Part, TextPart, UrlPart, from_stored, join_text
from taskbay.protocol.text import printable
from taskbay.tasks.changes import Change
from taskbay.tasks.models import Chunk, Entry, Kind, Place, Task

MOST_CHARACTERS = 50_000
_BATCH = 500
# A surface is left out: its source is mostly layout, and may hold values that it shows masked.
_WITH_CONTENT = (Kind.MESSAGE, Kind.ARTIFACT)


def index(change: Change, **_: object) -> None:
    """Index the tasks that a change opened and the entries that it completed, in one statement."""
    opened = [move.task for move in change.moves.values() if not move.was]
    latest = {entry.pk: entry for entry in change.entries}.values()
    complete = [entry for entry in latest if _is_complete(entry) and _has_news(entry, change)]
    _save([*map(_of_task, opened), *_of_entries(complete)])


@transaction.atomic
def rebuild() -> None:
    """Index everything again, from the tasks and entries alone."""
    Document.objects.all().delete()
    tasks = Task.objects.only("agent", "title", "created_at").order_by("created_at")
    entries = Entry.objects.select_related("task", "conversation").defer("parts", "task__memory")
    oldest_first: Iterator[Task | Entry] = heapq.merge(
        tasks.iterator(_BATCH),
        (each for each in entries.order_by("created_at").iterator(_BATCH) if _is_complete(each)),
        key=attrgetter("created_at"),
    )
    while batch := list(itertools.islice(oldest_first, _BATCH)):
        titles = [_of_task(each) for each in batch if isinstance(each, Task)]
        _save([*titles, *_of_entries([each for each in batch if isinstance(each, Entry)])])


def _is_complete(entry: Entry) -> bool:
    return entry.kind in _WITH_CONTENT and entry.place != Place.HIDDEN and not entry.streaming


def _has_news(entry: Entry, change: Change) -> bool:
    """An agent may call every chunk its last. Past the limit, another changes nothing here."""
    return entry.redrawn == change.version or entry.size <= MOST_CHARACTERS


def _save(documents: list[Document]) -> None:
    Document.objects.bulk_create(
        documents, update_conflicts=True, unique_fields=["entry"], update_fields=["text", "terms"]
    )


def _of_task(task: Task) -> Document:
    return Document(task=task, agent_id=task.agent_id, terms=" ".join(terms_of(task.title)))


def _of_entries(entries: list[Entry]) -> Iterator[Document]:
    """An entry whose `parts` are loaded was just written whole. Any other is read here."""
    unread = [entry.pk for entry in entries if "parts" in entry.get_deferred_fields()]
    stored = dict(Entry.objects.filter(pk__in=unread).values_list("pk", "parts"))
    for entry in entries:
        parts = stored[entry.pk] + _appended(entry) if entry.pk in stored else entry.parts
        labels = [entry.name, entry.description] if entry.kind == Kind.ARTIFACT else []
        text = _bounded(itertools.chain(labels, *map(_texts, join_text(map(from_stored, parts)))))
        # With the title, a query may take one word from there and another from the answer.
        title = entry.task.title if entry.task and entry.place != Place.STEP else ""
        terms = " ".join(terms_of(f"{title} {text}"))
        yield Document(entry=entry, agent_id=entry.conversation.agent_id, text=text, terms=terms)


def _appended(entry: Entry) -> list[JsonObject]:
    """Enough of its chunks to reach the limit."""
    parts: list[JsonObject] = []
    room = MOST_CHARACTERS
    for chunk in Chunk.objects.filter(entry=entry).values_list("parts", flat=True).iterator(_BATCH):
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
    return printable(" ".join(kept))
