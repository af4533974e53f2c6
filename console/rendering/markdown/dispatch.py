"""Tries each inline rule only at the characters that it can start with.

markdown-it tries every rule at every punctuation mark, which is most of the cost of such text.
"""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

_STARTS = {
    "address": "_*~\\&$",
    "autolink": "<",
    "backticks": "`",
    "delimiters": "*_~",
    "entity": "&",
    "escape": "\\",
    "footnote_ref": "[",
    "formula": "\\$",
    "image": "!",
    "link": "[]",
    "newline": "\n",
    "written_break": "<",
}
# No raw HTML is read, and "delimiters" calls the rules for emphasis and strikethrough.
_UNUSED = {"emphasis", "html_inline", "strikethrough"}


def dispatch_plugin(parser: MarkdownIt) -> None:
    """Comes last. A rule that is missing from `_STARTS` fails here, on import."""
    ruler = parser.inline.ruler
    rules = dict(zip(ruler.get_active_rules(), ruler.getRules(""), strict=True))
    names = [name for name in rules if name not in {"meter", "text", *_UNUSED}]
    marks = "".join(_STARTS[name] for name in names)
    by_mark = {mark: [rules[name] for name in names if mark in _STARTS[name]] for mark in marks}
    otherwise = [rules["text"]]

    def dispatch(state: StateInline, silent: bool) -> bool:
        for rule in by_mark.get(state.src[state.pos], otherwise):  # noqa: SIM110 (it is quicker)
            if rule(state, silent):
                return True
        return False

    parser.inline.terminator_re = re.compile(f"[{re.escape(marks)}]")
    ruler.push("dispatch", dispatch)
    ruler.enableOnly(["meter", "dispatch"])
    parser.core.ruler.at("inline", _read_inlines)


def _read_inlines(state: StateCore) -> None:
    """Most cells and items have no such character, and need no parser."""
    inline = state.md.inline
    for token in state.tokens:
        if token.type != "inline":
            continue
        if inline.terminator_re.search(token.content):
            token.children = inline.parse(token.content, state.md, state.env, [])
        else:
            token.children = [Token("text", "", 0, content=token.content)]
