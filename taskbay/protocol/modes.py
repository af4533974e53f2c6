"""Matching what a person sends against the input modes on a card."""

from collections.abc import Sequence

from taskbay.protocol.parts import DataPart, Part, TextPart

# Early cards name kinds of part instead of media types.
_KINDS = {"text": "text/*", "data": "application/json", "json": "application/json", "file": "*/*"}


def media_type_of(part: Part) -> str:
    match part:
        case TextPart():
            return part.declared_type or "text/plain"
        case DataPart():
            return part.declared_type or "application/json"
    return part.declared_type or "application/octet-stream"


def accepts(modes: Sequence[str], media_type: str) -> bool:
    """A card without modes takes anything.

    Plain text also goes to an agent that lists only JSON or only another text type: frameworks
    put such defaults on the cards of agents that are meant to be talked to.
    """
    patterns = {_pattern(mode) for mode in modes}
    if media_type == "text/plain" and any(
        pattern == "application/json" or pattern.startswith("text/") for pattern in patterns
    ):
        return True
    family = media_type.partition("/")[0]
    return not patterns or not patterns.isdisjoint({media_type, f"{family}/*", "*/*"})


def _pattern(mode: str) -> str:
    name = mode.partition(";")[0].strip().lower()
    return name if "/" in name else _KINDS.get(name, f"{name}/*")
