"""Tags for surfaces and component trees."""

from django import template

from console.conversation.viewing import Viewing
from console.conversation.window import Item
from console.surfaces import markdown
from console.surfaces.drawing import Drawn, draw

register = template.Library()
register.filter("simple_markdown", markdown.to_html)
register.filter("inline_markdown", markdown.to_inline_html)


@register.filter
def paired_with(first: list[object], second: list[object]) -> list[tuple[object, object]]:
    return list(zip(first, second, strict=False))


@register.simple_tag
def draw_surface(item: Item, viewing: Viewing) -> Drawn:
    return draw(item.entry, viewing.agent, may_operate=viewing.may_operate, sent=item.sent)
