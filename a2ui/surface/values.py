"""Resolving literals, bindings and, where an admin allows it, our closed list of functions."""

from collections.abc import Callable
from datetime import datetime

from babel.dates import format_datetime

from a2ui import limits
from a2ui.core.basic_catalog.v0_9 import BASIC_FUNCTION_IMPLEMENTATIONS
from a2ui.core.exceptions import A2uiError
from a2ui.core.expressions.expression_parser import ExpressionParser
from a2ui.core.state.data_model import DataModel
from a2ui.limits import Json, JsonObject, as_text, quoted

_OFFICIAL = ("formatNumber", "formatCurrency", "pluralize", "required", "length", "numeric", "not")
_FORMATTERS = ("formatString", "formatNumber", "formatCurrency", "formatDate", "pluralize")
_MOST_DECIMALS = 20
_LONGEST_ADDRESS = 254
# What the budget is charged, in characters, for looking a value up and for calling a function.
_STEP, _CALL = 10, 200


class NotRun(Exception):
    """A value depends on a function that may not run, or that cannot work on its arguments."""


class Exhausted(Exception):
    """One drawing has had all the work that it may have."""


def _format_date(args: JsonObject) -> str:
    """a2ui-core's own ignores quotes in a pattern, and turns 'at' into PMt."""
    if not args.get("value"):
        return ""
    moment, pattern = datetime.fromisoformat(args["value"]), args["format"]
    return moment.isoformat() if pattern == "ISO" else format_datetime(moment, pattern, locale="en")


def _official(name: str) -> Callable[[JsonObject], Json]:
    (function,) = (each for each in BASIC_FUNCTION_IMPLEMENTATIONS if each.name == name)
    return function.execute


def _email(args: JsonObject) -> bool:
    return len(as_text(args.get("value"))) <= _LONGEST_ADDRESS and _official("email")(args)


# `regex` and `openUrl` are absent on purpose. `formatString`, `and` and `or` are in `Resolver`.
FUNCTIONS = {name: _official(name) for name in _OFFICIAL} | {
    "formatDate": _format_date,
    "email": _email,
}


def pointer_of(value: Json, scope: str) -> str:
    """The absolute pointer that a binding names. Empty for any other value."""
    if not isinstance(value, dict) or "call" in value or not isinstance(value.get("path"), str):
        return ""
    segments = DataModel.resolve_path(value["path"], scope).split("/")
    return "/" + "/".join(segment for segment in segments if segment not in ("", "."))


def escaped(key: str) -> str:
    """A key as a segment of a pointer."""
    return key.replace("~", "~0").replace("/", "~1")


class Resolver:
    def __init__(self, data: Json, *, functions: bool) -> None:
        self._model = DataModel(data)
        self._budget = limits.DRAWN_CHARACTERS
        self.functions = functions
        self.pointers: set[str] = set()  # Each one that has been read.

    def spend(self, amount: int) -> None:
        self._budget -= amount
        if self._budget < 0:
            raise Exhausted

    def get(self, pointer: str) -> Json:
        self.spend(_STEP + len(pointer))
        self.pointers.add(pointer)
        try:
            return self._model.get(pointer)
        except (A2uiError, ValueError):
            return None

    def resolve(self, value: Json, scope: str, depth: int = 0) -> Json:
        """Raises `NotRun` and `Exhausted`."""
        if depth > limits.DEPTH:
            raise NotRun("Function calls nest too deeply")
        if isinstance(value, dict) and isinstance(value.get("call"), str):
            return self._call(value["call"], value.get("args"), scope, depth + 1)
        if isinstance(value, list):
            self.spend(_STEP)
            return [self.resolve(each, scope, depth + 1) for each in value]
        if pointer := pointer_of(value, scope):
            value = self.get(pointer)
        self.spend(1 + len(as_text(value)))
        return value

    def holds(self, condition: Json, scope: str, depth: int = 0) -> bool | None:
        """None if that depends on something that does not run."""
        try:
            return bool(self.resolve(condition, scope, depth))
        except NotRun:
            return None

    def _call(self, name: str, args: Json, scope: str, depth: int) -> Json:
        self.spend(_CALL)
        args = args if isinstance(args, dict) else {}
        if not self.functions:
            return self._plain_value(name, args.get("value"), scope)
        if name in ("and", "or") and isinstance(values := args.get("values"), list):
            results = {self.holds(each, scope, depth) for each in values}
            decisive = name == "or"
            if decisive not in results and None in results:
                raise _not_run(name)
            return (decisive in results) == decisive
        if name != "formatString" and name not in FUNCTIONS:
            raise _not_run(name)
        resolved = {key: self.resolve(each, scope, depth) for key, each in args.items()}
        if name in _FORMATTERS and resolved.get("value") in (None, ""):
            return ""  # Its data has not come yet.
        try:
            if name == "formatString":
                pieces = ExpressionParser().parse(as_text(resolved["value"]))
                return "".join(as_text(self.resolve(each, scope, depth)) for each in pieces)
            if resolved.get("decimals") not in (None, *range(_MOST_DECIMALS + 1)):
                raise ValueError
            return FUNCTIONS[name](resolved)
        except (A2uiError, ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
            raise NotRun(f"{name} cannot work on this value") from None

    def _plain_value(self, name: str, value: Json, scope: str) -> Json:
        """What a formatter was given, if that reads well without it."""
        is_plain = not isinstance(value, dict) or pointer_of(value, scope)
        if name in _FORMATTERS and is_plain:
            plain = self.resolve(value, scope)
            is_template = name == "formatString" and "${" in as_text(plain)
            if not is_template and not isinstance(plain, dict | list):
                return plain
        raise _not_run(name)


def _not_run(name: str) -> NotRun:
    return NotRun(f"Function {quoted(name)} not run")
