"""Typed values to wire JSON, exactly as each dialect spells them."""

import base64

from taskbay.protocol.dialects import Dialect, FileEncoding
from taskbay.protocol.events import (
    Artifact,
    ArtifactUpdate,
    Event,
    Message,
    Role,
    Snapshot,
    Status,
    StatusUpdate,
    UnknownEvent,
)
from taskbay.protocol.exactjson import Json, JsonObject
from taskbay.protocol.extensions import A2UI_TYPES, SUPPORTED
from taskbay.protocol.parts import (
    BrokenPart,
    DataPart,
    FilePart,
    Part,
    RawPart,
    TextPart,
    UnknownPart,
    UrlPart,
)


def present(**fields: Json) -> JsonObject:
    """The fields that have a value, since protobuf's JSON leaves out the rest."""
    return {name: value for name, value in fields.items() if value}


def write_part(part: Part) -> JsonObject:
    """A part in 1.0 form. An archived file travels as its download URL."""
    described = present(mediaType=part.media_type, filename=part.filename, metadata=part.metadata)
    match part:
        case TextPart():
            return {"text": part.text} | described
        case DataPart():
            return {"data": part.data} | described
        case UrlPart():
            return {"url": part.url} | described
        case FilePart():
            return {"url": part.url} | described | present(decodedOnceUrl=part.once_url)
        case RawPart():
            return {"raw": base64.b64encode(part.raw).decode()} | described
        case BrokenPart():
            return {"error": part.error} | described
        case UnknownPart():
            return part.value


def write_message(
    message: Message,
    dialect: Dialect = Dialect.JSONRPC_1_0,
    files: FileEncoding = FileEncoding.TWICE,
) -> JsonObject:
    common = present(
        messageId=message.message_id,
        taskId=message.task_id,
        contextId=message.context_id,
        metadata=message.metadata,
        extensions=[uri for uri in message.metadata if uri in SUPPORTED],
        # 0.3's protobuf schema lacks this field, and its servers refuse what they do not know.
        referenceTaskIds=dialect is not Dialect.REST_0_3 and list(message.reference_task_ids),
    )
    if not dialect.is_legacy:
        return common | {"role": message.role, "parts": [write_part(p) for p in message.parts]}
    parts = [_legacy_part(part, dialect, files) for part in message.parts]
    if dialect is Dialect.REST_0_3:
        return common | {"role": message.role, "content": parts}
    role = "user" if message.role is Role.USER else "agent"
    return common | {"kind": "message", "role": role, "parts": parts}


def write_event(event: Event) -> JsonObject:
    """An event in 1.0 form."""
    ids = present(taskId=event.task_id, contextId=event.context_id)
    match event:
        case Snapshot():
            task = present(
                id=event.task_id,
                contextId=event.context_id,
                status=_status(event.status),
                history=[write_message(message) for message in event.history],
                artifacts=[_artifact(artifact) for artifact in event.artifacts],
            )
            return {"task": task}
        case StatusUpdate():
            update = present(status=_status(event.status), metadata=event.metadata)
            return {"statusUpdate": ids | update}
        case ArtifactUpdate():
            update = present(
                artifact=_artifact(event.artifact), append=event.append, lastChunk=event.last_chunk
            )
            return {"artifactUpdate": ids | update}
        case Message():
            return {"message": write_message(event)}
        case UnknownEvent():
            return event.value


def is_a2ui_list(part: Part) -> bool:
    """A2UI's extension wants its messages as an array, though 0.3's data is otherwise an object."""
    is_list = isinstance(part, DataPart) and isinstance(part.data, list)
    return is_list and part.declared_type in A2UI_TYPES


def _status(status: Status) -> JsonObject:
    message = status.message and write_message(status.message)
    return present(state=status.state, message=message, timestamp=status.timestamp)


def _artifact(artifact: Artifact) -> JsonObject:
    return present(
        artifactId=artifact.artifact_id, name=artifact.name, description=artifact.description
    ) | {"parts": [write_part(part) for part in artifact.parts]}


def _legacy_part(part: Part, dialect: Dialect, files: FileEncoding) -> JsonObject:
    """In 0.3 only files have a media type, so other parts carry theirs in their metadata."""
    rest = dialect is Dialect.REST_0_3
    typed = part.metadata | present(mimeType=part.media_type)
    file = present(mimeType=part.media_type, name=part.filename)
    content: Json
    match part:
        case TextPart():
            kind, content, metadata = "text", part.text, typed
        case DataPart():
            kind, content, metadata = "data", part.data, typed
            if part.wrapped or not (isinstance(content, dict) or is_a2ui_list(part)):
                content, metadata = {"value": content}, typed | {"data_part_compat": True}
            content = {"data": content} if rest else content
        case RawPart():
            encoded = base64.b64encode(part.raw)
            if rest and files is FileEncoding.TWICE:
                encoded = base64.b64encode(encoded)
            file["fileWithBytes" if rest else "bytes"] = encoded.decode()
            kind, content, metadata = "file", file, part.metadata
        case UrlPart():
            file["fileWithUri" if rest else "uri"] = part.url
            kind, content, metadata = "file", file, part.metadata
        case _:
            raise TypeError(f"A {type(part).__name__} cannot be sent to an agent.")
    return {kind: content} | present(kind=not rest and kind, metadata=metadata)
