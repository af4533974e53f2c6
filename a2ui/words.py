"""What a drawing says, without its layout: for search, and for a line that sums it up."""

from collections.abc import Iterable, Iterator
from itertools import chain

from a2ui import nodes


def words_of(drawing: nodes.Drawing) -> Iterator[str]:
    """In reading order. What a field holds is left out, since it may be a secret."""
    return filter(None, chain.from_iterable(map(_own, drawing.nodes())))


def _own(node: nodes.Node) -> Iterable[str]:
    match node:
        case nodes.Text(text=said) | nodes.Badge(text=said) | nodes.Form(title=said):
            return [said]
        case nodes.Card():
            return [node.title, node.subtitle]
        case nodes.Tabs():
            return node.titles
        case nodes.Table():
            return chain(node.columns, *node.rows)
        case nodes.Checklist():
            return [step.text for step in node.steps]
        case nodes.Choice():
            return [node.label, *(option.label for option in node.options)]
        case nodes.Field() | nodes.Button() | nodes.Modal() | nodes.Progress():
            return [node.label]
    return []
