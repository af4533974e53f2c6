"""A2A 1.0 values, for the OpenAPI document only: `taskbay.protocol` reads and writes them."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from taskbay.api.schema import described_as
from taskbay.protocol.events import Role, State


class _Value(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, extra="allow")


class Part(_Value):
    """Has one of `text`, `data`, `raw` and `url`."""

    text: str | None = None
    data: Any = None
    raw: str | None = Field(None, description="A file's bytes in base64.")
    url: str | None = Field(None, description="`/api/artifacts/{digest}` for an archived file.")
    decoded_once_url: str | None = Field(
        None, description="If the file at `url` was decoded from base64 twice: the other reading."
    )
    error: str | None = Field(None, description="In place of a file that could not be decoded.")
    media_type: str | None = None
    filename: str | None = None
    metadata: dict[str, Any] | None = None


class A2aMessage(_Value):
    role: Role | None = None
    parts: list[Part]
    message_id: str | None = None
    task_id: str | None = None
    context_id: str | None = None
    metadata: dict[str, Any] | None = None


class A2aArtifact(_Value):
    artifact_id: str
    parts: list[Part]
    name: str | None = None
    description: str | None = None


class A2aStatus(_Value):
    state: str = Field(examples=list(State))
    message: A2aMessage | None = None
    timestamp: str | None = None


class A2aTask(_Value):
    id: str
    status: A2aStatus
    context_id: str | None = None
    history: list[A2aMessage] = []
    artifacts: list[A2aArtifact] = []


class A2aStatusUpdate(_Value):
    task_id: str
    status: A2aStatus
    context_id: str | None = None


class A2aArtifactUpdate(_Value):
    task_id: str
    artifact: A2aArtifact
    context_id: str | None = None
    append: bool = False
    last_chunk: bool | None = None


class A2aEvent(_Value):
    """Has one of these fields. The webhook also takes events in their 0.3 form."""

    task: A2aTask | None = None
    status_update: A2aStatusUpdate | None = None
    artifact_update: A2aArtifactUpdate | None = None
    message: A2aMessage | None = None


PartJson = Annotated[Any, described_as(Part)]
MessageJson = Annotated[Any, described_as(A2aMessage)]
