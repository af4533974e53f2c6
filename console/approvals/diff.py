"""An action as a person reads it: whole, unformatted, and with no character out of sight."""

import difflib
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from console.approvals import fields
from taskbay.protocol import schemas
from taskbay.protocol.approvals import (
    Call,
    ConfirmTools,
    Proposal,
    Question,
    SendData,
    SendMessage,
    SendReply,
)
from taskbay.protocol.exactjson import Json, JsonObject
from taskbay.protocol.forms import Property
from taskbay.protocol.text import revealed

# Matching lines takes quadratic time. Longer values are shown whole, before and after.
MOST_MATCHED_LINES = 300

_LIKE_JSON = re.compile(r'(true|false|null|[-+.\deE]{,400}\d|\[\]|\{\}|".*"|)\Z')


@dataclass(frozen=True, slots=True)
class Row:
    label: str
    value: str
    name: str = ""  # The key under which it is sent, where the label says something else.
    remark: str = ""
    is_code: bool = False
    omitted: bool = False
    field: str = ""  # Its field in the editor, which is the same in every revision.
    is_heading: bool = False
    under: str = ""  # The heading's label.


@dataclass(frozen=True, slots=True)
class Difference:
    """Each line has the sign "-", "+" or " "."""

    label: str
    lines: list[tuple[str, str]]


def hides_characters(rows: list[Row]) -> bool:
    texts = (f"{row.label}{row.name}{row.value}{row.remark}" for row in rows)
    return any(revealed(text) != text for text in texts)


def as_json(value: Json) -> str:
    return schemas.spell(value)


def rows_of(action: Proposal) -> list[Row]:
    match action:
        case SendMessage(text, data):
            value = "" if data is None else as_json(data)
            rows = [Row("Message", text), Row("Data", value, is_code=True, omitted=data is None)]
        case SendData():
            rows = [_field(each, action.values.get(each.name)) for each in action.pinned.properties]
        case SendReply(parts):
            rows = [_part(part) for part in parts]
        case ConfirmTools(calls, questions):
            of_calls = (row for index, call in enumerate(calls) for row in _call(index, call))
            return [*of_calls, *(row for question in questions for row in _question(question))]
    return [replace(row, field=f"field-{index}") for index, row in enumerate(rows)]


def differences(before: Proposal, after: Proposal) -> list[Difference]:
    """An edit through the API may add an argument, or take one away."""
    old, new = ({row.field: row for row in rows_of(action)} for action in (before, after))
    found = []
    for name, row in (new | old | new).items():
        absent = Row("", "", omitted=True)
        if (was := old.get(name, absent)) != (now := new.get(name, absent)):
            label = f"{row.under}: {row.label}" if row.under else row.label
            found.append(Difference(label, _compare(was, now)))
    return found


def _call(index: int, call: Call) -> Iterator[Row]:
    remark = "" if call.confirmed else "Unticked: will not run"
    yield Row(call.name, "", remark=remark, field=f"field-{index}", is_heading=True)
    for each in fields.of_call(call):
        value = schemas.value_at(call.args, each.path[1:])
        yield _value(" / ".join(each.path[1:]) or "Arguments", value, each.key, call.name)


def _question(question: Question) -> Iterator[Row]:
    heading, key = question.text or "The agent also asks", f"question-{question.id}"
    yield Row(heading, "", field=key, is_heading=True)
    if question.data is not None:
        yield _value("About", question.data, f"{key}-data", heading)
    if question.answer is None:
        yield Row("Answer", "", omitted=True, field=f"{key}-answer", under=heading)
    else:
        yield _value("Answer", question.answer, f"{key}-answer", heading)


def _value(label: str, value: Json, field: str, under: str) -> Row:
    """A text stands as it is written, unless it could then be taken for a value of another type."""
    is_plain = isinstance(value, str) and not _LIKE_JSON.match(value) and value == value.strip(" ")
    written = value if is_plain else as_json(value)
    return Row(label, written, is_code=not is_plain or "\n" in value, field=field, under=under)


def _part(part: JsonObject) -> Row:
    if "text" in part:
        return Row("Text", part["text"])
    if "data" in part:
        return Row("Data", as_json(part["data"]), is_code=True)
    return Row("File", part.get("filename", ""), remark=part.get("url", ""))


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
    lines = [] if row.is_heading else row.value.split("\n")
    return [] if row.omitted else [*lines, *filter(None, [row.remark])]
