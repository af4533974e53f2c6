"""The manual's pages, in the order of its index, docs/README.md."""

import functools
import re
from dataclasses import dataclass
from pathlib import Path

from django.conf import settings

from console.help import markdown

INDEX = "README"

_LISTED = re.compile(r"\]\(([\w-]+)\.md\)")


@dataclass(frozen=True, slots=True)
class Page:
    slug: str
    title: str


def directory() -> Path:
    return Path(settings.RESOURCE_DIR) / "docs"


@functools.cache
def pages() -> dict[str, Page]:
    return {slug: Page(slug, _title(slug)) for slug in _LISTED.findall(read(INDEX))}


@functools.cache
def rendered(slug: str) -> markdown.Rendered:
    return markdown.render(read(slug))


def _title(slug: str) -> str:
    return read(slug).partition("\n")[0].removeprefix("# ").replace("`", "")


def read(slug: str) -> str:
    return (directory() / f"{slug}.md").read_text("utf-8")
