"""Agents' Markdown: as on GitHub, but with raw HTML as text, nothing loaded and nothing dropped.

Each module here is a markdown-it plugin for one construct. See docs/markdown.md.
"""

from html import escape

from django.utils.safestring import SafeString
from markdown_it import MarkdownIt

from console.rendering import code
from console.rendering.autolinks import addresses_plugin
from console.rendering.limits import PastLimit, check_size
from console.rendering.markdown.characters import characters_plugin
from console.rendering.markdown.directions import directions_plugin
from console.rendering.markdown.dispatch import dispatch_plugin
from console.rendering.markdown.emphasis import emphasis_plugin
from console.rendering.markdown.fences import fences_plugin
from console.rendering.markdown.footnotes import Notes, footnotes_plugin
from console.rendering.markdown.links import links_plugin
from console.rendering.markdown.lists import lists_plugin
from console.rendering.markdown.maths import Typesetter, maths_plugin
from console.rendering.markdown.reasoning import reasoning_plugin, without_reasoning
from console.rendering.markdown.renderer import Renderer
from console.rendering.markdown.tables import tables_plugin
from console.rendering.markdown.work import (
    MAX_DEPTH,
    MAX_STEPS,
    STEPS_PER_CHARACTER,
    Work,
    meter_plugin,
)
from taskbay.protocol.text import printable

__all__ = [
    "MAX_DEPTH",
    "MAX_STEPS",
    "STEPS_PER_CHARACTER",
    "render",
    "to_html",
    "without_reasoning",
]


def render(text: str, blocks: code.Blocks | None = None, *, scope: str = "") -> SafeString:
    """Raises `PastLimit`.

    `scope` is an id that no other text on the page has. Without one, footnotes have no links.
    """
    check_size(text)
    env = {
        "work": Work.allowed_for(text),
        "code": blocks or code.Blocks(),
        "maths": Typesetter(),
        "notes": Notes(scope),
    }
    return SafeString(_parser.render(printable(text).removeprefix("\ufeff"), env))


def to_html(text: str) -> SafeString:
    """Past a limit, the text as it was written. Put the result in a `.prose` element."""
    try:
        return render(text)
    except PastLimit:
        return SafeString(f'<p class="plain">{escape(printable(text))}</p>')


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        """Every address is parsed, so that every image gets its placeholder. See `links.py`."""
        return True


_options = {
    "html": False,
    "breaks": True,
    "tasklists": True,
    "alerts": True,
    "store_labels": True,
    # markdown-it drops what lies below its own limit of nesting, so ours comes first.
    "maxNesting": MAX_DEPTH + 4,
}
_parser = _Parser("commonmark", _options, renderer_cls=Renderer).enable(["table", "strikethrough"])
for _plugin in (
    meter_plugin,
    addresses_plugin,
    characters_plugin,
    emphasis_plugin,
    fences_plugin,
    footnotes_plugin,
    links_plugin,
    lists_plugin,
    maths_plugin,
    reasoning_plugin,
    tables_plugin,
    directions_plugin,
    dispatch_plugin,
):
    _parser.use(_plugin)
