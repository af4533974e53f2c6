"""Parsing a file in a child process that has limits and none of our secrets."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from artifacts.readers import program
from artifacts.readers.result import Result, Unreadable

MAX_PAGES = 20  # Or sheets.
SECONDS = 30
MEMORY_BYTES = 1024**3

_INHERITED = ("HOME", "LD_LIBRARY_PATH")
_ROOT = str(Path(__file__).parents[1])


@dataclass(frozen=True, slots=True)
class Image:
    png: bytes
    width: int
    height: int


def read(kind: str, content: Iterable[bytes]) -> tuple[Result, list[Image]]:
    """`kind` names a module of `artifacts.readers`. Raises `Unreadable`."""
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        with (directory / f"document.{kind}").open("wb") as file:
            file.writelines(content)
        result = _run(name, kind)
        if "problem" in result:
            raise Unreadable(result["problem"])
        return result, [
            Image((directory / f"{index}.png").read_bytes(), *size)
            for index, size in enumerate(result.get("sizes", []))
        ]


def draw(content: Iterable[bytes]) -> tuple[int, list[Image]]:
    """How many pages a PDF has, and images of the first ones. Raises `Unreadable`."""
    result, images = read("pdf", content)
    return result["count"], images


def _run(directory: str, kind: str) -> Result:
    env = {key: os.environ[key] for key in _INHERITED if key in os.environ}
    env["PYTHONPATH"] = os.pathsep.join(filter(None, [_ROOT, os.environ.get("PYTHONPATH")]))
    env["OPENBLAS_NUM_THREADS"] = "1"  # openpyxl imports NumPy if it can, whose threads take room.
    limits = map(str, (MAX_PAGES, SECONDS, MEMORY_BYTES))
    try:
        child = subprocess.run(
            [sys.executable, "-P", program.__file__, directory, kind, *limits],
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            timeout=SECONDS,
            check=True,
        )
    except subprocess.TimeoutExpired:
        raise Unreadable("It took too long to draw.") from None
    except subprocess.CalledProcessError:
        raise Unreadable("It is damaged, needs a password or is too complex to draw.") from None
    result: Result = json.loads(child.stdout)
    return result
