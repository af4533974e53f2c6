"""A task's or a conversation's entries, as messages and artifacts."""

from typing import Literal, Self

from pydantic import Field

from taskbay.api.a2a import PartJson
from taskbay.api.schema import Output, Time
from taskbay.protocol import adk
from taskbay.protocol.events import Role
from taskbay.tasks.masks import PartWriter
from taskbay.tasks.models import Entry, Place

MessageKind = Literal["user", "answer", "question", "progress", "reasoning", "tool", "surface"]


class Message(Output):
    message_id: str | None
    role: Role
    kind: MessageKind
    parts: list[PartJson]
    created_at: Time

    @classmethod
    def of(cls, entry: Entry, writer: PartWriter) -> Self:
        return cls(
            message_id=str(entry.command_id or entry.remote_id) or None,
            role=Role(entry.role),
            kind=_kind(entry),
            parts=writer.parts_of(entry),
            created_at=entry.created_at,
        )


class Artifact(Output):
    artifact_id: str
    name: str
    description: str
    parts: list[PartJson] = Field(description="Appended text is joined.")

    @classmethod
    def of(cls, entry: Entry, writer: PartWriter) -> Self:
        return cls(
            artifact_id=entry.remote_id,
            name=entry.name,
            description=entry.description,
            parts=writer.parts_of(entry),
        )


def _kind(entry: Entry) -> MessageKind:
    if entry.is_from_user:
        return "user"
    if entry.place == Place.DRAWN:
        return "surface"
    if entry.place != Place.STEP:
        return "question" if entry.place == Place.QUESTION else "answer"
    if any(adk.is_tool_call(part) or adk.is_tool_result(part) for part in entry.content):
        return "tool"
    return "reasoning" if any(map(adk.is_reasoning, entry.content)) else "progress"
