"""The usual conditions, as the fields that an admin fills in and as the CEL that is stored."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from taskbay.approvals.rules.conditions import MAX_LENGTH, is_exact
from taskbay.protocol import exactjson
from taskbay.protocol.approvals import Call
from taskbay.protocol.exactjson import Json, Malformed

TESTS = {
    "==": "is",
    "!=": "is not",
    "<=": "is at most",
    "<": "is less than",
    ">=": "is at least",
    ">": "is more than",
    "in": "is one of",
    "startsWith": "starts with",
    "endsWith": "ends with",
    "contains": "contains",
}
MOST_CLAUSES = 10

_OF_NUMBERS = ("<=", "<", ">=", ">")
_OF_TEXTS = ("startsWith", "endsWith", "contains")
_VARIABLES = ("tool", "title", "starter")
_NAME = re.compile(r"(?!(?:in|true|false|null)$)[A-Za-z_][A-Za-z0-9_]*")
_TEXT = r'"(?:[^"\\]|\\.)*+"'
_STEP = re.compile(rf"\.(\w++)(?!\()|\[({_TEXT})\]")
_CLAUSE = re.compile(
    rf"(?P<variable>\w+)(?P<path>(?:{_STEP.pattern})*+)"
    rf'(?: (?P<test>\S+) |\.(?P<method>\w+)\()(?P<value>(?:{_TEXT}|[^"&)])+?)\)?(?: && |$)'
)
# A text in the quotes of Python, or of a keyboard that curls them. It has no escapes.
_QUOTED = re.compile("'[^']*+'|\u2018[^\u2019]*+\u2019|“[^”]*+”")
_WORDS = ("true", "false", "null")
# One of several values. A comma in quotes is part of it.
_CHOICE = re.compile(rf"\s*+((?:{_TEXT}|{_QUOTED.pattern})(?=\s*(?:,|$))|[^,]+)")
_LONGEST_DRAFTED = 150


@dataclass(frozen=True, slots=True)
class Clause:
    """One row of the builder. `subject` is `title`, `starter`, or the path of an argument."""

    subject: str
    test: str
    value: str

    @classmethod
    def of(cls, subject: str, test: str, value: Json) -> Self:
        if test == "in" and isinstance(value, list):
            choices = (_literal(each) if "," in str(each) else _as_typed(each) for each in value)
            return cls(subject, test, ", ".join(choices))
        return cls(subject, test, _as_typed(value))

    def __str__(self) -> str:
        """As CEL. Raises `Malformed` if its value does not suit its test."""
        subject = self.subject if self.subject in _VARIABLES else _argument(self.subject)
        if self.test in _OF_TEXTS:
            return f"{subject}.{self.test}({_literal(_read(self.value, as_text=True))})"
        typed = _choices(self.value) if self.test == "in" else [self.value]
        values = [_read(each.strip(), as_text=self.subject in _VARIABLES) for each in typed]
        if not values:
            raise Malformed("Enter values with commas between them.")
        if self.test in _OF_NUMBERS and type(values[0]) not in (int, float):
            raise Malformed("Enter a number.")
        return f"{subject} {self.test} {_literal(values if self.test == 'in' else values[0])}"


def write(clauses: list[Clause]) -> str:
    return " && ".join(map(str, clauses))


def read(condition: str) -> list[Clause] | None:
    """The rows that would write this very condition, if any would."""
    with suppress(ValueError):
        clauses = [_clause(found) for found in _CLAUSE.finditer(condition)]
        fits = len(clauses) <= MOST_CLAUSES and all(each.test in TESTS for each in clauses)
        if fits and write(clauses) == condition:
            return clauses
    return None


def describing(call: Call, title: str = "") -> list[Clause]:
    """This tool, or else this title, with as many short arguments as fit. An admin widens it."""
    subject, name = ("tool", call.name) if call.name else ("title", title)
    if not is_exact(name):
        return []
    clauses = [Clause.of(subject, "==", name)]
    for name, value in call.args.items():
        if len(clauses) < MOST_CLAUSES and _fits_a_field(name) and _is_short(value):
            longer = [*clauses, Clause.of(f"args.{name}", "==", value)]
            clauses = longer if len(write(longer)) <= MAX_LENGTH else clauses
    return clauses


def _fits_a_field(name: str) -> bool:
    return _is_short(name) and name.isprintable() and name.strip() == name and "." not in name


def _is_short(value: Json) -> bool:
    return is_exact(value) and len(_literal(value)) <= _LONGEST_DRAFTED


def _clause(found: re.Match[str]) -> Clause:
    steps = [name or json.loads(quoted) for name, quoted in _STEP.findall(found["path"])]
    subject = ".".join([found["variable"], *steps])
    return Clause.of(subject, found["test"] or found["method"], exactjson.loads(found["value"]))


def _argument(path: str) -> str:
    steps = path.removeprefix("args.").split(".")
    return "args" + "".join(f".{s}" if _NAME.fullmatch(s) else f"[{_literal(s)}]" for s in steps)


def _choices(typed: str) -> list[str]:
    """They may stand in brackets, as in CEL."""
    is_list = typed.startswith("[") and typed.endswith("]")
    return _CHOICE.findall(typed[1:-1] if is_list else typed)


def _read(typed: str, *, as_text: bool = False) -> Json:
    """A number, true, false, null or a text in quotes is that. Anything else is the text itself."""
    if _QUOTED.fullmatch(typed):
        return typed[1:-1]
    try:
        value = exactjson.loads(typed.lower() if typed.lower() in _WORDS else typed)
    except Malformed:
        return typed
    if isinstance(value, dict | list) or (as_text and not isinstance(value, str)):
        return typed
    if not is_exact(value):
        raise Malformed("A condition cannot express this value exactly.")
    return value


def _as_typed(value: Json) -> str:
    with suppress(Malformed):
        is_plain = isinstance(value, str) and value.isprintable() and value.strip() == value
        if is_plain and value and _read(value) == value:
            return str(value)
    return _literal(value)


def _literal(value: Json) -> str:
    """CEL reads JSON's spelling, but no surrogate pair. What cannot be seen is escaped."""
    text = json.dumps(value, ensure_ascii=False, default=str)
    return "".join(c if c.isprintable() or ord(c) > 0xFFFF else f"\\u{ord(c):04x}" for c in text)
