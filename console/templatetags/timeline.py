"""Tags for a timeline's entries. Each needs `viewing` in its context."""

from django import template
from django.template import Context
from django.utils.safestring import SafeString

from console.conversation import shapes
from console.rendering.parts import draw
from console.rendering.setting import Setting
from console.structured.asking import asking_in
from taskbay.tasks.commands import questions
from taskbay.tasks.models import Command, Entry, Place

register = template.Library()
register.filter(shapes.template_of)
register.filter(shapes.step_of)
register.filter("open_question_id", questions.open_id)


@register.filter
def obstacle_to_repeating(command: Command) -> str:
    """A decision is delivered again from its approval, which says whether it can be."""
    is_settled = command.outcome or hasattr(command, "repetition")
    return "" if is_settled else questions.obstacle_to_repeating(command)


@register.simple_tag(takes_context=True)
def parts(context: Context, entry: Entry) -> list[SafeString]:
    """Each part of an entry, drawn, and then any form or approval that it asks for."""
    asking = asking_in(entry, context["viewing"])
    last = len(entry.content) - 1
    drawn = [
        draw(
            part,
            Setting(
                entry_id=entry.pk,
                index=index,
                from_user=entry.is_from_user,
                in_step=entry.place == Place.STEP,
                streaming=entry.streaming and index == last,
                on_task_page=context["viewing"].task is not None,
                note=asking.notes.get(id(part), ""),
            ),
        )
        for index, part in entry.shown_parts
        if id(part) not in asking.replaced
    ]
    return drawn + asking.controls
