"""A conversation as a file: JSON with all that it shows, or Markdown to read."""

import re
from collections.abc import Iterator

import simplejson

from console.common.badges import look_of
from taskbay.protocol import exactjson
from taskbay.protocol.exactjson import Json, JsonObject
from taskbay.protocol.parts import BrokenPart, DataPart, FilePart, Part, TextPart, UrlPart
from taskbay.protocol.serializer import present, write_part
from taskbay.protocol.text import one_line, printable
from taskbay.tasks.masks import PartWriter
from taskbay.tasks.models import Conversation, Entry, Kind, Place

_BATCH = 200
# An image or raw HTML, which another program might load.
_ACTIVE = re.compile(r"!\[|<[A-Za-z!?/]")
_PUNCTUATION = re.compile(r"[\\`*_\[\]<>#|~&]")
_LINE_BREAK = re.compile(r"\r\n?|\n")


def as_json(conversation: Conversation) -> str:
    tasks = conversation.tasks.order_by("created_at").values_list("pk", "remote_id", "state")
    writer = PartWriter(conversation.pk)
    exported = {
        "id": str(conversation.pk),
        "title": conversation.title,
        "agent": conversation.agent.name,
        "contextId": conversation.context_id,
        "tasks": [{"id": str(pk), "remoteId": id_, "state": state} for pk, id_, state in tasks],
        "entries": [_entry_json(entry, writer) for entry in _entries(conversation)],
    }
    return exactjson.dumps(exported)


def as_markdown(conversation: Conversation, origin: str) -> str:
    """The timeline without its steps. Content is quoted, so that none can pass for a heading."""
    blocks = [f"# {_literal(conversation.title)}"]
    for entry in _entries(conversation):
        when = f"{entry.created_at:%Y-%m-%d %H:%M} UTC"
        if entry.kind == Kind.OUTCOME:
            blocks.append(f"*{_literal(look_of(entry.name).label)}, {when}*")
        elif entry.kind == Kind.SURFACE:
            blocks.append(f"*{_literal(conversation.agent.name)} drew an interface, {when}*")
        elif entry.place not in (Place.STEP, Place.DRAWN) and (parts := entry.shown_parts):
            author = _author(entry) if entry.is_from_user else conversation.agent.name
            blocks.append(f"## {_literal(author or 'Someone')}, {when}")
            blocks += [_quoted(_part_markdown(part, origin)) for _, part in parts]
    return printable("\n\n".join(blocks)) + "\n"


def _entries(conversation: Conversation) -> Iterator[Entry]:
    shown = conversation.entries.exclude(place=Place.HIDDEN).exclude(kind=Kind.ACTIVITY)
    return shown.select_related("command__user").with_content().iterator(_BATCH)


def _author(entry: Entry) -> str:
    return entry.command.user.username if entry.command and entry.command.user else ""


def _entry_json(entry: Entry, writer: PartWriter) -> JsonObject:
    return present(
        kind=entry.kind,
        place=entry.place,
        role=entry.role,
        by=_author(entry),
        at=entry.created_at.isoformat(),
        taskId=entry.task_id and str(entry.task_id),
        name=entry.name if entry.kind == Kind.ARTIFACT else "",
        state=entry.name if entry.kind == Kind.OUTCOME else "",
        delivery=entry.command and entry.command.status,
        parts=writer.parts_of(entry),
    )


def _part_markdown(part: Part, origin: str) -> str:
    match part:
        case TextPart(text):
            return _fenced(text) if _ACTIVE.search(text) else text
        case DataPart(data):
            return _fenced_json(data)
        case FilePart():
            return f"[{_literal(part.filename or 'File')}]({origin}{part.url})"
        case UrlPart(text) | BrokenPart(text):
            return _fenced(text)
    return _fenced_json(write_part(part))


def _quoted(text: str) -> str:
    """One part to a quote, since the quote's end closes any fence that the part left open."""
    return "\n".join(f"> {line}".rstrip() for line in _LINE_BREAK.split(text))


def _fenced_json(value: Json) -> str:
    return _fenced(simplejson.dumps(value, indent=2, ensure_ascii=False), "json")


def _fenced(text: str, language: str = "") -> str:
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}{language}\n{text}\n{fence}"


def _literal(text: str) -> str:
    return _PUNCTUATION.sub(r"\\\g<0>", one_line(text, 255))
