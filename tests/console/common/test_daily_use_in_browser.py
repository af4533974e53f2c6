import re
import uuid

import pytest
from playwright.sync_api import expect

from tests.support.browser import sign_in
from tests.support.scripted import status_update


@pytest.fixture
def waiting(server):
    """A conversation that is named as no other."""
    name = f"audit-{uuid.uuid4().int % 10**6}"
    answer = server.api.webhook(
        server.api.connect(name="Script"), status_update("input_required", "Go on?", name)
    )
    return name, f"{server.url}/conversations/{answer['tasks'][0]['conversationId']}"


def test_the_palette_goes_to_a_conversation_however_quickly_enter_follows(server, page, waiting):
    sign_in(page, server).wait_for_load_state()
    page.keyboard.press("Control+k")
    expect(page.get_by_role("option").first).to_have_text(re.compile("Inbox"))
    page.keyboard.type(waiting[0].upper())
    page.keyboard.press("Enter")
    expect(page).to_have_url(waiting[1])


def test_single_keys_go_places_but_not_while_typing_or_when_turned_off(server, page, waiting):
    sign_in(page, server).wait_for_load_state()
    page.keyboard.press("?")
    expect(page.get_by_role("dialog", name="Keyboard shortcuts")).to_be_visible()
    page.keyboard.press("Escape")
    page.keyboard.press("j")
    page.keyboard.press("Enter")
    (newest,) = server.api.read("/api/tasks?limit=1")["items"]
    page.wait_for_url(f"{waiting[1]}?task={newest['id']}")
    page.keyboard.type("rgt")
    expect(page.get_by_label("Message", exact=True)).to_have_value("gt")
    page.locator("h1").click()
    page.keyboard.type("gt")
    expect(page).to_have_url(f"{server.url}/tasks")

    page.goto(f"{server.url}/settings")
    page.get_by_label("Turn off single-key shortcuts").check()
    with page.expect_navigation():
        page.get_by_role("button", name="Apply").click()
    page.keyboard.press("?")
    expect(page.get_by_role("dialog", name="Keyboard shortcuts")).to_be_hidden()


def test_a_new_title_reaches_everyone_and_the_conversation_can_be_copied(server, new_page, waiting):
    mine, theirs = new_page(permissions=["clipboard-read", "clipboard-write"]), new_page()
    for page in mine, theirs:
        sign_in(page, server).goto(waiting[1])
    mine.get_by_label("More about this conversation").click()
    mine.get_by_role("button", name="Rename").click()
    mine.get_by_label("Title").fill("<b>Year end</b>")
    mine.keyboard.press("Enter")
    for page in mine, theirs:
        expect(page.locator("h1")).to_have_text("<b>Year end</b>")
        expect(page).to_have_title(re.compile(r"^(\(\d+\+?\) )?<b>Year end</b> · Taskbay$"))
    expect(mine.get_by_role("dialog", name="Rename")).to_be_hidden()

    mine.get_by_label("More about this conversation").click()
    mine.get_by_role("button", name="Copy as Markdown").click()
    expect(mine.locator("#announcer")).to_have_text("Copied")
    assert "> Go on?" in mine.evaluate("navigator.clipboard.readText()")
