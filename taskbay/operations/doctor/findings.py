"""What a check finds, and how that is printed. This works without settings."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import groupby
from urllib.parse import unquote

from taskbay.protocol.text import one_line

_SECRET_NAME = re.compile("SECRET|TOKEN|PASSWORD|_KEY")
_PASSWORD_IN_URL = re.compile(r"://[^:]*:(.+)@|[?&]pass(?:word)?=([^&]+)")
_SHORTEST_SECRET = 3


class Level(StrEnum):
    OK = "ok"
    NOTE = "note"
    PROBLEM = "PROBLEM"
    SKIPPED = "skipped"


@dataclass(frozen=True, slots=True)
class Finding:
    level: Level
    text: str
    remedy: str = ""


def ok(text: str) -> Finding:
    return Finding(Level.OK, text)


def note(text: str, remedy: str = "") -> Finding:
    """Worth knowing, but it may be meant."""
    return Finding(Level.NOTE, text, remedy)


def problem(text: str, remedy: str) -> Finding:
    return Finding(Level.PROBLEM, text, remedy)


def quoted(error: object, *secrets: str) -> str:
    """The words of a library or a server, which may repeat a secret that it was given."""
    text = str(error) or type(error).__name__
    for secret in sorted({*secrets, *_secrets_in_environment()}, key=len, reverse=True):
        if len(secret) >= _SHORTEST_SECRET:
            text = text.replace(secret, "…")
    return one_line(text, 400)


def lines_of(subject: str, findings: Sequence[Finding]) -> Iterator[str]:
    """Findings in a row that have the same remedy share one line for it."""
    for remedy, alike in groupby(findings, lambda finding: finding.remedy):
        yield from (f"{each.level:<8} {subject}: {_inert(each.text)}" for each in alike)
        if remedy:
            yield f"{'':<8} What to do: {_inert(remedy)}"


def _inert(text: str) -> str:
    """An agent's words could hold a terminal's control sequences."""
    return "".join(each if each.isprintable() else "\ufffd" for each in text)


def _secrets_in_environment() -> Iterator[str]:
    for name, value in os.environ.items():
        if _SECRET_NAME.search(name):
            yield from (value, *value.split(","))
        for found in _PASSWORD_IN_URL.finditer(value):
            password = found[1] or found[2]
            # A password that was not percent-encoded is misread as a host, a port and a path.
            yield from (password, unquote(password), *re.split("[:/?#@]", password))
