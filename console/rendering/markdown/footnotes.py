"""Footnotes. Each stays where it was written, under the label that it was given."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from html import escape

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from markdown_it.utils import EnvType
from mdit_py_plugins.footnote import footnote_plugin

from console.rendering.terminal import without_codes

_MARK = re.compile(r"\[\^([^\s\[\]]++)\]")


@dataclass(slots=True)
class Notes:
    """One text's footnotes. Their ids are numbered by us, and hold nothing of a label."""

    scope: str
    numbers: dict[str, int] = field(default_factory=dict)
    cited: set[str] = field(default_factory=set)
    _given: set[str] = field(default_factory=set)

    def id_of(self, kind: str, label: str) -> str:
        return escape(f"{self.scope}-{kind}-{self.numbers[label.casefold()]}")

    def target(self, kind: str, label: str) -> str:
        """The attributes of the first element to ask. Focus on it opens the fold that it is in."""
        if not self.scope or (name := self.id_of(kind, label)) in self._given:
            return ""
        self._given.add(name)
        return f' id="{name}" tabindex="-1"'

    def link(self, kind: str, label: str) -> str:
        if not self.scope or label.casefold() not in self.cited:
            return escape(label)
        return f'<a href="#{self.id_of(kind, label)}">{escape(label)}</a>'


def footnotes_plugin(parser: MarkdownIt) -> None:
    # Moving them to the end would drop those that are repeated or never cited.
    parser.use(footnote_plugin, inline=False, move_to_end=False)
    parser.core.ruler.before("inline", "footnote_numbers", _number)
    # The plugin's own rule rescans the rest of the paragraph at each `[^`.
    parser.inline.ruler.at("footnote_ref", _read_mark)
    parser.add_render_rule("footnote_ref", _draw_mark)
    parser.add_render_rule("footnote_reference_open", _open_note)
    parser.add_render_rule("footnote_reference_close", lambda *_: "</div></div>\n")


def _number(state: StateCore) -> None:
    numbers = state.env["notes"].numbers
    for token in state.tokens:
        if token.type == "footnote_reference_open":
            token.content = without_codes(token.meta["label"])
            numbers.setdefault(token.content.casefold(), len(numbers) + 1)


def _read_mark(state: StateInline, silent: bool) -> bool:
    """Within a link's label, or without a note, it is text: `[^a-z]` is no footnote."""
    if silent or state.linkLevel or not (found := _MARK.match(state.src, state.pos, state.posMax)):
        return False
    notes = state.env["notes"]
    if found[1].casefold() not in notes.numbers:
        return False
    notes.cited.add(found[1].casefold())
    state.push("footnote_ref", "sup", 0).content = found[1]
    state.pos = found.end()
    return True


def _draw_mark(_: object, tokens: Sequence[Token], at: int, __: object, env: EnvType) -> str:
    notes, label = env["notes"], tokens[at].content
    return f'<sup class="note-mark"{notes.target("mark", label)}>{notes.link("note", label)}</sup>'


def _open_note(
    html: RendererHTML, tokens: Sequence[Token], at: int, _: object, env: EnvType
) -> str:
    notes, label = env["notes"], tokens[at].content
    attributes = notes.target("note", label) + html.renderAttrs(tokens[at])
    return (
        f'<div class="footnote" role="doc-footnote"{attributes}>'
        f'<span class="note-label">{notes.link("mark", label)}</span> <div>'
    )
