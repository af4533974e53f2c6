"""What the posted fields put into a data model: at each pointer, what the screen shows for it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from a2ui import fields
from a2ui.fields import Unacceptable
from a2ui.limits import Json, as_text
from a2ui.nodes import Choice, Field, Input
from a2ui.surface.values import Resolver

DISAGREE = "Another field for the same value shows something else. Make them agree."


@dataclass(frozen=True, slots=True)
class Entered:
    """Values and secrets go by pointer, and errors by the id of their field."""

    values: dict[str, Json] = field(default_factory=dict)
    secrets: set[str] = field(default_factory=set)
    errors: dict[str, str] = field(default_factory=dict)

    def without_secrets(self) -> Iterator[tuple[str, Json]]:
        return (each for each in self.values.items() if each[0] not in self.secrets)


def entered_in(bound: Iterable[Field], data: Json, posted: Mapping[str, Sequence[str]]) -> Entered:
    """A value that its fields still show is left exactly as it is."""
    sharing = defaultdict[str, list[Field]](list)
    for each in bound:
        if each.id in posted:
            sharing[each.target].append(each)

    model, entered = Resolver(data, functions=False), Entered()
    for pointer, twins in sharing.items():
        # Any other field shows only the mask of a secret.
        if obscured := [f for f in twins if isinstance(f, Input) and f.type == "password"]:
            entered.secrets.add(pointer)
        shown = obscured or twins
        if model.get(pointer) is not None and all(_is_untouched(f, posted[f.id]) for f in shown):
            continue
        try:
            entered.values[pointer] = _agreed(shown, fields.read(shown, posted))
        except Unacceptable as unacceptable:
            entered.errors.update(unacceptable.errors)
    return entered


def _is_untouched(shown: Field, posted: Sequence[str]) -> bool:
    texts = [each.replace("\r\n", "\n") for each in posted]
    return isinstance(shown, Input) and shown.is_faithful and texts == [shown.value]


def _agreed(twins: Sequence[Field], values: dict[str, Json]) -> Json:
    """The one value of the fields that are bound to a pointer. Raises `Unacceptable`."""
    filled = [each for each in twins if not fields.is_blank(values[each.id])]
    if len(filled) < 2:
        return values[(filled or twins)[-1].id]
    if all(isinstance(each, Choice) for each in filled):
        return list(dict.fromkeys(value for each in filled for value in values[each.id]))
    by_type = {each.type: values[each.id] for each in filled if isinstance(each, Input)}
    if by_type.keys() == {"date", "time"}:
        return f"{by_type['date']}T{by_type['time']}"
    if len({_meaning(values[each.id]) for each in filled}) > 1:
        raise Unacceptable({each.id: DISAGREE for each in filled})
    return values[filled[-1].id]


def _meaning(value: Json) -> object:
    """The same for 5, "5.0" and a choice of "5" alone."""
    if isinstance(value, list) and len(value) == 1:
        (value,) = value
    number = fields.number_of(value)
    return as_text(value) if number is None else number
