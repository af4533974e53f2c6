"""Drawing one part."""

import simplejson
from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from console.rendering import markdown
from console.rendering.setting import Setting
from console.rendering.streaming import Stream
from taskbay.protocol.parts import DataPart, FilePart, Part, TextPart, UnknownPart, UrlPart
from taskbay.protocol.text import printable


def draw(part: Part, setting: Setting) -> SafeString:
    view, content = _view_of(part, setting)
    context = {"part": part, "setting": setting, "content": content}
    return render_to_string(f"console/parts/{view}.html", context)


def _view_of(part: Part, setting: Setting) -> tuple[str, object]:
    match part:
        case TextPart() if setting.streaming:
            return "stream", Stream(part).add(part.text)
        case TextPart() if part.declared_type == "text/markdown":
            return "markdown", markdown.to_html(printable(part.text))
        case TextPart():
            return "text", part.text
        case DataPart(data) | UnknownPart(data):
            return "json", simplejson.dumps(data, indent=2, ensure_ascii=False)
        case FilePart():
            return "file", None
        case UrlPart():
            return "url", part.url
    return "broken", None
