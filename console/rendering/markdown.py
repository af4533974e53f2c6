"""Agents' Markdown: as on GitHub, but with raw HTML as text and nothing loaded."""

from django.utils.safestring import SafeString
from markdown_it import MarkdownIt

_parser = MarkdownIt("commonmark", {"html": False}).enable("strikethrough").disable("image")


def to_html(text: str) -> SafeString:
    return SafeString(_parser.render(text))
