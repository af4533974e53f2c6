"""The program that `artifacts.child` runs. It limits itself before it loads any parser."""

import json
import resource
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from artifacts.readers.result import Unreadable


def main(directory: Path, most_pages: int, seconds: int, memory: int, kind: str = "pdf") -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
    with suppress(ValueError):  # macOS does not limit address space.
        resource.setrlimit(resource.RLIMIT_AS, (memory, memory))

    reader = import_module(f"artifacts.readers.{kind}")
    try:
        result = reader.read(directory / f"document.{kind}", most_pages)
    except Unreadable as problem:
        result = {"problem": str(problem)}
    json.dump(result, sys.stdout)


if __name__ == "__main__":
    _, name, kind, most_pages, seconds, memory = sys.argv
    main(Path(name), int(most_pages), int(seconds), int(memory), kind)
