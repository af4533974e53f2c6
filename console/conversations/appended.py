"""What was appended to many timelines, read in one statement."""

import functools
from collections.abc import Sequence
from typing import NamedTuple
from uuid import UUID

from console.conversations.frames import Appended
from taskbay.db import given
from taskbay.protocol import exactjson
from taskbay.protocol.parts import from_stored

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
    found: list[News | None] = [None] * len(marks)
    for number, version, pk, own_version, weight, parts in given.fetch(_sql(), given.rows(marks)):
        news = found[number] = found[number] or News(version, {})
        if pk:
            appended = news.appended.setdefault(pk, Appended(own_version, weight))
            appended.parts.extend(map(from_stored, exactjson.load_stored(parts)))
    return found


@functools.cache
def _sql() -> str:
    return f"""
        SELECT number, conversation.version, entry.id, entry.version, entry.weight, chunk.parts
        FROM {given.table(conversation="uuid", task="uuid", seen="bigint")}
        JOIN tasks_conversation AS conversation ON conversation.id = given.conversation
            AND conversation.redrawn <= seen
            AND conversation.version BETWEEN seen AND seen + {MOST_VERSIONS}
        LEFT JOIN tasks_entry AS entry ON entry.conversation_id = conversation.id
            AND entry.version > seen AND entry.place <> 'hidden'
            AND (given.task IS NULL OR entry.task_id = given.task)
        LEFT JOIN tasks_chunk AS chunk ON chunk.entry_id = entry.id AND chunk.version > seen
        ORDER BY chunk.id
    """
