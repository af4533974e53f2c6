"""What a model thought before it answered, between `<think>` tags, as a closed fold."""

from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.token import Token

from console.rendering.markdown.boundaries import END_OF_PIECE, TAG, Boundary, Scanner, without_tag


def reasoning_plugin(parser: MarkdownIt) -> None:
    parser.core.ruler.at("block", _read_blocks)
    parser.add_render_rule(
        "reasoning_open", lambda *_: '<details class="reasoning"><summary>Reasoning</summary><div>'
    )
    parser.add_render_rule("reasoning_close", lambda *_: "</div></details>\n")


def without_reasoning(text: str) -> str:
    """What a reader sees while the folds are closed."""
    return "".join(said for is_reasoning, said in _stretches(text) if not is_reasoning)


def _read_blocks(state: StateCore) -> None:
    """Each stretch is parsed apart, since a tag may stand in the middle of any block."""
    for is_reasoning, text in _stretches(state.src):
        if not text.strip():
            continue
        if is_reasoning:
            state.tokens.append(Token("reasoning_open", "details", 0))
        state.md.block.parse(text, state.md, state.env, state.tokens)
        if is_reasoning:
            state.tokens.append(Token("reasoning_close", "details", 0))


def _stretches(text: str) -> Iterator[tuple[bool, str]]:
    scanner, start, read, is_reasoning = Scanner(), 0, 0, False
    for found in END_OF_PIECE.finditer(text) if TAG.search(text) else ():
        boundary, read = scanner.read(text[read : found.end()]), found.end()
        if boundary in (Boundary.REASONING_OPENS, Boundary.REASONING_CLOSES):
            yield is_reasoning, without_tag(text[start:read])
            start, is_reasoning = read, boundary is Boundary.REASONING_OPENS
    yield is_reasoning, text[start:]
