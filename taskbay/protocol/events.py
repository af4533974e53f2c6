"""What an agent says, the same in every dialect."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import TypeAlias, TypeVar

from taskbay.protocol.dialects import Dialect
from taskbay.protocol.exactjson import JsonObject
from taskbay.protocol.parts import Part

MAX_BATCH = 1000


class State(StrEnum):
    """The states that we know. An agent may report others, which count as work in progress."""

    SUBMITTED = "TASK_STATE_SUBMITTED"
    WORKING = "TASK_STATE_WORKING"
    INPUT_REQUIRED = "TASK_STATE_INPUT_REQUIRED"
    AUTH_REQUIRED = "TASK_STATE_AUTH_REQUIRED"
    COMPLETED = "TASK_STATE_COMPLETED"
    FAILED = "TASK_STATE_FAILED"
    CANCELED = "TASK_STATE_CANCELED"
    REJECTED = "TASK_STATE_REJECTED"


PAUSED = frozenset[str]({State.INPUT_REQUIRED, State.AUTH_REQUIRED})
FINISHED = frozenset[str]({State.COMPLETED, State.FAILED, State.CANCELED, State.REJECTED})


class Role(StrEnum):
    USER = "ROLE_USER"
    AGENT = "ROLE_AGENT"


@dataclass(frozen=True, slots=True, kw_only=True)
class Message:
    parts: tuple[Part, ...]
    role: Role = Role.AGENT
    message_id: str = ""
    task_id: str = ""
    context_id: str = ""
    metadata: JsonObject = field(default_factory=dict)
    reference_task_ids: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class Artifact:
    artifact_id: str
    parts: tuple[Part, ...]
    name: str = ""
    description: str = ""


@dataclass(frozen=True, slots=True)
class Status:
    state: str
    message: Message | None = None
    timestamp: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Snapshot:
    """A whole task, as its agent holds it."""

    task_id: str
    status: Status
    context_id: str = ""
    history: tuple[Message, ...] = ()
    artifacts: tuple[Artifact, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class StatusUpdate:
    task_id: str
    status: Status
    context_id: str = ""
    metadata: JsonObject = field(default_factory=dict)


@dataclass(frozen=True, slots=True, kw_only=True)
class ArtifactUpdate:
    task_id: str
    artifact: Artifact
    context_id: str = ""
    append: bool = False
    last_chunk: bool | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class UnknownEvent:
    """A kind of event that we do not know. The ledger keeps it; it changes nothing."""

    value: JsonObject
    task_id: str = ""
    context_id: str = ""


Event: TypeAlias = Snapshot | StatusUpdate | ArtifactUpdate | Message | UnknownEvent


@dataclass(frozen=True, slots=True)
class Received:
    """An event, with the exact JSON that it was read from."""

    event: Event
    original: str = field(repr=False)
    dialect: Dialect | None = Dialect.JSONRPC_1_0  # None if the original is not A2A.
    # From a connector that `needs_history`: all of this task that later messages must bring.
    transcript: JsonObject | None = field(default=None, repr=False)


def status_of(event: Event) -> Status | None:
    return event.status if isinstance(event, Snapshot | StatusUpdate) else None


def contents_of(event: Event) -> list[Message | Artifact]:
    """Every message and artifact in an event."""
    status = status_of(event)
    contents: list[Message | Artifact] = [status.message] if status and status.message else []
    match event:
        case Snapshot():
            return [*event.history, *event.artifacts, *contents]
        case ArtifactUpdate():
            return [event.artifact]
        case Message():
            return [event]
    return contents


Content = TypeVar("Content", Message, Artifact)


def map_parts(event: Event, change: Callable[[Part], Part]) -> Event:
    """The event with `change` applied to each of its parts."""

    def content(each: Content) -> Content:
        return replace(each, parts=tuple(map(change, each.parts)))

    def status(each: Status) -> Status:
        return replace(each, message=content(each.message)) if each.message else each

    match event:
        case Snapshot():
            return replace(
                event,
                status=status(event.status),
                history=tuple(content(message) for message in event.history),
                artifacts=tuple(content(artifact) for artifact in event.artifacts),
            )
        case StatusUpdate():
            return replace(event, status=status(event.status))
        case ArtifactUpdate():
            return replace(event, artifact=content(event.artifact))
        case Message():
            return content(event)
    return event
