"""An action as a person reads it: whole, unformatted, and with no character out of sight."""

import difflib
import re
from dataclasses import dataclass

import simplejson

from taskbay.protocol.approvals import ConfirmTools, Proposal, SendData, SendMessage
from taskbay.protocol.exactjson import Json
from taskbay.protocol.forms import Property

# Matching lines takes quadratic time. Longer values are shown whole, before and after.
MOST_MATCHED_LINES = 300

# Controls other than tab and line feed, unusual spaces, surrogates, and all that Unicode lets a
# renderer leave out, such as direction marks, joiners, fillers, variation selectors and tags.
_UNSEEN = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\xa0\xad\u034f\u061c\u115f\u1160\u1680\u17b4\u17b5\u180b-\u180f"
    "\u2000-\u200f\u2028-\u202f\u205f-\u206f\u2800\u3164\ud800-\udfff\ufe00-\ufe0f\ufeff\uffa0"
    "\ufff0-\ufffc\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e0fff]"
)


@dataclass(frozen=True, slots=True)
class Row:
    label: str
    value: str
    name: str = ""  # The key under which it is sent, where the label says something else.
    remark: str = ""
    is_code: bool = False
    omitted: bool = False


@dataclass(frozen=True, slots=True)
class Difference:
    """Each line has the sign "-", "+" or " "."""

    label: str
    lines: list[tuple[str, str]]


def revealed(text: object) -> str:
    return _UNSEEN.sub(lambda match: f"⟦U+{ord(match[0]):04X}⟧", str(text))


def hides_characters(rows: list[Row]) -> bool:
    return any(_UNSEEN.search(f"{row.label}{row.name}{row.value}{row.remark}") for row in rows)


def as_json(value: Json) -> str:
    return simplejson.dumps(value, indent=2, ensure_ascii=False, sort_keys=True)


def rows_of(action: Proposal) -> list[Row]:
    """Revisions of one approval have the same rows, in the same order."""
    match action:
        case SendMessage(text, data):
            value = "" if data is None else as_json(data)
            return [Row("Message", text), Row("Data", value, is_code=True, omitted=data is None)]
        case SendData():
            return [_field(each, action.values.get(each.name)) for each in action.pinned.properties]
        case ConfirmTools(calls):
            return [
                Row(
                    call.name,
                    as_json(call.args),
                    remark="" if call.confirmed else "Unticked: will not run",
                    is_code=True,
                )
                for call in calls
            ]


def differences(before: Proposal, after: Proposal) -> list[Difference]:
    pairs = zip(rows_of(before), rows_of(after), strict=True)
    return [Difference(new.label, _compare(old, new)) for old, new in pairs if old != new]


def _field(spec: Property, value: Json) -> Row:
    name = "" if spec.title == spec.name else spec.name
    if value is None:
        return Row(spec.title, "", name, omitted=True)
    if not isinstance(value, str):
        return Row(spec.title, as_json(value), name)
    label = spec.options.get(value, value)
    return Row(spec.title, value, name, remark="" if label == value else label)


def _compare(old: Row, new: Row) -> list[tuple[str, str]]:
    before, after = _lines(old), _lines(new)
    if max(len(before), len(after)) > MOST_MATCHED_LINES:
        return [("-", "\n".join(before)), ("+", "\n".join(after))]
    lines: list[tuple[str, str]] = []
    for kind, start, end, new_start, new_end in difflib.SequenceMatcher(
        None, before, after
    ).get_opcodes():
        lines += [(" " if kind == "equal" else "-", line) for line in before[start:end]]
        lines += [("+", line) for line in after[new_start:new_end] if kind != "equal"]
    return lines


def _lines(row: Row) -> list[str]:
    return [] if row.omitted else [*row.value.split("\n"), *filter(None, [row.remark])]
