"""Tags for surfaces and component trees."""

from django import template

from console.conversations.timeline import Item, Scope
from console.surfaces import markdown
from console.surfaces.renderer import Drawn, draw

register = template.Library()
register.filter("simple_markdown", markdown.to_html)
register.filter("inline_markdown", markdown.to_inline_html)


@register.filter
def paired_with(first: list[object], second: list[object]) -> list[tuple[object, object]]:
    return list(zip(first, second, strict=False))


@register.simple_tag
def draw_surface(item: Item, viewing: Scope) -> Drawn:
    return draw(item.entry, viewing.agent, may_operate=viewing.may_operate, sent=item.sent)
