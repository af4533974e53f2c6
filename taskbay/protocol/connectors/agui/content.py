"""Parts as the content of an AG-UI message, and back."""

import base64
from collections.abc import Iterator, Sequence

from taskbay.protocol import exactjson
from taskbay.protocol.connectors.translation import kind_of_file
from taskbay.protocol.exactjson import Json, JsonObject, Malformed
from taskbay.protocol.extensions import A2UI_TYPES
from taskbay.protocol.fields import Fields
from taskbay.protocol.parser import inline_file
from taskbay.protocol.parts import DataPart, Part, RawPart, TextPart, UrlPart
from taskbay.protocol.serializer import present


def write_content(parts: Sequence[Part]) -> str | list[JsonObject]:
    """Mere text is a string, which every server takes."""
    written = [_written(part) for part in parts]
    if all(each["type"] == "text" for each in written):
        return "\n\n".join(each["text"] for each in written)
    return written


def text_in(content: Json) -> str:
    if isinstance(content, str):
        return content
    return "".join(each.text("text") for each in _items(content))


def files_in(content: Json) -> Iterator[Part]:
    for each in _items(content):
        source, metadata = each.child("source"), each.value.get("metadata")
        name = metadata.get("filename") if isinstance(metadata, dict) else None
        described = {
            "media_type": source.text("mimeType"),
            "filename": name if isinstance(name, str) else "",
        }
        if source.text("type") == "data":
            yield inline_file(source.text("value"), described)
        elif source.text("type") == "url":
            yield UrlPart(source.text("value"), **described, metadata={})


def json_in(text: str) -> Json:
    """The JSON that a text spells, or else the text."""
    try:
        return exactjson.loads(text, from_agent=True)
    except Malformed:
        return text


def action_in(parts: Sequence[Part]) -> JsonObject:
    """The press of a surface's button, as AG-UI's A2UI middleware takes it."""
    for part in parts:
        if isinstance(part, DataPart) and part.declared_type in A2UI_TYPES:
            sent = part.data[0] if isinstance(part.data, list) and part.data else part.data
            return present(userAction=isinstance(sent, dict) and sent.get("action"))
    return {}


def _items(content: Json) -> list[Fields]:
    return [Fields(each) for each in content] if isinstance(content, list) else []


def _written(part: Part) -> JsonObject:
    media_type = part.declared_type or "application/octet-stream"
    match part:
        case RawPart():
            source = {"type": "data", "value": base64.b64encode(part.raw).decode()}
        case UrlPart():
            source = {"type": "url", "value": part.url}
        case TextPart():
            return {"type": "text", "text": part.text}
        case _:
            assert isinstance(part, DataPart)
            return {"type": "text", "text": exactjson.dumps(part.data)}
    return {
        "type": kind_of_file(media_type, "document"),
        "source": source | {"mimeType": media_type},
    } | present(metadata=present(filename=part.filename))
