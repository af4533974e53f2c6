"""Showing a value in a field, and reading what a person posted for it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import date, datetime, time
from decimal import Decimal

from a2ui import limits
from a2ui.limits import Json, as_text, short_digest
from a2ui.nodes import Choice, Field, Input, Option, Select, Toggle

_PLAIN_TOKEN = re.compile(r"[\w.:/@+-]{1,100}", re.ASCII)
_NUMBER = re.compile(r"[-+]?(\d{1,30}\.?\d{0,30}|\.\d{1,30})([eE][-+]?\d{1,2})?", re.ASCII)
# What a browser's number input can be given. It shows anything else as blank.
_HTML_NUMBER = re.compile(r"-?(\d+|\d*\.\d+)([eE][-+]?\d+)?", re.ASCII)
_ADDRESS = re.compile(r"[^\s@,;<>]{1,64}@[\w-]{1,63}(\.[\w-]{1,63}){1,10}")
_MOMENTS: dict[str, type[date | time]] = {"date": date, "time": time, "datetime-local": datetime}


class Unacceptable(Exception):
    """What is wrong with the input, by the id of the field or button that it belongs beside."""

    def __init__(self, errors: dict[str, str]) -> None:
        super().__init__(errors)
        self.errors = errors


def option(value: Json, label: str, *, chosen: bool) -> Option:
    """A browser would alter some values on their way back, so those go by a digest."""
    text = as_text(value)
    token = text if _PLAIN_TOKEN.fullmatch(text) else f"#{short_digest(value)}"
    return Option(token, label or text, value, chosen)


def options(given: Iterable[tuple[Json, str]], chosen: Sequence[Json]) -> tuple[Option, ...]:
    """From values and their labels. Values that read alike, as 1 and "1" do, are kept apart."""
    made: list[Option] = []
    for value, label in given:
        new = option(value, label, chosen=any(_same(value, each) for each in chosen))
        is_taken = any(each.token == new.token and not _same(each.value, value) for each in made)
        made.append(replace(new, token=f"#{short_digest(value)}") if is_taken else new)
    return tuple(made)


def _same(one: Json, other: Json) -> bool:
    return bool(one == other) and isinstance(one, bool) == isinstance(other, bool)


def type_showing(input_type: str, text: str) -> str:
    """That type of input, or else a plainer one, which does not drop any of the text."""
    is_number = _HTML_NUMBER.fullmatch(text) and _NUMBER.fullmatch(text)
    if input_type == "number" and text and not is_number:
        input_type = "text"
    return "textarea" if input_type == "text" and {"\r", "\n"} & set(text) else input_type


def number_of(value: Json) -> Decimal | None:
    text = as_text(value).strip()
    return Decimal(text) if _NUMBER.fullmatch(text) else None


def moment_in(input_type: str, value: str) -> tuple[str, str]:
    """An ISO 8601 value as an input of that type holds it, and its offset if it has one."""
    if not (moment := _moment(input_type, value)):
        return "", ""
    written = moment.isoformat(timespec="seconds")
    shown = {"date": written[:10], "time": written[11:16]}.get(input_type, written[:16])
    return shown, "" if input_type == "date" else written[19:].replace("+00:00", "Z")


def hides_part_of(input_type: str, value: str) -> bool:
    """Whether an ISO 8601 value has seconds, a date or a time that such an input leaves out."""
    shown, zone = moment_in(input_type, value)
    return _moment(input_type, shown + zone) != _moment(input_type, value)


def _moment(input_type: str, value: str) -> datetime | None:
    is_time = input_type == "time" and ":" in value[:3]
    try:
        return datetime.fromisoformat(f"2000-01-01T{value}" if is_time else value)
    except ValueError:
        return None


def read(
    fields: Iterable[Field], posted: Mapping[str, Sequence[str]], *, requiring: bool = True
) -> dict[str, Json]:
    """The value of each posted field, by its id. Raises `Unacceptable`."""
    values, errors = {}, {}
    for field in fields:
        try:
            if field.id in posted:
                values[field.id] = _value(field, posted[field.id])
            if requiring and field.required and is_blank(values.get(field.id)):
                raise ValueError("This field is required.")
        except ValueError as error:
            errors[field.id] = str(error)
    if errors:
        raise Unacceptable(errors)
    return values


def is_blank(value: Json) -> bool:
    return value is False or value in (None, []) or (isinstance(value, str) and not value.strip())


def _value(field: Field, posted: Sequence[str]) -> Json:
    # A group of boxes posts an empty value first, to tell "none ticked" from "not there".
    given = [each for each in posted if each]
    match field:
        case Toggle():
            return bool(given)
        case Choice():
            chosen = {each.token: each.value for each in field.options if each.token in given}
            if len(chosen) < len(set(given)) or (len(chosen) > 1 and not field.multiple):
                raise ValueError("Choose from the options that are offered.")
            values = list(chosen.values())
            return next(iter(values), None) if isinstance(field, Select) else values
        case Input():
            return _typed(field, given[-1].replace("\r\n", "\n") if given else "")
    raise TypeError(field)


def _typed(field: Input, text: str) -> Json:
    if len(text) > limits.TEXT_LENGTH:
        raise ValueError(f"Enter at most {limits.TEXT_LENGTH:,} characters.")
    if field.type in ("number", "range"):
        number = _number(field, text) if text.strip() else None
        return text if field.as_typed else number
    if field.type == "email" and text and not _ADDRESS.fullmatch(text):
        raise ValueError("Enter an email address, such as name@example.com.")
    if text and (kind := _MOMENTS.get(field.type)):
        try:
            moment = kind.fromisoformat(text)
        except ValueError:
            raise ValueError("Enter a valid date or time.") from None
        shown, _ = moment_in(field.type, moment.isoformat())
        _check_range(field, below=shown < field.min, above=shown > field.max)
        return shown if kind is date else f"{shown}:00{field.zone}"
    return text


def _number(field: Input, text: str) -> int | Decimal:
    number, least, most = map(number_of, (text, field.min, field.max))
    if number is None:
        raise ValueError("Enter a number.")
    _check_range(
        field, below=least is not None and number < least, above=most is not None and number > most
    )
    return int(number) if number == number.to_integral_value() else number


def _check_range(field: Input, *, below: bool, above: bool) -> None:
    if field.min and below:
        raise ValueError(f"The lowest allowed is {field.min}.")
    if field.max and above:
        raise ValueError(f"The highest allowed is {field.max}.")
