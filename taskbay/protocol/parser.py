"""Wire JSON to typed events. Shapes tell the dialects apart, except where noted."""

import binascii
import io
import itertools
import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from taskbay.protocol import exactjson, slices
from taskbay.protocol.dialects import Dialect
from taskbay.protocol.events import (
    MAX_BATCH,
    Artifact,
    ArtifactUpdate,
    Event,
    Message,
    Received,
    Role,
    Snapshot,
    State,
    Status,
    StatusUpdate,
    UnknownEvent,
)
from taskbay.protocol.exactjson import Json, Malformed
from taskbay.protocol.fields import Fields
from taskbay.protocol.parts import (
    BrokenPart,
    DataPart,
    Part,
    RawPart,
    TextPart,
    UnknownPart,
    UrlPart,
)

_KINDS_0_3 = {
    "task": "task",
    "message": "message",
    "status-update": "statusUpdate",
    "artifact-update": "artifactUpdate",
}
_URL_ALPHABET = bytes.maketrans(b"-_", b"+/")


def read_batch(text: str) -> list[Received]:
    """Read a webhook's body: one event or an array of them, each of a kind that we know."""
    items = list(itertools.islice(exactjson.load_each(text), MAX_BATCH + 1))
    if not 0 < len(items) <= MAX_BATCH:
        raise Malformed(f"A batch must contain between 1 and {MAX_BATCH:,} events.")
    batch = []
    for index, (value, original) in enumerate(items):
        path = "" if original is text else f"[{index}]"
        event = read_event(value, path=path)
        if isinstance(event, UnknownEvent):
            raise Malformed(
                f"{path or 'The body'} must have one of the fields"
                " task, statusUpdate, artifactUpdate and message, or a 0.3 event's kind."
            )
        batch.append(Received(event, original))
    return batch


def read_event(value: Json, dialect: Dialect = Dialect.JSONRPC_1_0, path: str = "") -> Event:
    """Read an event: wrapped as in 1.0, tagged as in 0.3, or a bare task; in an envelope or not."""
    fields = Fields(value, path)
    if "result" in fields:
        fields = fields.child("result")
    kind = _KINDS_0_3.get(fields.text("kind"))
    if not kind and (kind := next(filter(fields.__contains__, _KINDS_0_3.values()), None)):
        fields = fields.child(kind)
    elif not kind and "id" in fields and "status" in fields:
        kind = "task"

    match kind:
        case "task":
            return _snapshot(fields, dialect)
        case "message":
            return _message(fields, dialect)
        case "statusUpdate":
            return StatusUpdate(
                task_id=fields.id("taskId", required=True),
                context_id=fields.id("contextId"),
                status=_status(fields, dialect),
                metadata=fields.mapping("metadata"),
            )
        case "artifactUpdate":
            return ArtifactUpdate(
                task_id=fields.id("taskId", required=True),
                context_id=fields.id("contextId"),
                artifact=_artifact(fields.child("artifact", required=True), dialect),
                append=bool(fields.get("append", bool)),
                last_chunk=fields.get("lastChunk", bool),
            )
    return UnknownEvent(value=fields.value)


def read_state(name: str) -> str:
    """Spell a state as 1.0 does, whether we know it or not."""
    bare = re.sub(r"[^A-Z0-9]+", "_", name[:50].upper()).removeprefix("TASK_STATE_")
    return State.CANCELED if bare == "CANCELLED" else f"TASK_STATE_{bare}"


def read_part(fields: Fields, dialect: Dialect = Dialect.JSONRPC_1_0) -> Part:
    if len(fields.value) == 1 and isinstance(text := fields.value.get("text"), str):
        return TextPart(text)  # Nearly every chunk of a stream, so it is spared the rest.
    file = fields.child("file")
    described: dict[str, Any] = {
        "media_type": fields.text("mediaType") or file.text("mimeType"),
        "filename": fields.text("filename") or file.text("name"),
        "metadata": fields.mapping("metadata"),
    }
    if "text" in fields:
        return TextPart(fields.text("text"), **described)
    for holder, name in (fields, "raw"), (file, "bytes"), (file, "fileWithBytes"):
        if name in holder:
            return inline_file(holder.text(name), described, twice=name == "fileWithBytes")
    if url := fields.text("url") or file.text("uri") or file.text("fileWithUri"):
        return UrlPart(url, **described)
    if "data" in fields.value:
        return _unwrap(DataPart(fields.value["data"], **described), dialect)
    return UnknownPart(fields.value, **described)


