import re

from tests.support.processes import ROOT


def text_of_page(slug):
    return (ROOT / "docs" / f"{slug}.md").read_text()


def blocks_of(slug, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text_of_page(slug), re.DOTALL | re.MULTILINE)
