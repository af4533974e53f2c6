"""Why a part was drawn as it was, for the people who write agents."""

from dataclasses import dataclass

from console.rendering import files, parts
from console.rendering.parts import PartContext
from console.rendering.view_selection import View
from taskbay.protocol.parts import DataPart, FilePart, Part, TextPart, UnknownPart, UrlPart

_NAMES = {"csv": "CSV", "pdf": "PDF pages", "file": "A download card"}


@dataclass(frozen=True, slots=True)
class Explanation:
    shown_as: str
    reason: str
    detected: str = ""


def explain(part: Part, setting: PartContext) -> Explanation:
    match part:
        case TextPart() | DataPart() | UnknownPart():
            source = parts.source_of(part)
            choice = parts.choice_of(part, source, setting.from_user)
            body = parts.body_of(source, choice, choice.view, setting)
            detected = "HTML" if choice.detected is View.HTML else choice.detected.label
            reason = f"{body.limit}." if body.limit else choice.reason
            return Explanation(body.view.label, reason, "" if choice.limit else detected)
        case FilePart():
            showing = files.showing_of(part)
            name = _NAMES.get(showing.view, showing.view.title())
            return Explanation(name, showing.reason, part.detected_type)
        case UrlPart():
            return Explanation("An address", "What an agent names by URL is never loaded.")
    return Explanation("An error", "Its bytes could not be decoded.")
