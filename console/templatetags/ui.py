"""The design system's tags. Their markup is in templates/console/common/ui/."""

import functools
from collections import defaultdict
from collections.abc import Container, Iterable
from datetime import UTC, datetime
from itertools import islice
from uuid import UUID

from django import template
from django.db.models import Model
from django.forms import BoundField
from django.utils import timezone
from django.utils.safestring import SafeString
from lucide.templatetags.lucide import lucide

from console.common.fragments import fragment
from taskbay.protocol import text
from taskbay.timeline.badges import NEEDS_APPROVAL, look_of

register = template.Library()

_MOST_WATCHED = 100  # Ids that fit in the greeting of a socket.
_UNITS = (("y", 31_536_000), ("mo", 2_592_000), ("d", 86_400), ("h", 3600), ("m", 60))
_TONE_ICONS = {"success": "circle-check", "warning": "triangle-alert", "danger": "circle-alert"}


@register.simple_tag
@functools.cache
def icon(name: str, size: int = 16) -> str:
    """A Lucide icon. It is decoration: put a word beside it, if only a visually hidden one."""
    return lucide(name, size=size, aria_hidden="true", **{"class": "icon"})


@register.simple_tag
def state(value: str) -> SafeString:
    return fragment("console/common/ui/state.html", state=value, look=look_of(value))


@register.simple_tag
def state_of(pk: UUID, value: str, awaiting_approval: Container[UUID]) -> SafeString:
    look = NEEDS_APPROVAL if pk in awaiting_approval else look_of(value)
    return fragment("console/common/ui/state.html", state=value, look=look)


@register.simple_tag
def time(moment: datetime) -> SafeString:
    return fragment("console/common/ui/time.html", moment=moment.astimezone(UTC), ago=ago(moment))


@register.inclusion_tag("console/common/ui/field.html")
def field(bound: BoundField) -> dict[str, object]:
    return {"field": bound}


@register.inclusion_tag("console/common/ui/watch_shown.html", takes_context=True)
def watch_shown(context: template.RequestContext, rows: Iterable[Model]) -> dict[str, object]:
    """Attributes by which a list is read again once its reader has lost access to a row."""
    groups = defaultdict[str | None, list[object]](list)
    for row in islice(rows, _MOST_WATCHED):
        groups[row._meta.model_name].append(row.pk)
    return {"groups": groups.items(), "source": context.request.get_full_path()}


@register.inclusion_tag("console/common/ui/notice.html")
def notice(message: object, tone: str = "info") -> dict[str, object]:
    tone = "danger" if tone == "error" else tone
    return {"message": message, "tone": tone, "symbol": _TONE_ICONS.get(tone, "info")}


@register.filter
def printable(value: object) -> str:
    return text.printable(str(value))


def ago(moment: datetime) -> str:
    """static/js/time.js keeps this current, in the same words."""
    seconds = (timezone.now() - moment).total_seconds()
    for unit, size in _UNITS:
        if amount := int(abs(seconds) // size):
            return f"{amount}{unit} ago" if seconds > 0 else f"in {amount}{unit}"
    return "just now"
