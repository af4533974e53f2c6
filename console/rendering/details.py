"""Why a part was drawn as it was, for the people who write agents."""

from dataclasses import dataclass, replace

from artifacts import text_files
from console.rendering import bodies, files, parts
from console.rendering.part_context import PartContext
from console.rendering.view_selection import View
from taskbay.protocol.parts import DataPart, FilePart, Part, TextPart, UnknownPart, UrlPart

_NAMES = {"pdf": "PDF pages", "file": "A download card"}


@dataclass(frozen=True, slots=True)
class Explanation:
    shown_as: str
    reason: str
    detected: str = ""


def explain(part: Part, setting: PartContext) -> Explanation:
    match part:
        case TextPart() | DataPart() | UnknownPart():
            source = bodies.source_of(part)
            choice = bodies.choice_of(part, source, setting.from_user)
            body = bodies.body_of(source, choice, choice.view, setting)
            detected = "HTML" if choice.detected is View.HTML else choice.detected.label
            reason = f"{body.limit}." if body.limit else choice.reason
            if (named := text_files.type_of(part)) != part.declared_type[:200]:
                reason = f"Its name stands for {named}. {reason}"
            return Explanation(body.view.label, reason, "" if choice.limit else detected)
        case FilePart():
            showing = files.showing_of(part, setting)
            if decoded := showing.decoded:
                text = explain(parts.text_of_file(part, decoded.text), setting)
                charset = f"Its charset is {decoded.charset}, as {decoded.origin}."
                return replace(text, reason=f"{text.reason} {charset}")
            name = _NAMES.get(showing.view, showing.view.title())
            return Explanation(name, showing.reason, part.detected_type)
        case UrlPart():
            return Explanation("An address", "What an agent names by URL is never loaded.")
    return Explanation("An error", "Its bytes could not be decoded.")
