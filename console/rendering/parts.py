"""Drawing one part: in the view that was chosen for it or that a person asked for."""

import hashlib
from dataclasses import dataclass, replace

from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from artifacts import text_files
from console.common.fragments import fragments
from console.rendering import bodies, files, tables
from console.rendering.part_context import PartContext as PartContext
from console.rendering.stream import Stream
from console.rendering.view_selection import Choice, View, declared_view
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


@dataclass(frozen=True, slots=True)
class Controls:
    """The small controls under a part."""

    toggle: View | None = None
    previews: bool = False
    # With none of these, the menu has Details alone.
    views: tuple[View, ...] = ()
    tabulates: bool = False
    copies: bool = False


def draw(part: Part, setting: PartContext, asked: View | None = None) -> SafeString:
    """`asked` is the view that a person picked. Without one, the part's own is chosen."""
    # A text that is still arriving will not be seen again, and a document's state changes.
    if isinstance(part, FilePart):
        is_lasting = files.is_read_as_text(part)
    else:
        is_lasting = isinstance(part, TextPart | DataPart | UnknownPart) and not setting.streaming
    try:
        if not is_lasting:
            return _draw(part, setting, asked)
        inputs = f"{setting!r} {asked} {exactjson.dumps(to_stored(part))}"
        return fragments.get(inputs, lambda: _draw(part, setting, asked))
    except OSError:
        if not isinstance(part, FilePart):
            raise
        return _draw(part, setting, asked, files.OUT_OF_REACH)


def text_of_file(part: FilePart, text: str) -> TextPart:
    return TextPart(text, media_type=part.declared_type, filename=part.filename)


def _draw(
    part: Part, setting: PartContext, asked: View | None, showing: files.Showing | None = None
) -> SafeString:
    context: dict[str, object] = {
        "part": part,
        "setting": setting,
        "asked": asked,
        "name": one_line(part.filename, 255),
        "media_type": one_line(media_type_of(part), 100),
    }
    if isinstance(part, TextPart) and setting.streaming:
        context |= {"view": "text", "growth": Stream(part).add(part.text)}
        return render_to_string("console/rendering/stream.html", context)

    match part:
        case TextPart() | DataPart() | UnknownPart():
            template, content = "text", _text(part, setting, asked)
        case FilePart():
            template, content = "file", _file(part, setting, asked, showing)
        case UrlPart():
            media_type = one_line(part.declared_type, 100) or "URL"
            template, content = "url", {"view": "url", "media_type": media_type}
        case _:
            template, content = "broken", {}
    if asked is View.RAW:
        raw = bodies.as_json(write_part(part))
        body = bodies.body_of(raw, Choice(View.TEXT, "", is_source=True), View.TEXT, setting)
        template, content = "text", content | {"view": "text", "body": body, "name": ""}
    context |= {"controls": controls_for_other(setting), "same": _fingerprint(part, setting)}
    return render_to_string(f"console/rendering/{template}.html", context | content)


def _text(
    part: TextPart | DataPart | UnknownPart, setting: PartContext, asked: View | None
) -> dict[str, object]:
    source = bodies.source_of(part)
    choice = bodies.choice_of(part, source, setting.from_user)
    body = bodies.body_of(source, choice, asked or choice.view, setting)
    shown = View.RAW if asked is View.RAW else body.view
    return {
        "view": body.view,
        "body": body,
        "language": choice.language,
        "controls": controls_for_text(
            choice,
            shown,
            setting,
            is_data=not isinstance(part, TextPart),
            is_named=bool(part.filename),
        ),
    }


def _file(
    part: FilePart, setting: PartContext, asked: View | None, showing: files.Showing | None
) -> dict[str, object]:
    showing = showing or files.examine(part, setting)
    content: dict[str, object] = {"view": showing.view, "showing": showing}
    if showing.view in ("pdf", "document"):
        content["document"] = files.draw_document(files.document_of(part), setting)
    if showing.decoded:
        text = text_of_file(part, showing.decoded.text)
        content |= _text(text, setting, asked) | {"charsets": text_files.CHARSETS}
        is_csv = declared_view(text_files.type_of(text)) is View.CSV
        if is_csv and content["view"] is not View.CSV and (why := tables.try_parse(text.text)[1]):
            content["showing"] = replace(showing, caveat=f"Not shown as a table, since {why}.")
    return content


def controls_for_text(
    choice: Choice, shown: View, setting: PartContext, *, is_data: bool, is_named: bool = False
) -> Controls | None:
    if choice.is_ordinary and not (setting.on_task_page or is_named):
        return None
    offered = {
        View.TEXT: True,
        View.MARKDOWN: not (is_data or choice.limit),
        View.JSON: choice.is_json,
        View.TABLE: choice.has_records,
        View.CSV: choice.is_table,
        View.DIAGRAM: choice.formatted is View.DIAGRAM,
        View.HTML: not (is_data or choice.limit),
        View.RAW: setting.on_task_page,
    }
    views = tuple(view for view, applies in offered.items() if applies)
    toggle = {View.TEXT: choice.formatted, View.TABLE: View.JSON}.get(shown, View.TEXT)
    tabulates = choice.has_records and shown is not View.TABLE
    copies = choice.is_source and shown is View.TEXT
    return _where_allowed(Controls(toggle, choice.has_html, views, tabulates, copies), setting)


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
