"""Drawing one part."""

import hashlib

from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from console.rendering import controls, files, texts
from console.rendering.choosing import Choice, View
from console.rendering.setting import Setting
from console.rendering.streaming import Stream
from taskbay.protocol import exactjson
from taskbay.protocol.cards import media_type_of
from taskbay.protocol.parts import (
    DataPart,
    FilePart,
    Part,
    TextPart,
    UnknownPart,
    UrlPart,
    to_stored,
)
from taskbay.protocol.serializer import write_part
from taskbay.protocol.text import one_line


def draw(part: Part, setting: Setting, asked: View | None = None) -> SafeString:
    """`asked` is the view that a person picked. Without one, the part's own is chosen."""
    context: dict[str, object] = {
        "part": part,
        "setting": setting,
        "asked": asked,
        "media_type": one_line(media_type_of(part), 100),
    }
    if isinstance(part, TextPart) and setting.streaming:
        context |= {"view": "text", "growth": Stream(part).add(part.text)}
        return render_to_string("console/parts/stream.html", context)

    template, content = _content(part, setting, asked)
    if asked is View.RAW:
        raw = texts.as_json(write_part(part))
        body = texts.body_of(raw, Choice(View.TEXT, "", is_source=True), View.TEXT, setting)
        template, content = "text", content | {"view": "text", "body": body}
    context |= content | {"same": _fingerprint(part, setting)}
    return render_to_string(f"console/parts/{template}.html", context)


def _content(part: Part, setting: Setting, asked: View | None) -> tuple[str, dict[str, object]]:
    match part:
        case TextPart() | DataPart() | UnknownPart():
            source = texts.source_of(part)
            choice = texts.choice_of(part, source, setting.from_user)
            body = texts.body_of(source, choice, asked or choice.view, setting)
            shown = View.RAW if asked is View.RAW else body.view
            offered = controls.for_text(
                choice, shown, setting, is_data=not isinstance(part, TextPart)
            )
            return "text", {"view": body.view, "body": body, "controls": offered}
        case FilePart():
            showing = files.showing_of(part)
            return "file", {
                "view": showing.view,
                "showing": showing,
                "name": one_line(part.filename, 255),
                "document": files.document_of(part) if showing.view == "pdf" else None,
                "controls": controls.for_other(setting),
            }
        case UrlPart():
            return "url", {
                "view": "url",
                "media_type": one_line(part.declared_type, 100) or "URL",
                "controls": controls.for_other(setting),
            }
    return "broken", {"controls": controls.for_other(setting)}


def _fingerprint(part: Part, setting: Setting) -> str:
    """While this stays the same, a live update leaves the part as the person has it."""
    drawn = exactjson.dumps([to_stored(part), setting.in_step, setting.note])
    return hashlib.sha256(drawn.encode()).hexdigest()[:16]
