"""Page images of a PDF, made in a child process that has limits and none of our secrets."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from artifacts import rasterize

MAX_PAGES = 20
SECONDS = 30
MEMORY_BYTES = 1024**3

_INHERITED = ("HOME", "LD_LIBRARY_PATH", "PYTHONPATH")


class Unreadable(Exception):
    """The message is for the reader."""


@dataclass(frozen=True, slots=True)
class Image:
    png: bytes
    width: int
    height: int


def draw(content: Iterable[bytes]) -> tuple[int, list[Image]]:
    """How many pages there are, and images of the first ones. Raises `Unreadable`."""
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        with (directory / "document.pdf").open("wb") as file:
            file.writelines(content)
        limits = map(str, (MAX_PAGES, SECONDS, MEMORY_BYTES))
        try:
            child = subprocess.run(
                [sys.executable, "-P", rasterize.__file__, name, *limits],
                env={key: os.environ[key] for key in _INHERITED if key in os.environ},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                timeout=SECONDS,
                check=True,
            )
        except subprocess.TimeoutExpired:
            raise Unreadable("Its pages took too long to draw.") from None
        except subprocess.CalledProcessError:
            raise Unreadable("It is damaged, needs a password or is too complex to draw.") from None
        found = json.loads(child.stdout)
        return found["count"], [
            Image((directory / f"{index}.png").read_bytes(), *size)
            for index, size in enumerate(found["sizes"])
        ]
