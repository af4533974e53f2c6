"""Second clicks and second people, with a real agent that goes on working after a press."""

import asyncio
import threading
import uuid

import pytest
from playwright.sync_api import expect

from taskbay.demo.sample import Script
from taskbay.demo.sample import part as sdk_part
from tests.a2ui.messages import at, button, c, column, create
from tests.console.surfaces.test_browser import ADVERTISED
from tests.support.browser import sign_in

ORDER = [
    create(),
    column(
        c("count", "TextField", label="Count", variant="number", value=at("/count")),
        *button("order", "Order", {"count": at("/count")}),
    ),
]
WORKING_SECONDS = 2


@pytest.fixture
def shop(server, sdk_agent):
    """It asks how many. After a press it works for some seconds, and until the test is ready."""

    class Shop:
        ready = threading.Event()

        async def respond(self, turn):
            if not turn.request.current_task:
                drawn = sdk_part(data=ORDER, metadata={"mimeType": "application/a2ui+json"})
                return await turn.requires_input(turn.new_agent_message([drawn]))
            await turn.progress("Ordering")
            await asyncio.sleep(WORKING_SECONDS)
            await asyncio.to_thread(self.ready.wait, 120)
            await turn.complete()

        def open(self, page, username="admin"):
            sign_in(page, server, username)
            page.goto(f"{server.url}/conversations/{self.task['conversationId']}")
            return page

        def orders(self):
            """All that it got, once it has finished."""
            self.ready.set()
            messages = server.api.wait_for_state(self.task, "completed")["messages"]
            sent = [each for each in messages if each["kind"] == "user"]
            assert len(sent) == len(remote.messages)
            return [
                each["parts"][0]["data"][0]["action"]["context"] for each in remote.messages[1:]
            ]

    shop = Shop()
    remote = sdk_agent(Script(shop.respond), **ADVERTISED)
    shop.agent = server.api.connect(remote.url)
    shop.task = server.api.wait_for_state(server.api.start(shop.agent, "Go"), "input_required")
    yield shop
    shop.ready.set()


@pytest.mark.parametrize("gap", [200, 350, 900])
def test_a_second_click_delivers_nothing(shop, page, gap):
    shop.open(page).get_by_label("Count").fill("5")
    box = page.get_by_role("button", name="Order").bounding_box()
    for _ in range(2):
        page.mouse.click(box["x"] + 5, box["y"] + 5)
        page.wait_for_timeout(gap)
    expect(page.locator("#status")).to_contain_text("Working")
    expect(page.get_by_role("button", name="Order")).to_be_disabled()
    assert shop.orders() == [{"count": 5}]


@pytest.mark.parametrize("is_stale", [False, True])
def test_the_second_operator_is_too_late(server, shop, new_page, is_stale):
    server.add_user(name := f"operator-{uuid.uuid4().hex[:8]}", "operator")
    server.api.grant(shop.agent, name)
    second = new_page()
    if is_stale:
        second.route_web_socket("**/ws/conversations/*", lambda _: None)
    shop.open(second, name).get_by_label("Count").fill("9")
    first = shop.open(new_page())
    first.get_by_label("Count").fill("5")
    first.get_by_role("button", name="Order").click()
    expect(first.locator("#status")).to_contain_text("Working")

    if is_stale:
        second.get_by_role("button", name="Order").click()
        expect(second.locator("#toast")).to_contain_text("already been answered by admin")
    else:
        expect(second.locator("[data-surface]")).to_contain_text("Answered by admin")
        expect(second.get_by_role("button", name="Order")).to_be_disabled()
        expect(second.get_by_label("Count")).to_have_value("5")
    assert shop.orders() == [{"count": 5}]
