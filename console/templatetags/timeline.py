"""Tags for a timeline's entries. `parts` needs `viewing` in its context."""

from dataclasses import dataclass

from django import template
from django.template import Context
from django.utils.safestring import SafeString

from console.agent_forms.prompts import prompts_in
from console.common.fragments import fragment
from console.rendering.files import deferred_among
from console.rendering.names import named
from console.rendering.parts import PartContext, draw
from console.templatetags.ui import time
from taskbay.protocol import adk
from taskbay.protocol.parts import TextPart, text_of
from taskbay.protocol.text import one_line, without_codes
from taskbay.tasks.commands import questions
from taskbay.tasks.models import Entry, Kind, Place
from taskbay.timeline.wording import obstacle_to_repeating

register = template.Library()
register.filter("open_question_id", questions.open_id)
register.filter(obstacle_to_repeating)


@register.filter
def template_of(entry: Entry) -> str:
    if entry.place == Place.STEP:
        shape = "step"
    elif entry.place == Place.QUESTION:
        shape = "question"
    elif entry.kind == Kind.MESSAGE and entry.is_from_user:
        shape = "sent"
    else:
        shape = entry.kind
    return f"console/conversations/entries/{shape}.html"


@dataclass(frozen=True, slots=True)
class Step:
    icon: str
    label: str
    summary: str


@register.filter
def step_of(entry: Entry) -> Step:
    first = entry.content[0]
    tool = one_line(adk.tool_name(first), 80) or "a tool"
    if adk.is_reasoning(first):
        return Step("brain", "Reasoning", "Reasoning")
    if adk.is_tool_call(first):
        return Step("wrench", f"Called {tool}", f"Calling {tool}")
    if adk.is_tool_result(first):
        return Step("corner-down-right", f"Result of {tool}", f"Called {tool}")
    label = one_line(adk.note_label(first), 80)
    said = one_line(without_codes(text_of(entry.content, " ")[:1000]), 100)
    return Step("dot", label, said or label)


@register.simple_tag
def entry_menu(entry: Entry) -> str:
    """Ordinary text has no controls of its own, so its entry has them."""
    is_settled = entry.place != Place.STEP and not entry.streaming
    if not (is_settled and any(isinstance(part, TextPart) for part in entry.content)):
        return ""
    return fragment("console/conversations/entry_menu.html", url=entry.download_url())


@register.simple_tag
def byline(entry: Entry, symbol: str, who: object, what: str = "") -> SafeString:
    when = time(entry.created_at)
    return fragment(
        "console/conversations/byline.html", symbol=symbol, who=str(who), what=what, when=when
    )


@register.simple_tag(takes_context=True)
def parts(context: Context, entry: Entry) -> list[SafeString]:
    """Each part of an entry, drawn, and then any form or approval that it asks for."""
    prompts = prompts_in(entry, context["viewing"])
    last = len(entry.content) - 1
    shown = {index: named(part, entry, index) for index, part in entry.shown_parts}
    deferred = deferred_among(shown)
    drawn = [
        draw(
            part,
            PartContext(
                entry_id=entry.pk,
                index=index,
                from_user=entry.is_from_user,
                in_step=entry.place == Place.STEP,
                streaming=entry.is_arriving and index == last,
                on_task_page=context["viewing"].task is not None,
                is_deferred=index in deferred,
                note=prompts.notes.get(id(part), ""),
            ),
        )
        for index, part in shown.items()
        if id(part) not in prompts.replaced
    ]
    return drawn + prompts.controls
