"""A rule's condition: CEL that is true, false, or cannot be evaluated.

CEL itself holds `"40" == 40` to be false, which would let a call slip past a rule by its spelling.
Here, comparing values of different types is an error, as it is in CEL for `<`.
"""

import functools
import itertools
import logging
import re
import time
from collections.abc import Iterator
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

from taskbay.errors import Invalid
from taskbay.protocol.exactjson import Json, JsonObject
from taskbay.protocol.text import one_line, printable

if TYPE_CHECKING:
    from cel_expr_python import cel

logger = logging.getLogger(__name__)

MAX_LENGTH = 2000
MOST_LOOPS = 2
LONGEST_TEXT, LONGEST_LIST, MOST_VALUES = 20_000, 1000, 10_000

_QUOTES = "\"{3}|'{3}|[\"']"
# A comment, a raw text or another text. What is in those only looks like code.
_PROSE = re.compile(rf"//[^\n]*|[rR]({_QUOTES}).*?\1|({_QUOTES})(?:\\.|[^\\])*?\2", re.DOTALL)
_LOOP = re.compile(r"\b(?:all|exists|exists_one|filter|map)\s*\(")
_INT64 = 2**63
# Each use of `args`, with the argument's name if it plainly picks one.
_USE = re.compile(r"\bargs\b(?:\.(\w++)(?!\s*(?:\(|//)))?")
# The library takes this for an error, once a condition reads it.
_UNREADABLE = object()
# The library's operators cannot be replaced, so a parsed condition is pointed at functions of
# ours. Each has a name of the same length, which keeps the serialized message whole.
_STRICT = {"_==_": "same", "_!=_": "diff", "@in": "one"}
_BOUNDED = {"matches": "pattern"}
_TYPE = re.compile(r"(?<![\w.])type\s*\(")
_TOO_SLOW = "it took too long"
_REASONS = {
    "Key not found": "an argument is missing",
    "No value with name": "a value is not known",
    "No matching overloads": "a value is of another type",
    "Non-CEL value": "a value is too large, or cannot be read exactly",
    "Iteration budget": _TOO_SLOW,
    _TOO_SLOW: _TOO_SLOW,
}

_deadline: ContextVar[float] = ContextVar("deadline")


class Unevaluable(Exception):
    """Its message says why, and holds nothing that an agent wrote."""


class Facts:
    """What conditions are asked about. A variable that is left out is not known."""

    def __init__(self, variables: JsonObject, deadline: float) -> None:
        """`deadline` is in the thread's processor time, so a busy machine changes no verdict."""
        self.variables, self.deadline = variables, deadline

    def satisfy(self, condition: str) -> bool:
        """Raises `Unevaluable`, and nothing else."""
        _deadline.set(self.deadline)
        try:
            _check_time()
            result = _compiled(condition).eval(data=self._read_by(condition))
            kind, value = result.type().name(), result.value()
        except Exception as error:
            kind, value = "ERROR", error
            if not _reason_for(error):
                logger.exception("Evaluating a rule's condition failed.")
        if kind == "BOOL":
            return bool(value)
        if kind != "ERROR":
            raise Unevaluable("its result is neither true nor false")
        raise Unevaluable(_reason_for(value) or "it gave an error")

    def _read_by(self, condition: str) -> JsonObject:
        """Without the arguments that it does not name, so that a huge one does no harm."""
        variables, names = dict(self.variables), set(_USE.findall(condition))
        if "args" in variables and "" not in names:
            args = variables["args"]
            variables["args"] = {name: args[name] for name in names if name in args}
        counted = itertools.count()
        return {
            name: value if _is_readable(value, counted) else _UNREADABLE
            for name, value in variables.items()
        }


def check(condition: str) -> None:
    """Raises `Invalid`, saying what is wrong with it."""
    if not condition.strip():
        raise Invalid("The condition is empty. To match every call, write true.")
    if len(condition) > MAX_LENGTH:
        raise Invalid(f"A condition may have at most {MAX_LENGTH:,} characters.")
    if printable(condition) != condition:
        raise Invalid("The condition has a character that cannot be stored.")
    if len(_LOOP.findall(_PROSE.sub(" ", condition))) > MOST_LOOPS:
        raise Invalid(f"A condition may have at most {MOST_LOOPS} loops, such as all and exists.")
    try:
        result = _environment(strict=False).compile(condition).return_type().name()
    except RuntimeError as error:
        found = re.search(r"<input>:(\d+):(\d+): (.*)", str(error))
        said = f"line {found[1]}, column {found[2]}: {found[3]}" if found else str(error)
        said = said.removesuffix(" (in container '')")
        raise Invalid(f"The condition is not valid CEL: {one_line(said, 300)}") from None
    if result not in ("BOOL", "DYN"):
        raise Invalid("The condition must be true or false, as a comparison is.")


