"""The small controls under a part."""

from dataclasses import dataclass

from console.rendering.choosing import Choice, View
from console.rendering.setting import Setting


@dataclass(frozen=True, slots=True)
class Controls:
    toggle: View | None = None
    previews: bool = False
    # With none of these, the menu has Details alone.
    views: tuple[View, ...] = ()


def for_text(choice: Choice, shown: View, setting: Setting, *, is_data: bool) -> Controls | None:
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


def for_other(setting: Setting) -> Controls | None:
    return _where_allowed(Controls(views=(View.RAW,)), setting) if setting.on_task_page else None


def _where_allowed(controls: Controls, setting: Setting) -> Controls | None:
    if not setting.entry_id:
        return None
    if setting.in_step:
        return Controls() if setting.on_task_page else None
    return controls
