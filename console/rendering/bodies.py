"""A text in one of its views, ready for a template."""

from dataclasses import dataclass, replace

import simplejson

from artifacts import text_files
from console.rendering import code, direction, markdown, records, sanitizer, tables, terminal, trees
from console.rendering.code import Run
from console.rendering.limits import LONG, MAX_HTML_BYTES, SHORT, PastLimit, check_size, fold_label
from console.rendering.part_context import PartContext
from console.rendering.view_selection import Choice, View, choose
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
    direction: str = "ltr"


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
        media_type = text_files.type_of(part)
        choice = choose(media_type, source, from_user=from_user)
        if part.filename and media_type == "text/plain" and choice.view is View.MARKDOWN:
            return replace(choice, view=View.TEXT, reason="It is a file of plain text.")
        return choice
    try:
        check_size(source)
        document = trees.parse(source)
    except PastLimit as limit:
        return Choice(View.TEXT, f"{limit}.", View.JSON, is_source=True, limit=str(limit))
    kind = "structured data" if isinstance(part, DataPart) else "a kind of part that is not known"
    return Choice(
        View.JSON,
        f"It is {kind}.",
        View.JSON,
        View.JSON,
        is_json=True,
        is_source=True,
        has_records=records.are_in(document),
    )


def body_of(source: str, choice: Choice, view: View, setting: PartContext) -> Body:
    """Content that does not fit the view falls back to text."""
    size = SHORT if setting.in_step else LONG
    fold = fold_label(source, size)
    parse = trees.parse_lines if choice.is_json_lines else trees.parse
    limit = choice.limit
    try:
        match View.TEXT if limit else view:
            case View.MARKDOWN:
                scope = setting.element_id if setting.entry_id else ""
                html = markdown.render(source, code.Blocks(setting), scope=scope)
                return Body(view, html, fold_label(markdown.without_reasoning(source), size))
            case View.HTML:
                return Body(view, sanitizer.inline(terminal.without_codes(source)), fold)
            case View.JSON if document := parse(source):
                return Body(view, trees.rows_of(document))
            case View.TABLE if table := records.table_of(parse(source)):
                return Body(view, table)
            case View.CSV if choice.is_table:
                return Body(view, tables.parse(source))
            case View.DIAGRAM if choice.formatted is View.DIAGRAM:
                return Body(view, code.Blocks(setting).draw(printable(source), "mermaid"))
    except PastLimit as error:
        limit = str(error)
    text = printable(source)
    if choice.is_source or terminal.has_codes(text):
        return Body(
            View.TEXT, _halves(code.Colours().runs(text, choice.language)), fold, True, limit
        )
    prevailing = direction.direction_of(text)
    runs: list[Run] = [
        ("" if way == prevailing else way, lines) for way, lines in direction.runs(text)
    ]
    return Body(View.TEXT, _halves(runs), fold, False, limit, prevailing)


def _halves(runs: list[Run]) -> tuple[list[Run], list[Run]]:
    """What is laid out while the text is folded, and the rest."""
    room = LAID_OUT
    for at, (name, text) in enumerate(runs):
        if len(text) > room:
            return [*runs[:at], (name, text[:room])], [(name, text[room:]), *runs[at + 1 :]]
        room -= len(text)
    return runs, []
