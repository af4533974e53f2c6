"""The simple Markdown of a surface's text. A link or an image leaves only its words."""

from collections.abc import Callable, Sequence
from typing import Any

from django.utils.html import escape
from django.utils.safestring import SafeString
from markdown_it import MarkdownIt
from markdown_it.token import Token

from console.rendering.autolinks import addresses_plugin
from console.rendering.markdown.emphasis import emphasis_plugin


def _nothing(*_: Any) -> str:
    return ""


def _description(renderer: Any, tokens: Sequence[Token], index: int, *rest: Any) -> str:
    return str(renderer.renderInline(tokens[index].children or [], *rest))


def _heading(_: Any, tokens: Sequence[Token], index: int, *__: Any) -> str:
    """Large text, which stays out of the page's own outline."""
    token = tokens[index]
    return f'<p class="ui-{token.tag}">' if token.nesting > 0 else "</p>"


def _code(_: Any, tokens: Sequence[Token], index: int, *__: Any) -> str:
    return f"<pre>{escape(tokens[index].content)}</pre>"


_parser = MarkdownIt("commonmark", {"html": False, "breaks": True}).enable("strikethrough")
_parser.use(addresses_plugin).use(emphasis_plugin)
_RULES: dict[str, Callable[..., str]] = {
    "link_open": _nothing,
    "link_close": _nothing,
    "image": _description,
    "heading_open": _heading,
    "heading_close": _heading,
    "fence": _code,
}
for _rule, _render in _RULES.items():
    _parser.add_render_rule(_rule, _render)


def to_html(text: str) -> SafeString:
    """A line such as `-`, `1.` or `- Qty:` is a label, not a rule or a list of one."""
    tokens = _parser.parse(text)
    if not any(token.content for token in tokens):
        return SafeString(escape(text))
    if "\n" not in text and tokens[0].type.endswith("list_open"):
        return to_inline_html(text)
    return SafeString(_parser.renderer.render(tokens, _parser.options, {}))


def to_inline_html(text: str) -> SafeString:
    return SafeString(_parser.renderInline(text))
