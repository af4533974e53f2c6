"""Tables as on GitHub, except that code and formulas may hold a pipe, and no cell is dropped."""

import re
from collections.abc import Iterator, Sequence
from functools import cache

from django.template.loader import render_to_string
from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token

from console.rendering import formulas
from console.rendering.markdown.work import line_of

# A line that starts with "- " is an item of a list.
_RULE = re.compile(r"(?!-\s|-$)\|?+\s*+:?-++:?\s*+(?:\|\s*+:?-++:?\s*+)*+\|?\s*+$")
_SIDES = {(True, True): "center", (True, False): "left", (False, True): "right"}
_MARK = re.compile(r"\\(?!\\\|).|`++|[$|]")
_MAY_LINK = re.compile(r"\[|<\w+[:@]")
_TICKS = re.compile(r"`++")


def tables_plugin(parser: MarkdownIt) -> None:
    parser.block.ruler.at("table", _read_table, {"alt": ["paragraph", "reference"]})
    parser.add_render_rule(
        "table_open",
        lambda html, tokens, at, *_: (
            f'<div data-table><div class="sheet" tabindex="0" role="group" aria-label="Table"'
            f"{html.renderAttrs(tokens[at])}><table>"
        ),
    )
    parser.add_render_rule("table_close", lambda *_: f"</table></div>{_tools()}</div>\n")
    parser.add_render_rule("th_open", _open_header)
    parser.add_render_rule("th_close", _close_header)


def _open_header(html: RendererHTML, tokens: Sequence[Token], at: int, *_: object) -> str:
    button = '<button type="button" class="sort" title="Sort">' * _sorts(tokens[at + 1])
    return f"<th{html.renderAttrs(tokens[at])}>{button}"


def _close_header(html: RendererHTML, tokens: Sequence[Token], at: int, *_: object) -> str:
    return "</button></th>\n" if _sorts(tokens[at - 1]) else "</th>\n"


def _sorts(header: Token) -> bool:
    """A link cannot be inside a button."""
    return not _MAY_LINK.search(header.content)


@cache
def _tools() -> str:
    return render_to_string("console/rendering/table_tools.html")


def _read_table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    below = start + 1
    if below >= end or state.sCount[below] < state.blkIndent:
        return False
    if not _RULE.match(state.src, state.bMarks[below] + state.tShift[below], state.eMarks[below]):
        return False
    header, rule = line_of(state, start), line_of(state, below)
    if "|" not in header or state.is_code_block(start) or state.is_code_block(below):
        return False
    marks = [mark.strip() for mark in rule.strip().strip("|").split("|")]
    rows = [_cells(header, len(marks))]
    if len(rows[0]) != len(marks) and not header[0] == rule[0] == "|":
        return False
    if silent:
        return True

    outer, state.parentType = state.parentType, "table"
    line = below + 1
    while line < end and _is_row(state, line, end):
        rows.append(_cells(line_of(state, line), len(marks)))
        line += 1
    state.parentType, state.line = outer, line
    _push_table(state, rows, [_SIDES.get((mark[0] == ":", mark[-1] == ":")) for mark in marks])
    return True


def _is_row(state: StateBlock, line: int, end: int) -> bool:
    if state.isEmpty(line) or state.sCount[line] < state.blkIndent or state.is_code_block(line):
        return False
    interrupters = state.md.block.ruler.getRules("blockquote")
    return not any(rule(state, line, end, True) for rule in interrupters)


def _cells(row: str, width: int) -> list[str]:
    cells = _split(row, trusting=True)
    # Stray marks in two cells, such as | $$ | or | ` |, pass for a span until cells are counted.
    if len(cells) < width and len(wary := _split(row, trusting=False)) == width:
        return wary
    return cells


def _split(row: str, *, trusting: bool) -> list[str]:
    cells: list[list[str]] = [[]]
    for piece in _pieces(row.strip(), trusting):
        if piece is None:
            cells.append([])
        else:
            cells[-1].append(piece)
    texts = ["".join(cell) for cell in cells]
    # The outer pipes are optional.
    return [text.strip() for text in texts[not texts[0] : len(texts) - (not texts[-1])]]


def _pieces(row: str, trusting: bool) -> Iterator[str | None]:
    r"""None stands for a pipe between cells. `\|` is a pipe too, except in TeX."""
    last_run = {len(run[0]): run.start() for run in _TICKS.finditer(row)}
    end = 0
    while found := _MARK.search(row, end):
        yield row[end : found.start()]
        mark, start, end = found[0], found.start(), found.end()
        if mark == "|":
            yield None
            continue
        if mark[0] == "`":
            if last_run.get(len(mark), 0) > start and (trusting or row[end] not in " |"):
                end = next(run.end() for run in _TICKS.finditer(row, end) if run[0] == mark)
        elif trusting and (formula := formulas.at(row, start, len(row))) and formula.is_closed:
            yield formula.source
            end = start + len(formula.source)
            continue
        yield row[start:end].replace("\\|", "|")
    yield row[end:]


def _push_table(state: StateBlock, rows: list[list[str]], sides: list[str | None]) -> None:
    width = max(len(sides), *map(len, rows))
    work = state.env["work"]
    # Paid for in advance, since one long row pads all the others.
    work.spend(tokens := 3 * width * len(rows))
    work.tokens += tokens
    sides = sides + [None] * (width - len(sides))

    state.push("table_open", "table", 1)
    for section, tag, part in ("thead", "th", rows[:1]), ("tbody", "td", rows[1:]):
        state.push(f"{section}_open", section, 1)
        for row in part:
            state.push("tr_open", "tr", 1)
            for cell, side in zip(row + [""] * (width - len(row)), sides, strict=True):
                opening = state.push(f"{tag}_open", tag, 1)
                if side:
                    opening.attrs["class"] = f"align-{side}"
                state.push("inline", "", 0).content = cell
                state.push(f"{tag}_close", tag, -1)
            state.push("tr_close", "tr", -1)
        state.push(f"{section}_close", section, -1)
    state.push("table_close", "table", -1)
