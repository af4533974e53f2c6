"""Gives each block the direction of most of its words, code and formulas aside."""

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.token import Token

from console.rendering.direction import Direction, has_rtl, prevailing, votes_of

# Markers and columns follow the list or table as a whole, so these have no direction of their own.
_FOLLOWERS = {"li", "thead", "tbody", "tr", "th", "td"}


def directions_plugin(parser: MarkdownIt) -> None:
    parser.core.ruler.push("directions", _set_directions)


def _set_directions(state: StateCore) -> None:
    if not has_rtl(state.src):
        return
    found = _directions(state.tokens)
    around: list[Direction] = ["ltr"]
    for at, token in enumerate(state.tokens):
        direction = found.get(at) or around[-1]
        if token.nesting > 0:
            if token.hidden or token.tag in _FOLLOWERS:
                direction = around[-1]
            elif direction != around[-1]:
                token.attrs["dir"] = direction
            around.append(direction)
        elif token.nesting < 0:
            around.pop()
        elif token.children and direction != around[-1]:
            opening = Token("bdi_open", "bdi", 1, attrs={"dir": direction})
            token.children = [opening, *token.children, Token("bdi_close", "bdi", -1)]


def _directions(tokens: list[Token]) -> dict[int, Direction | None]:
    """Of each opening token and each run of inline text, by its index."""
    found = {}
    blocks: list[tuple[int, list[bool]]] = [(-1, [])]
    for at, token in enumerate(tokens):
        if token.nesting > 0:
            blocks.append((at, []))
            continue
        if token.nesting < 0:
            start, votes = blocks.pop()
        elif token.children and tokens[at - 1].type != "alert_title_open":
            words = " ".join(each.content for each in token.children if each.type == "text")
            start, votes = at, votes_of(words)
        else:
            continue
        found[start] = prevailing(votes)
        blocks[-1][1].extend(votes)
    return found
