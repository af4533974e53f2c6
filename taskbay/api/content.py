"""A task's or a conversation's entries, as messages and artifacts."""

from dataclasses import dataclass
from typing import Literal, Self
from uuid import UUID

from django.db.models import Count
from pydantic import Field

from taskbay.api.a2a import PartJson
from taskbay.api.schema import Output, Time
from taskbay.db.budgets import bytes_in, count_fitting
from taskbay.protocol import adk
from taskbay.protocol.events import Role
from taskbay.protocol.exactjson import MAX_BYTES
from taskbay.tasks import excerpts
from taskbay.tasks.masks import PartWriter
from taskbay.tasks.models import Entry, Place
from taskbay.tasks.models.entries import EntryQuerySet, Said

MessageKind = Literal["user", "answer", "question", "progress", "reasoning", "tool", "surface"]

# What one answer holds of messages and artifacts.
MOST_ENTRIES = 20_000
MOST_WEIGHT = MAX_BYTES

_DOWNLOAD = "Set if `parts` is only an excerpt: where all of them are."


@dataclass(frozen=True, slots=True)
class Selection:
    """The latest messages and artifacts that fit an answer, with the heaviest as excerpts."""

    entries: list[Said]
    # By task, how many earlier ones are left out.
    omitted: dict[UUID | None, int]

    @classmethod
    def of(cls, entries: EntryQuerySet) -> Self:
        said = entries.messages() | entries.artifacts()
        labels = bytes_in("key", "name", "description")
        listed = said.order_by("-position").values_list("position", "weight", labels)
        newest = list(listed[: MOST_ENTRIES + 1])
        least = (excerpts.weight_read(weight, excerpts.LIGHT) + more for _, weight, more in newest)
        count = min(count_fitting(least, MOST_WEIGHT), MOST_ENTRIES)
        omitted = {}
        if count < len(newest):
            earlier = said.filter(position__lte=newest[count][0]).order_by()
            omitted = dict(earlier.values_list("task").annotate(Count("pk")))
            said = said.filter(position__gt=newest[count][0])
        room = MOST_WEIGHT - sum(more for _, _, more in newest[:count])
        heaviest = excerpts.heaviest_fitting((weight for _, weight, _ in newest[:count]), room)
        return cls(said.as_said(heaviest), omitted)


class Message(Output):
    message_id: str | None
    role: Role
    kind: MessageKind
    parts: list[PartJson]
    download: str | None = Field(description=_DOWNLOAD)
    created_at: Time

    @classmethod
    def of(cls, entry: Entry | Said, writer: PartWriter) -> Self:
        return cls(
            message_id=str(entry.command_id or entry.remote_id) or None,
            role=Role(entry.role),
            kind=_kind(entry),
            parts=writer.parts_of(entry),
            download=entry.download_url("parts") if entry.is_excerpt else None,
            created_at=entry.created_at,
        )


class Artifact(Output):
    artifact_id: str
    name: str
    description: str
    parts: list[PartJson] = Field(description="Appended text is joined.")
    download: str | None = Field(description=_DOWNLOAD)

    @classmethod
    def of(cls, entry: Entry | Said, writer: PartWriter) -> Self:
        return cls(
            artifact_id=entry.remote_id,
            name=entry.name,
            description=entry.description,
            parts=writer.parts_of(entry),
            download=entry.download_url("parts") if entry.is_excerpt else None,
        )


def _kind(entry: Entry | Said) -> MessageKind:
    if entry.role == Role.USER:
        return "user"
    if entry.place == Place.DRAWN:
        return "surface"
    if entry.place != Place.STEP:
        return "question" if entry.place == Place.QUESTION else "answer"
    if any(adk.is_tool_call(part) or adk.is_tool_result(part) for part in entry.content):
        return "tool"
    return "reasoning" if any(map(adk.is_reasoning, entry.content)) else "progress"
