"""The items of lists: tasks, and numbers as they were written."""

from collections.abc import Sequence

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.token import Token


def lists_plugin(parser: MarkdownIt) -> None:
    parser.core.ruler.before("inline", "list_numbers", _keep_numbers)
    parser.add_render_rule("list_item_open", _open_item)


def _keep_numbers(state: StateCore) -> None:
    """CommonMark counts on from the first number, which would turn 1, 5, 9 into 1, 2, 3."""
    lists: list[list[Token]] = []
    for token in state.tokens:
        if token.type == "ordered_list_open":
            lists.append([])
        elif token.type == "list_item_open" and token.info:
            lists[-1].append(token)
        elif token.type == "ordered_list_close":
            items = lists.pop()
            # Numbering every item 1 is the usual way to ask for counting.
            if any(item.info != "1" for item in items):
                _number(items)


def _number(items: list[Token]) -> None:
    expected = int(items[0].info)
    for item in items:
        if item.info != str(expected):
            item.meta["number"] = item.info
        expected = int(item.info) + 1


def _open_item(_: object, tokens: Sequence[Token], at: int, *__: object) -> str:
    item = tokens[at]
    number = item.meta.get("number", "")
    value = f' value="{int(number)}"' if number else ""
    # Neither a browser's marker, which has no leading zeros, nor a checkbox shows such a number.
    is_spelt_out = item.info and ("checked" in item.meta or item.info != str(int(item.info)))
    spelt = f"{item.info}{item.markup} " if is_spelt_out else ""
    if "checked" in item.meta:
        state = 'aria-label="Done" checked' if item.meta["checked"] else 'aria-label="To do"'
        return f'<li class="task"{value}><input type="checkbox" disabled {state}>{_marker(spelt)}'
    return f'<li class="spelt"{value}>{_marker(spelt)}' if spelt else f"<li{value}>"


def _marker(number: str) -> str:
    return f'<span class="marker">{number}</span>' if number else ""
