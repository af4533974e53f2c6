"""One JSON object a line, with nothing in it that a person or an agent wrote.

Secrets cannot be recognised, so nothing is searched for. What is known to be safe is let through:
our own messages, where an error arose and of what kind it is.
"""

import logging
import os
import traceback
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime

from pythonjsonlogger.json import JsonFormatter

WITHHELD = "…"

_OURS = ("taskbay", "console", "artifacts", "agui", "a2ui")

# These name a server and why it is out of reach. Any other message may quote a value.
_TELLING = frozenset(
    {"psycopg.OperationalError", "psycopg_pool.PoolTimeout", "redis.exceptions.ConnectionError"}
)


class DiscreetJsonFormatter(JsonFormatter):
    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, object] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat("T", "milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "source": f"{record.module}:{record.lineno}",
            "pid": record.process,
            "message": _message(record),
            **_facts(record),
        }
        if record.exc_info and (error := record.exc_info[1]):
            line |= {"error": _Kind(error).text, "traceback": "".join(_traceback(error))}
        return self.jsonify_log_record(line)


class _Kind:
    """Stands in for an exception, under both %s and %r."""

    def __init__(self, error: BaseException) -> None:
        kind = type(error)
        self.text = f"{kind.__module__}.{kind.__qualname__}".removeprefix("builtins.")
        if self.text in _TELLING:
            self.text += ": " + str(error).partition("\n")[0]
        elif isinstance(error, OSError) and isinstance(error.errno, int) and error.errno > 0:
            self.text += f": {os.strerror(error.errno)}"

    def __repr__(self) -> str:
        return self.text


def _message(record: logging.LogRecord) -> str:
    ours = record.name.partition(".")[0] in _OURS

    def shown(value: object) -> object:
        if isinstance(value, BaseException):
            return _Kind(value)
        return value if ours or isinstance(value, int | float) else WITHHELD

    if record.name == "django.request":
        return "A request failed."
    # Without arguments, a library's message may have had its values written into it already.
    if not isinstance(record.msg, str) or not (ours or record.args):
        return WITHHELD
    try:
        if isinstance(record.args, Mapping):
            return record.msg % {name: shown(value) for name, value in record.args.items()}
        return record.msg % tuple(map(shown, record.args)) if record.args else record.msg
    except (TypeError, ValueError, KeyError):
        return record.msg  # logging would report this by printing the arguments.


def _facts(record: logging.LogRecord) -> Mapping[str, object]:
    if match := getattr(getattr(record, "request", None), "resolver_match", None):
        return {"route": f"/{match.route}", "status": getattr(record, "status_code", None)}
    if record.name == "celery.app.trace":
        return {"job": getattr(record, "data", {}).get("name")}
    return getattr(record, "facts", {})


def _traceback(error: BaseException | None, depth: int = 0) -> Iterator[str]:
    """As Python prints it, causes first, but with kinds in place of messages."""
    if error is None or depth > 10:
        return
    earlier = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
    for inner in earlier, *(error.exceptions if isinstance(error, BaseExceptionGroup) else ()):
        yield from _traceback(inner, depth + 1)
    yield "Traceback (most recent call last):\n"
    yield from traceback.format_tb(error.__traceback__)
    yield f"{_Kind(error)}\n"
