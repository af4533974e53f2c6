"""Drawn parts, as a browser would read them."""

import base64

from bs4 import BeautifulSoup

from console.rendering.parts import PartContext, draw
from taskbay.protocol.parts import TextPart


def soup(html):
    return BeautifulSoup(html, "html.parser")


def drawn(content, media_type="", asked=None, **setting):
    part = TextPart(content, media_type=media_type) if isinstance(content, str) else content
    return soup(draw(part, PartContext(**{"entry_id": 1, "index": 0} | setting), asked)).div


def texts(element, selector):
    return [each.text for each in element.select(selector)]


def rows(element):
    return [texts(row, "th, td") for row in element.select("tr")]


def file(content, name="", media_type=""):
    return {"raw": base64.b64encode(content).decode(), "filename": name, "mediaType": media_type}
