"""Text and data, in the view that was chosen for them or that a person asked for."""

from dataclasses import dataclass

import simplejson

from console.rendering import folding, markdown, sanitizing, tables, trees
from console.rendering.choosing import Choice, View, choose
from console.rendering.limits import MAX_HTML_BYTES, PastLimit, check_size
from console.rendering.setting import Setting
from taskbay.protocol.exactjson import Json
from taskbay.protocol.parts import DataPart, TextPart, UnknownPart
from taskbay.protocol.text import printable

# A browser lays out only this much of a folded text until it is unfolded.
LAID_OUT = 10_000


@dataclass(frozen=True, slots=True)
class Body:
    view: View
    content: object
    fold: str = ""
    is_source: bool = False
    limit: str = ""


def source_of(part: TextPart | DataPart | UnknownPart) -> str:
    match part:
        case TextPart(text):
            return text
        case DataPart(data) | UnknownPart(data):
            return as_json(data)


def as_json(data: Json) -> str:
    """Indented, unless deep nesting would multiply its size."""
    compact = simplejson.dumps(data, ensure_ascii=False, separators=(",", ":"))
    if len(compact) > MAX_HTML_BYTES // 4:
        return compact
    indented = simplejson.dumps(data, ensure_ascii=False, indent=2)
    return indented if len(indented) <= MAX_HTML_BYTES else compact


def choice_of(part: TextPart | DataPart | UnknownPart, source: str, from_user: bool) -> Choice:
    if isinstance(part, TextPart):
        return choose(part.declared_type, source, from_user=from_user)
    try:
        check_size(source)
        trees.parse(source)
    except PastLimit as limit:
        return Choice(View.TEXT, f"{limit}.", View.JSON, is_source=True, limit=str(limit))
    kind = "structured data" if isinstance(part, DataPart) else "a kind of part that is not known"
    return Choice(View.JSON, f"It is {kind}.", View.JSON, View.JSON, is_json=True, is_source=True)


def body_of(source: str, choice: Choice, view: View, setting: Setting) -> Body:
    """Content that does not fit the view falls back to text."""
    fold = folding.label_of(source, folding.SHORT if setting.in_step else folding.LONG)
    limit = choice.limit
    try:
        match View.TEXT if limit else view:
            case View.MARKDOWN:
                return Body(view, markdown.render(source), fold)
            case View.HTML:
                return Body(view, sanitizing.inline(source), fold)
            case View.JSON if document := trees.parse(source):
                return Body(view, trees.rows_of(document))
            case View.CSV if choice.is_table:
                return Body(view, tables.parse(source))
    except PastLimit as error:
        limit = str(error)
    text = printable(source)
    return Body(View.TEXT, (text[:LAID_OUT], text[LAID_OUT:]), fold, choice.is_source, limit)
