"""The HTML of the constructs that need no rule of our own to be read."""

from collections.abc import Sequence
from functools import cache

from lucide.templatetags.lucide import lucide
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from markdown_it.utils import EnvType, OptionsDict

# Each kind's tone and icon.
_ALERTS = {
    "NOTE": ("info", "info"),
    "TIP": ("success", "lightbulb"),
    "IMPORTANT": ("info", "message-square-warning"),
    "WARNING": ("warning", "triangle-alert"),
    "CAUTION": ("danger", "octagon-alert"),
}


class Renderer(RendererHTML):
    """markdown-it calls the method that is named for a token's type."""

    def heading_open(self, tokens: Sequence[Token], at: int, _: OptionsDict, env: EnvType) -> str:
        # The page has the h1. Below it, levels follow the outline and skip none.
        written, above = tokens[at].tag, env.setdefault("headings", [])
        above[:] = [*(tag for tag in above if tag < written), written]
        tokens[at + 2].tag = tag = f"h{min(len(above) + 1, 6)}"
        return f'<{tag} class="as-{written}"{self.renderAttrs(tokens[at])}>'

    def alert_open(self, tokens: Sequence[Token], at: int, _: OptionsDict, env: EnvType) -> str:
        tone = _ALERTS[tokens[at].info][0]
        tokens[at].attrs |= {"class": f"callout tone-{tone}", "role": "note"}
        return f"<div{self.renderAttrs(tokens[at])}>"

    def alert_title_open(
        self, tokens: Sequence[Token], at: int, _: OptionsDict, env: EnvType
    ) -> str:
        return f'<p class="callout-title">{_icon(_ALERTS[tokens[at - 1].info][1])}'


@cache
def _icon(name: str) -> str:
    return lucide(name, size=16, aria_hidden="true", **{"class": "icon"})
