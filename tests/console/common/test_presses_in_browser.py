"""A double click counts once, and a reload sends nothing."""

import uuid

import pytest
from playwright.sync_api import expect

from taskbay.protocol.extensions import A2UI
from tests.a2ui.messages import button, column, create, part
from tests.support.browser import double_click, sign_in
from tests.support.scripted import status_update
from tests.tasks.events import status


@pytest.fixture
def posts(server, page):
    """The last word of each path that the signed-in page posts to."""
    sign_in(page, server)
    made = []
    page.on("request", lambda it: it.method == "POST" and made.append(it.url.rpartition("/")[2]))
    return made


def sent(page, posts):
    """All of them, since a request of our own has come back after them."""
    page.evaluate("fetch('/healthz').then(() => null)")
    return posts


@pytest.fixture
def take(server, page, posts):
    """The Claim button of a task in the inbox."""
    asking = status_update("input_required", "Go on?", str(uuid.uuid4()))
    (task,) = server.api.webhook(server.api.connect(name="Script"), asking)["tasks"]
    page.reload()
    return page.locator(f"#take-{task['id']}")


def test_a_double_click_on_claim_does_not_release(page, posts, take):
    double_click(take, lambda: expect(take).to_contain_text("Release"))
    assert sent(page, posts) == ["claim"]
    expect(take).to_be_focused()


def test_a_later_click_counts(page, posts, take):
    double_click(take, lambda: expect(take).to_contain_text("Release"), gap=0.6)
    expect(take).to_contain_text("Claim")
    assert posts == ["claim", "release"]


def test_holding_enter_on_claim_does_not_release(page, posts, take):
    take.focus()
    page.keyboard.down("Enter")
    expect(take).to_contain_text("Release")
    page.keyboard.down("Enter")
    assert sent(page, posts) == ["claim"]


def test_a_surface_takes_each_press_but_a_double_click_once(server, page, posts):
    agent = server.api.connect(name="Counter", extensions=[A2UI[0]])
    drawn = part([create(), column(*button("more", "More"), *button("less", "Less"))])
    (task,) = server.api.webhook(agent, status("working", drawn))["tasks"]
    page.goto(f"{server.url}/conversations/{task['conversationId']}")
    for count, label in enumerate(["More", "Less", "More"], 1):

        def answered(count=count):
            expect(page.locator(".pressed")).to_have_count(count)
            expect(page.locator(".surface.htmx-request")).to_have_count(0)

        double_click(page.locator(".surface").get_by_role("button", name=label), answered)
        assert len(sent(page, posts)) == count


def test_a_double_click_does_not_reach_the_next_page(server, page, posts):
    page.goto(f"{server.url}/settings")
    # Its answer is the same page, with the button where it was.
    apply = page.get_by_role("button", name="Apply")

    def next_page():
        expect(page.locator("body:not([data-first])")).to_be_visible()
        page.wait_for_load_state()

    page.evaluate("document.body.dataset.first = ''")
    double_click(apply, next_page)
    assert sent(page, posts) == ["browser"]


def test_a_form_is_not_sent_again_while_its_answer_is_on_the_way(server, page, posts):
    page.goto(f"{server.url}/settings/tokens")
    # A 204 leaves the page in place, as a slow answer does.
    page.route("**/tokens", lambda route: route.fulfill(status=204))
    page.get_by_label("What is it for?").fill("Slow")
    double_click(page.get_by_role("button", name="Create token"), gap=2)
    assert sent(page, posts) == ["tokens"]
    expect(page.get_by_role("button", name="Create token")).to_be_disabled()


def test_reloading_the_answer_to_a_form_posts_nothing(server, page, posts):
    page.goto(f"{server.url}/settings/tokens")
    page.get_by_label("What is it for?").fill(label := str(uuid.uuid4()))
    page.get_by_role("button", name="Create token").click()
    expect(page.locator("#new-token")).to_be_visible()
    page.wait_for_load_state()
    page.reload()
    expect(page.locator(".row", has_text=label)).to_have_count(1)
    assert posts == ["tokens"]
