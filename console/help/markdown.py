"""Our own manual as HTML. Agents' text never comes here: see `console.rendering.markdown`."""

import re
from dataclasses import dataclass
from xml.etree.ElementTree import Element

from django.utils.safestring import SafeString
from markdown import Markdown
from markdown.treeprocessors import Treeprocessor

_PAGE_LINK = re.compile(r"^([\w-]+)\.md(?=#|$)")


@dataclass(frozen=True, slots=True)
class Rendered:
    html: SafeString
    # Each section's anchor and heading.
    sections: list[tuple[str, SafeString]]


class _ForTheConsole(Treeprocessor):
    def run(self, root: Element) -> None:
        for link in root.iter("a"):
            link.set("href", _PAGE_LINK.sub(r"\1", link.get("href", "")))
        for table in root.iter("table"):
            table.set("tabindex", "0")  # It may scroll.


def render(text: str) -> Rendered:
    parser = Markdown(
        extensions=["fenced_code", "tables", "toc"],
        extension_configs={"tables": {"use_align_attribute": True}, "toc": {"toc_depth": "2-2"}},
    )
    parser.treeprocessors.register(_ForTheConsole(), "console", 0)
    html = parser.convert(text).replace("<pre>", '<pre tabindex="0">')
    headings = parser.toc_tokens
    return Rendered(SafeString(html), [(each["id"], SafeString(each["name"])) for each in headings])