def _unwrap(part: DataPart, dialect: Dialect) -> DataPart:
    # Only the dialect can tell this wrapper from an agent's own key named "data".
    if dialect is Dialect.REST_0_3 and isinstance(part.data, dict):
        part = replace(part, data=part.data.get("data", part.data))
    if part.metadata.get("data_part_compat") and isinstance(part.data, dict):
        metadata = {k: v for k, v in part.metadata.items() if k != "data_part_compat"}
        part = replace(
            part, data=part.data.get("value", part.data), metadata=metadata, wrapped=True
        )
    return part


def inline_file(encoded: str, described: dict[str, Any], *, twice: bool = False) -> Part:
    raw = _from_base64(encoded)
    if raw is None:
        return BrokenPart("The file's bytes are not valid base64.", **described)
    # The 0.3 SDK encodes the bytes twice over HTTP+JSON; servers that follow the schema do not.
    if twice and len(raw) % 4 == 0:
        again = _decoded(raw[each] for each in slices.of(0, len(raw)))
        if again is not None:
            return RawPart(again, raw, **described)
    return RawPart(raw, **described)


def decoded_once(part: Part) -> Part:
    """A part as it is meant by an agent that is known to follow the schema."""
    if isinstance(part, RawPart) and part.once:
        return replace(part, raw=part.once, once=b"")
    return part


def _from_base64(encoded: str) -> bytes | None:
    """Protobuf's JSON allows either alphabet, with or without padding."""
    pieces = (encoded[each].encode("ascii") for each in slices.of(0, len(encoded)))
    return _decoded(piece.translate(_URL_ALPHABET, b" \t\r\n") for piece in pieces)


def _decoded(pieces: Iterable[bytes]) -> bytes | None:
    """The last group of four is held back, since only that one may be padded."""
    decoded, rest = io.BytesIO(), b""
    try:
        for piece in pieces:
            rest += piece
            whole = max(len(rest.rstrip(b"=")) - 1, 0) // 4 * 4
            if b"=" in rest[:whole] or len(rest) - whole > slices.SLICE:
                return None
            decoded.write(binascii.a2b_base64(rest[:whole], strict_mode=True))
            rest = rest[whole:]
        decoded.write(binascii.a2b_base64(rest + b"=" * (-len(rest) % 4), strict_mode=True))
    except ValueError:
        return None
    return decoded.getvalue()


def _parts(fields: Fields, dialect: Dialect) -> tuple[Part, ...]:
    name = "content" if "content" in fields and "parts" not in fields else "parts"
    return tuple([read_part(part, dialect) for part in fields.children(name)])


def _message(fields: Fields, dialect: Dialect) -> Message:
    return Message(
        message_id=fields.id("messageId"),
        task_id=fields.id("taskId"),
        context_id=fields.id("contextId"),
        role=Role.USER if fields.text("role").lower().endswith("user") else Role.AGENT,
        parts=_parts(fields, dialect),
        metadata=fields.mapping("metadata"),
    )


def _artifact(fields: Fields, dialect: Dialect) -> Artifact:
    return Artifact(
        artifact_id=fields.id("artifactId", required=True),
        name=fields.text("name"),
        description=fields.text("description"),
        parts=_parts(fields, dialect),
    )


def _status(parent: Fields, dialect: Dialect) -> Status:
    fields = parent.child("status", required=True)
    return Status(
        state=read_state(fields.require("state", str)),
        message=_message(fields.child("message"), dialect) if "message" in fields else None,
        # Agents' clocks and zones cannot be trusted, so this is only ever compared for equality.
        timestamp=str(fields.value.get("timestamp") or ""),
    )


def _snapshot(fields: Fields, dialect: Dialect) -> Snapshot:
    return Snapshot(
        task_id=fields.id("id", required=True),
        context_id=fields.id("contextId"),
        status=_status(fields, dialect),
        history=tuple(_message(each, dialect) for each in fields.children("history")),
        artifacts=tuple(_artifact(each, dialect) for each in fields.children("artifacts")),
    )
