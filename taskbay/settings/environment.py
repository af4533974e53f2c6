"""Reading variables, so that a wrong or missing one stops the process and is named."""

import math
import os
from typing import TypeVar

from django.core.exceptions import ImproperlyConfigured

Number = TypeVar("Number", int, float)

_YES = ("1", "true", "yes", "on")
_NO = ("0", "false", "no", "off")


def text(name: str, default: str = "") -> str:
    """An empty variable counts as unset, which is how compose files and units pass one on."""
    return os.environ.get(name) or default


def items(name: str) -> list[str]:
    return [item for each in text(name).split(",") if (item := each.strip())]


def url(name: str, *schemes: str, default: str = "") -> str:
    starts = tuple(f"{scheme}://" for scheme in schemes)
    if (value := text(name, default)) and not value.startswith(starts):
        raise ImproperlyConfigured(f"{name} must be a {' or '.join(starts)} URL.")
    return value


def choice(name: str, *options: str, default: str) -> str:
    if (value := text(name, default).strip().lower()) not in options:
        raise ImproperlyConfigured(f"{name} must be one of: {', '.join(options)}.")
    return value


def flag(name: str) -> bool:
    return choice(name, *_YES, *_NO, default="no") in _YES


def number(name: str, kind: type[Number], default: Number) -> Number:
    if not text(name):
        return default
    try:
        if 0 < (value := kind(text(name))) < math.inf:
            return value
    except ValueError:
        pass
    raise ImproperlyConfigured(f"{name} must be a {'whole ' * (kind is int)}number above zero.")


def any_set(*names: str) -> bool:
    return any(map(text, names))


def require(purpose: str, *names: str) -> None:
    if missing := [name for name in names if not text(name)]:
        raise ImproperlyConfigured(
            f"Set {' and '.join(missing)}: {purpose} needs {', '.join(names)}."
        )
