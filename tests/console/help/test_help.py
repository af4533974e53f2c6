import re
import subprocess
from collections import Counter
from urllib.parse import urldefrag, urljoin

import pytest
from bs4 import BeautifulSoup
from markdown_it import MarkdownIt
from playwright.sync_api import expect

from console.help import manual, markdown, search
from tests.support.browser import sign_in
from tests.support.processes import ROOT
from tests.test_released_names import RELEASES

SLUGS = sorted(path.stem for path in (ROOT / "docs").glob("*.md") if path.stem != manual.INDEX)


def test_the_index_lists_every_page():
    assert sorted(manual.pages()) == SLUGS


def test_links_from_the_readme_and_the_console_lead_to_sections():
    sources = [ROOT / "README.md", *(ROOT / "templates").rglob("*.html")]
    link = r"""(?:docs/|'help_page' ')([\w-]+)(?:\.md|' %})(?:#([\w-]+))?"""
    links = {each for path in sources for each in re.findall(link, path.read_text())}
    sections = {(each.page.slug, each.anchor) for each in search.sections()}
    assert links - sections == {(manual.INDEX, "")}


def leads_somewhere(url, pages):
    target, anchor = urldefrag(url)
    return target in pages and (not anchor or pages[target].find(id=anchor))


def test_every_link_and_picture_of_the_manual_leads_somewhere(client, viewer):
    client.force_login(viewer)
    urls = ["/help/", *(f"/help/{slug}" for slug in SLUGS)]
    pages = {url: BeautifulSoup(client.get(url).text, "html.parser").main for url in urls}
    broken = [each.url for each in search.sections() if not leads_somewhere(each.url, pages)]
    for url, page in pages.items():
        for link in page.select("a[href]:not([href^=http])"):
            if not leads_somewhere(urljoin(url, link["href"]), pages):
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


@pytest.mark.one_profile
@pytest.mark.parametrize("release", RELEASES)
def test_every_address_of_a_released_manual_still_leads_somewhere(
    release, client, viewer, find_program
):
    def git(*arguments):
        return subprocess.check_output([find_program("git"), *arguments], cwd=ROOT, text=True)

    client.force_login(viewer)
    lost = []
    for slug in re.findall(r"docs/([a-z][\w-]+)\.md", git("ls-tree", release, "docs/")):
        then = markdown.render(git("show", f"{release}:docs/{slug}.md")).html
        now = BeautifulSoup(client.get(f"/help/{slug}").text, "html.parser").main
        anchors = re.findall(r'<h[2-4] id="(.*?)"', then)
        lost += [f"{slug}#{anchor}" for anchor in anchors if not now.find(id=anchor)]
    assert lost == []


def test_an_old_address_forwards_and_the_palette_opens_a_section(server, page):
    sign_in(page, server)
    page.goto(f"{server.url}/help/approvals#the-digest")
    expect(page).to_have_url(re.compile("/help/approval-requests#.*digest"))

    page.keyboard.press("Control+k")
    page.get_by_role("combobox", name="Go to").fill("cancelling")
    page.get_by_role("option", name="Cancel a task").first.click()
    expect(page.get_by_role("heading", name="Cancel a task")).to_be_in_viewport()