def is_exact(value: Json) -> bool:
    """Whether CEL would see this text or number as it is. The library ends a text at a NUL."""
    if isinstance(value, str):
        return len(value) <= LONGEST_TEXT and printable(value) == value
    # What no float can hold has been read as a `Decimal`.
    return value is None or (isinstance(value, int | float) and -_INT64 <= value < _INT64)


def _is_readable(value: Json, counted: Iterator[int]) -> bool:
    if next(counted) >= MOST_VALUES:
        return False
    if not isinstance(value, dict | list):
        return is_exact(value)
    within = itertools.chain(value, value.values()) if isinstance(value, dict) else value
    return len(value) <= LONGEST_LIST and all(_is_readable(each, counted) for each in within)


def _reason_for(error: object) -> str:
    return next((reason for sign, reason in _REASONS.items() if sign in str(error)), "")


@functools.lru_cache(1000)
def _compiled(condition: str) -> "cel.Expression":
    parsed = _environment(strict=False).compile(condition, disable_check=True).serialize()
    # The library cannot pass a type to a function, so who compares types keeps its equality.
    compares_types = _TYPE.search(_PROSE.sub(" ", condition))
    for theirs, ours in (_BOUNDED if compares_types else _BOUNDED | _STRICT).items():
        field = bytes([0x12, len(theirs)])  # `Call.function`, in CEL's syntax.proto.
        parsed = parsed.replace(field + theirs.encode(), field + ours.encode())
    return _environment(strict=True).deserialize(parsed)


@functools.cache
def _environment(*, strict: bool) -> "cel.Env":
    from cel_expr_python import cel  # It is large, and many servers have no rules.

    of = cel.Type
    variables = dict.fromkeys(("tool", "title", "starter"), of.STRING)
    variables["args"] = of.Map(of.STRING, of.DYN)
    if not strict:
        return cel.NewEnv(variables=variables)

    def function(name: str, does: Any, takes: Any, styles: Any = (False,)) -> cel.FunctionDecl:
        overloads = [
            cel.Overload(f"{name}{index}", of.BOOL, pair, is_member, does)
            for index, (pair, is_member) in enumerate(itertools.product(takes, styles))
        ]
        return cel.FunctionDecl(name, overloads)

    numbers = [of.INT, of.UINT, of.DOUBLE]
    others = [of.BOOL, of.STRING, of.BYTES, of.LIST, of.MAP, of.TIMESTAMP, of.DURATION]
    every = [*numbers, *others, of.NULL]
    alike = [*itertools.product(numbers, numbers), *zip(others, others, strict=True)]
    alike += [(each, of.NULL) for each in every]
    return cel.NewEnv(
        variables=variables,
        functions=[
            function("same", _same, alike),
            function("diff", lambda left, right: not _same(left, right), alike),
            function("one", _is_one_of, itertools.product(every, [of.LIST, of.MAP])),
            function("pattern", _matches, [(of.STRING, of.STRING)], styles=(False, True)),
        ],
    )


def _same(left: Any, right: Any) -> bool:
    _check_time()
    if right is None:
        return left is None
    if type(left) is not type(right) and {type(left), type(right)} != {int, float}:
        raise TypeError("No matching overloads")
    if isinstance(left, list):
        return len(left) == len(right) and all(map(_same, left, right))
    if isinstance(left, dict):
        return left.keys() == right.keys() and all(_same(left[key], right[key]) for key in left)
    return bool(left == right)


def _is_one_of(value: Any, choices: Any) -> bool:
    mismatch = None
    for choice in choices:
        try:
            if _same(value, choice):
                return True
        except TypeError as error:
            mismatch = error
    if mismatch:
        raise mismatch
    return False


def _matches(text: str, pattern: str) -> bool:
    """CEL's own, which takes linear time. In a loop, even that needs the deadline."""
    _check_time()
    result = _plain_matches().eval(data={"title": text, "tool": pattern})
    if result.type().name() != "BOOL":
        raise ValueError("The pattern is not valid.")
    return bool(result.value())


@functools.cache
def _plain_matches() -> "cel.Expression":
    return _environment(strict=False).compile("title.matches(tool)")


def _check_time() -> None:
    if time.thread_time() > _deadline.get():
        raise TimeoutError(_TOO_SLOW)
