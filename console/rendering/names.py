"""The name under which a part is shown and saved."""

import mimetypes
import re
from dataclasses import replace

from artifacts import documents, languages, text_files
from console.rendering.view_selection import View, choose
from taskbay.protocol.parts import DataPart, FilePart, Part, TextPart, UnknownPart
from taskbay.protocol.text import one_line
from taskbay.tasks.models import Entry, Kind

_FILE_NAME = re.compile(r"(\S+)(\.[a-zA-Z]\w{0,7})")
_SUFFIXES = {View.MARKDOWN: ".md", View.JSON: ".json", View.CSV: ".csv", View.DIAGRAM: ".mmd"}
_BY_TYPE = documents.OFFICE_TYPES | {
    "image/webp": ".webp",
    "audio/l16": ".pcm",
    "audio/pcm": ".pcm",
}
_BY_TYPE |= {type_: suffix for suffix, type_ in reversed(text_files.SUFFIX_TYPES.items())}


def name_of(part: Part, entry: Entry, index: int) -> str:
    """Its own name, or else its artifact's, with a suffix for its type. It is not made safe."""
    if part.filename:
        return one_line(part.filename, 255)
    name = one_line(entry.name, 100).replace("/", "-") if entry.kind == Kind.ARTIFACT else ""
    as_file = _FILE_NAME.fullmatch(name)
    if as_file and index == _index_named(entry, as_file[2].lower()):
        return name
    suffix = _suffix(part, entry.is_from_user)
    number = f"-{index + 1}" if len(entry.content) > 1 else ""
    stem = as_file[1] if as_file and number else name.removesuffix(suffix)
    return f"{stem or f'{entry.kind}-{entry.position}'}{number}{suffix}"


def named(part: Part, entry: Entry, index: int) -> Part:
    """A file always has a name when it is drawn, which may tell its type too."""
    if part.filename or not isinstance(part, FilePart):
        return part
    return replace(part, filename=name_of(part, entry, index))


def _index_named(entry: Entry, suffix: str) -> int | None:
    """The part that an artifact's file name is for. A sentence may come before it."""
    for index, part in enumerate(entry.content):
        if isinstance(part, FilePart) or _suffix_of_type(part.declared_type[:200]) == suffix:
            return index
    return 0 if suffix in text_files.SUFFIX_TYPES or suffix in languages.BY_SUFFIX else None


def _suffix(part: Part, from_user: bool) -> str:
    declared = part.declared_type[:200]
    match part:
        case TextPart(text):
            choice = choose(declared, text, from_user=from_user)
            if choice.is_json_lines:
                return ".jsonl"
            if declared == "text/tab-separated-values":
                return ".tsv"
            own = choice.language.suffix if choice.language else ".txt"
            return _SUFFIXES.get(choice.view, own)
        case DataPart() | UnknownPart():
            return ".json"
        case FilePart():
            return _suffix_of_type(declared) or _suffix_of_type(part.detected_type)
    return ".txt"


def _suffix_of_type(media_type: str) -> str:
    if media_type == "application/octet-stream":
        return ""
    language = languages.of_type(media_type)
    known = _BY_TYPE.get(media_type) or mimetypes.guess_extension(media_type)
    return known or (language.suffix if language else "")
