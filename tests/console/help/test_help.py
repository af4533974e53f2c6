import re
from collections import Counter
from urllib.parse import urldefrag, urljoin

import pytest
from bs4 import BeautifulSoup
from markdown_it import MarkdownIt

from console.help import manual
from tests.support.processes import ROOT

SLUGS = sorted(path.stem for path in (ROOT / "docs").glob("*.md") if path.stem != manual.INDEX)


def test_the_index_and_the_readme_list_every_page():
    assert sorted(manual.pages()) == SLUGS
    assert sorted(set(re.findall(r"docs/([\w-]+)\.md", (ROOT / "README.md").read_text()))) == SLUGS


def test_every_link_and_picture_of_the_manual_leads_somewhere(client, viewer):
    client.force_login(viewer)
    urls = ["/help/", *(f"/help/{slug}" for slug in SLUGS)]
    pages = {url: BeautifulSoup(client.get(url).text, "html.parser").main for url in urls}
    broken = []
    for url, page in pages.items():
        for link in page.select("a[href]:not([href^=http])"):
            target, anchor = urldefrag(urljoin(url, link["href"]))
            if target not in pages or (anchor and not pages[target].find(id=anchor)):
                broken.append((url, link["href"]))
        for image in page.select("img"):
            if client.get(urljoin(url, image["src"])).status_code != 200:
                broken.append((url, image["src"]))
    assert broken == []


@pytest.mark.parametrize("slug", SLUGS)
def test_a_page_has_the_same_structure_in_help_as_on_github(slug):
    def structure(html):
        blocks = BeautifulSoup(html, "html.parser").select("h2, h3, li, pre, tr")
        return Counter(block.name for block in blocks)

    text = (ROOT / "docs" / f"{slug}.md").read_text()
    github = MarkdownIt("commonmark").enable("table").render(text)
    assert structure(manual.rendered(slug).html) == structure(github)


def test_only_listed_pages_are_served(client, viewer):
    client.force_login(viewer)
    assert client.get("/help/nothing").status_code == 404
    assert client.get("/help/images/nothing.png").status_code == 404
