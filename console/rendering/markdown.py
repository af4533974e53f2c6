"""Agents' Markdown: as on GitHub, but with raw HTML as text and nothing loaded."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from html import escape

from django.utils.safestring import SafeString
from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from markdown_it.utils import EnvType, OptionsDict

from console.rendering import code
from console.rendering.autolinks import addresses_plugin
from console.rendering.limits import PastLimit, check_size, too_deep
from taskbay.protocol.text import printable

# A list and its item are a level each.
MAX_DEPTH = 32
# Ordinary documents take well under one step for each character.
STEPS_PER_CHARACTER = 6
MAX_STEPS = 1_000_000

_LINKABLE = re.compile(r"https?://[^/]|mailto:", re.IGNORECASE)
_BREAK = re.compile(r"<br ?/?>", re.IGNORECASE)


def render(text: str, blocks: code.Blocks | None = None) -> SafeString:
    """Raises `PastLimit`."""
    check_size(text)
    work = _Work(min(500 + STEPS_PER_CHARACTER * len(text), MAX_STEPS))
    env = {"work": work, "code": blocks or code.Blocks()}
    return SafeString(_parser.render(printable(text).removeprefix("\ufeff"), env))


def to_html(text: str) -> SafeString:
    """Past a limit, the text as it was written. Put the result in a `.prose` element."""
    try:
        return render(text)
    except PastLimit:
        return SafeString(f'<p class="plain">{escape(printable(text))}</p>')


@dataclass(slots=True)
class _Work:
    """The state of one rendering.

    Some inputs make the parser rescan what follows them, and some expand: a padded table, or a
    long address that is referred to again and again. An allowance of steps stops them all.
    """

    steps: int
    tokens: int = 0
    in_cell: bool = False
    headings: list[str] = field(default_factory=list)
    link_ends: list[str] = field(default_factory=list)

    def spend(self, steps: int) -> None:
        self.steps -= steps
        if self.steps < 0:
            raise PastLimit("This Markdown is too intricate to format")


def _meter_block(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    if state.level > MAX_DEPTH:
        raise too_deep(MAX_DEPTH)
    work = state.env["work"]
    work.spend(2 + len(state.tokens) - work.tokens)
    work.tokens = len(state.tokens)
    return False


def _meter_inline(state: StateInline, silent: bool) -> bool:
    # Looking ahead for the end of a link's label is rare, and dearer with each label around it.
    state.env["work"].spend(4 * state.level if silent else 1)
    return False


def _read_break(state: StateInline, silent: bool) -> bool:
    if not (found := _BREAK.match(state.src, state.pos, state.posMax)):
        return False
    if not silent:
        state.push("written_break", "br", 0).content = found[0]
    state.pos = found.end()
    return True


class _Renderer(RendererHTML):
    """markdown-it calls the method that is named for a token's type."""

    def render(self, tokens: Sequence[Token], options: OptionsDict, env: EnvType) -> str:
        for token in tokens:
            _check_emphasis(token.children or [])
        return super().render(tokens, options, env)

    def heading_open(self, tokens: Sequence[Token], at: int, _: OptionsDict, env: EnvType) -> str:
        # The page has the h1. Below it, levels follow the outline and skip none.
        written, above = tokens[at].tag, env["work"].headings
        above[:] = [*(tag for tag in above if tag < written), written]
        tokens[at + 2].tag = tag = f"h{min(len(above) + 1, 6)}"
        return f'<{tag} class="as-{written}">'

    def fence(self, tokens: Sequence[Token], at: int, _: OptionsDict, env: EnvType) -> str:
        return str(env["code"].draw(tokens[at].content, tokens[at].info))

    def code_block(self, tokens: Sequence[Token], at: int, _: OptionsDict, env: EnvType) -> str:
        return self.fence(tokens, at, _, env)

    def list_item_open(self, tokens: Sequence[Token], at: int, _: OptionsDict, env: EnvType) -> str:
        if "checked" not in tokens[at].meta:
            return "<li>"
        state = 'aria-label="Done" checked' if tokens[at].meta["checked"] else 'aria-label="To do"'
        return f'<li class="task"><input type="checkbox" disabled {state}>'

    def table_open(self, tokens: Sequence[Token], at: int, _: OptionsDict, env: EnvType) -> str:
        return '<div class="sheet" tabindex="0" role="group" aria-label="Table"><table>'

    def table_close(self, tokens: Sequence[Token], at: int, _: OptionsDict, env: EnvType) -> str:
        env["work"].in_cell = False
        return "</table></div>\n"

    def td_open(self, tokens: Sequence[Token], at: int, _: OptionsDict, env: EnvType) -> str:
        env["work"].in_cell = True
        # The page's CSP would ignore a style attribute.
        side = str(tokens[at].attrs.get("style", "")).removeprefix("text-align:")
        return f'<{tokens[at].tag} class="align-{side}">' if side else f"<{tokens[at].tag}>"

    th_open = td_open

    def written_break(self, tokens: Sequence[Token], at: int, _: OptionsDict, env: EnvType) -> str:
        return "<br>" if env["work"].in_cell else escape(tokens[at].content)

    def image(self, tokens: Sequence[Token], at: int, _: OptionsDict, env: EnvType) -> str:
        label = ": ".join(filter(None, ["Image not loaded", tokens[at].content]))
        return f'<span class="unloaded" data-placeholder>{escape(label)}</span>'

    def link_open(self, tokens: Sequence[Token], at: int, _: OptionsDict, env: EnvType) -> str:
        link, work = tokens[at], env["work"]
        address = escape(str(link.attrs["href"]))
        title = escape(str(link.attrs.get("title", "")))
        work.spend((len(address) + len(title)) // 8)
        if _LINKABLE.match(address):
            work.link_ends.append("</a>")
            titled = f' title="{title}"' if title else ""
            return f'<a href="{address}"{titled} target="_blank" rel="noopener noreferrer">'
        if link.markup == "autolink":
            work.link_ends.append("&gt;")
            return "&lt;"
        work.link_ends.append(f' <span class="muted">({address})</span>' if address else "")
        return ""

    def link_close(self, tokens: Sequence[Token], at: int, _: OptionsDict, env: EnvType) -> str:
        return str(env["work"].link_ends.pop())


def _check_emphasis(tokens: Sequence[Token]) -> None:
    depth = 0
    for token in tokens:
        depth += token.nesting
        if depth > MAX_DEPTH:
            raise too_deep(MAX_DEPTH)


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        """Every address is parsed, so that every image gets its placeholder. See `link_open`."""
        return True


# markdown-it drops what lies below its own limit of nesting, so ours comes first.
_options = {"html": False, "breaks": True, "tasklists": True, "maxNesting": MAX_DEPTH + 4}
_parser = _Parser("commonmark", _options, renderer_cls=_Renderer).enable(["table", "strikethrough"])
_parser.use(addresses_plugin)
_parser.block.ruler.before(
    "table", "meter", _meter_block, {"alt": ["paragraph", "reference", "blockquote", "list"]}
)
_parser.inline.ruler.before("text", "meter", _meter_inline)
_parser.inline.ruler.before("autolink", "written_break", _read_break)
