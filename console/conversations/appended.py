"""What was appended to many timelines, read in one statement."""

import functools
from collections.abc import Sequence
from typing import NamedTuple
from uuid import UUID

from django.db.models import OuterRef, Q, TextField, Value
from django.db.models.functions import Concat
from django.db.models.lookups import IsNull

from console.conversations.frames import Appended
from taskbay.db import given
from taskbay.db.budgets import Lines
from taskbay.protocol import exactjson
from taskbay.protocol.parts import from_stored
from taskbay.tasks.models import Chunk, Conversation

# A shared commit adds little to one conversation, so this bounds what is read for it.
MOST_VERSIONS = 20


class Mark(NamedTuple):
    """A timeline, and the version that its viewers have."""

    conversation_id: UUID
    task_id: UUID | None
    version: int


class News(NamedTuple):
    version: int
    appended: dict[int, Appended]


def since(marks: Sequence[Mark]) -> list[News | None]:
    """None for a timeline that is gone, is far behind, or has had more than appends."""
    found = _lookup()((*mark, mark.version + MOST_VERSIONS) for mark in marks)
    return [None if version is None else News(version, _read(lines)) for version, lines in found]


def _read(lines: str) -> dict[int, Appended]:
    entries: dict[int, Appended] = {}
    for line in lines.splitlines():
        pk, version, weight, parts = line.split(" ", 3)
        appended = entries.setdefault(int(pk), Appended(int(version), int(weight)))
        appended.parts.extend(map(from_stored, exactjson.load_stored(parts)))
    return entries


@functools.cache
def _lookup() -> given.Lookup:
    """With joins in place of subqueries, PostgreSQL would go through all of an answer's chunks."""
    seen, task = given.column("seen"), given.column("task")
    only_appended = Conversation.objects.filter(
        pk=given.column("conversation"),
        redrawn__lte=seen,
        version__gte=seen,
        version__lte=given.column("farthest"),
    )
    chunks = Chunk.objects.filter(
        Q(entry__task=task) | Q(IsNull(task, True)),
        entry__conversation=OuterRef("pk"),
        entry__version__gt=seen,
        version__gt=seen,
    )
    gap = Value(" ")
    line = Concat(
        "entry", gap, "entry__version", gap, "entry__weight", gap, "parts", output_field=TextField()
    )
    lines = only_appended.values(lines=Lines(chunks.values(line=line)))
    types = {"conversation": "uuid", "task": "uuid", "seen": "bigint", "farthest": "bigint"}
    return given.lookup(only_appended.values("version"), lines, **types)
