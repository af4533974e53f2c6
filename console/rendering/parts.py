"""Drawing one part: in the view that was chosen for it or that a person asked for."""

import hashlib
from dataclasses import dataclass

import simplejson
from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from console.common.fragments import fragments
from console.rendering import files, markdown, sanitizer, tables, trees
from console.rendering.limits import LONG, MAX_HTML_BYTES, SHORT, PastLimit, check_size, fold_label
from console.rendering.stream import Stream
from console.rendering.view_selection import Choice, View, choose
from taskbay.protocol import exactjson
from taskbay.protocol.cards import media_type_of
from taskbay.protocol.exactjson import Json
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
from taskbay.protocol.text import one_line, printable

# A browser lays out only this much of a folded text until it is unfolded.
LAID_OUT = 10_000


@dataclass(frozen=True, slots=True, kw_only=True)
class PartContext:
    """Where a part stands, and who wrote it."""

    entry_id: int
    index: int
    from_user: bool = False
    in_step: bool = False
    streaming: bool = False
    on_task_page: bool = False
    note: str = ""  # A quiet line under the part.

    @property
    def element_id(self) -> str:
        return f"part-{self.entry_id}-{self.index}"


@dataclass(frozen=True, slots=True)
class Body:
    view: View
    content: object
    fold: str = ""
    is_source: bool = False
    limit: str = ""


@dataclass(frozen=True, slots=True)
class Controls:
    """The small controls under a part."""

    toggle: View | None = None
    previews: bool = False
    # With none of these, the menu has Details alone.
    views: tuple[View, ...] = ()


def draw(part: Part, setting: PartContext, asked: View | None = None) -> SafeString:
    """`asked` is the view that a person picked. Without one, the part's own is chosen."""
    # A text that is still arriving will not be seen again, and a file's card reads the database.
    if setting.streaming or not isinstance(part, TextPart | DataPart | UnknownPart):
        return _draw(part, setting, asked)
    inputs = f"{setting!r} {asked} {exactjson.dumps(to_stored(part))}"
    return fragments.get(inputs, lambda: _draw(part, setting, asked))


def _draw(part: Part, setting: PartContext, asked: View | None) -> SafeString:
    context: dict[str, object] = {
        "part": part,
        "setting": setting,
        "asked": asked,
        "media_type": one_line(media_type_of(part), 100),
    }
    if isinstance(part, TextPart) and setting.streaming:
        context |= {"view": "text", "growth": Stream(part).add(part.text)}
        return render_to_string("console/rendering/stream.html", context)

    template, content = _content(part, setting, asked)
    if asked is View.RAW:
        raw = as_json(write_part(part))
        body = body_of(raw, Choice(View.TEXT, "", is_source=True), View.TEXT, setting)
        template, content = "text", content | {"view": "text", "body": body}
    context |= content | {"same": _fingerprint(part, setting)}
    return render_to_string(f"console/rendering/{template}.html", context)


def _content(part: Part, setting: PartContext, asked: View | None) -> tuple[str, dict[str, object]]:
    match part:
        case TextPart() | DataPart() | UnknownPart():
            source = source_of(part)
            choice = choice_of(part, source, setting.from_user)
            body = body_of(source, choice, asked or choice.view, setting)
            shown = View.RAW if asked is View.RAW else body.view
            offered = controls_for_text(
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
                "controls": controls_for_other(setting),
            }
        case UrlPart():
            return "url", {
                "view": "url",
                "media_type": one_line(part.declared_type, 100) or "URL",
                "controls": controls_for_other(setting),
            }
    return "broken", {"controls": controls_for_other(setting)}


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


def body_of(source: str, choice: Choice, view: View, setting: PartContext) -> Body:
    """Content that does not fit the view falls back to text."""
    fold = fold_label(source, SHORT if setting.in_step else LONG)
    limit = choice.limit
    try:
        match View.TEXT if limit else view:
            case View.MARKDOWN:
                return Body(view, markdown.render(source), fold)
            case View.HTML:
                return Body(view, sanitizer.inline(source), fold)
            case View.JSON if document := trees.parse(source):
                return Body(view, trees.rows_of(document))
            case View.CSV if choice.is_table:
                return Body(view, tables.parse(source))
    except PastLimit as error:
        limit = str(error)
    text = printable(source)
    return Body(View.TEXT, (text[:LAID_OUT], text[LAID_OUT:]), fold, choice.is_source, limit)


def controls_for_text(
    choice: Choice, shown: View, setting: PartContext, *, is_data: bool
) -> Controls | None:
    if choice.is_ordinary and not setting.on_task_page:
        return None
    offered = {
        View.TEXT: True,
        View.MARKDOWN: not (is_data or choice.limit),
        View.JSON: choice.is_json,
        View.CSV: choice.is_table,
        View.HTML: not (is_data or choice.limit),
        View.RAW: setting.on_task_page,
    }
    views = tuple(view for view, applies in offered.items() if applies)
    toggle = choice.formatted if shown is View.TEXT else View.TEXT
    return _where_allowed(Controls(toggle, choice.has_html, views), setting)


def controls_for_other(setting: PartContext) -> Controls | None:
    return _where_allowed(Controls(views=(View.RAW,)), setting) if setting.on_task_page else None


def _where_allowed(controls: Controls, setting: PartContext) -> Controls | None:
    if not setting.entry_id:
        return None
    if setting.in_step:
        return Controls() if setting.on_task_page else None
    return controls


def _fingerprint(part: Part, setting: PartContext) -> str:
    """While this stays the same, a live update leaves the part as the person has it."""
    drawn = exactjson.dumps([to_stored(part), setting.in_step, setting.note])
    return hashlib.sha256(drawn.encode()).hexdigest()[:16]
