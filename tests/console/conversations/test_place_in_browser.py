"""A live page keeps its reader's place and input, and shows what a reload would."""

import threading

import pytest
from playwright.sync_api import expect

from console.conversations.frames import MOST_CHANGES
from taskbay.protocol.extensions import A2UI, FORM, FORM_TYPE
from tests.a2ui.messages import at, button, c, column, create, node, part
from tests.approvals.requests import REFUND_FORM
from tests.support.browser import sign_in
from tests.support.waiting import PATIENCE
from tests.tasks.events import artifact, message, status


@pytest.fixture
def post(server):
    agent = server.api.connect(name="Script", extensions=[FORM, A2UI[0]])

    def in_one_conversation(*events):
        for event in events:
            next(iter(event.values()))["contextId"] = "shared"
        return server.api.webhook(agent, list(events))["tasks"][0]

    return in_one_conversation


@pytest.fixture
def visit(server):
    return lambda page, subject: sign_in(page, server).goto(
        f"{server.url}/conversations/{subject['conversationId']}"
    )


def notes(numbers, task="t"):
    return [{"message": message(f"Note {n}.") | {"taskId": task}} for n in numbers]


def test_a_burst_keeps_an_earlier_form_with_its_input(page, post, visit):
    task = post(status("input-required", {"data": REFUND_FORM, "mediaType": FORM_TYPE}))
    post(status("working", task="other"), *notes(range(55), "other"))
    with page.expect_websocket(lambda socket: "conversations" in socket.url) as opening:
        visit(page, task)
    with opening.value.expect_event("framesent", lambda greeting: greeting.endswith(" 0")):
        page.evaluate("scrollTo(0, 0)")
    page.get_by_label("Invoice").fill("7")
    post(*(status("working", f"Step {n}", task="other") for n in range(MOST_CHANGES)))
    expect(page.locator("#timeline")).to_contain_text(f"{MOST_CHANGES} steps")
    expect(page.get_by_label("Invoice")).to_have_value("7")
    expect(page.get_by_label("Invoice")).to_be_focused()
    expect(page.get_by_label("Invoice")).to_be_in_viewport()


def test_a_page_comes_back_after_a_clean_close(page, post, visit):
    sockets = []
    page.route_web_socket(
        "**/ws/conversations/*", lambda route: (route.connect_to_server(), sockets.append(route))
    )
    visit(page, post(status("working")))
    post(*notes([1]))
    expect(page.get_by_text("Note 1.")).to_be_visible()
    sockets[0].close(code=1001, reason="Reloading the proxy")
    post(*notes([2]))
    expect(page.get_by_text("Note 2.")).to_be_visible()


def test_a_link_loads_the_old_entry_that_it_names(page, post, visit):
    post(status("working", part([create(), column(*button("go", "Wait"))])), *notes(range(120)))
    visit(page, post(status("input-required", part([column(*button("go", "Create"))]))))
    page.get_by_role("link", name="See its interface").click()
    expect(page.get_by_role("button", name="Create")).to_be_in_viewport()
    page.reload()
    expect(page.get_by_role("button", name="Create")).to_be_in_viewport()


def test_a_long_draft_is_not_taken_for_scrolling_up(page, post, visit):
    visit(page, post(artifact("line\n" * 60, append=True)))
    page.get_by_label("Message", exact=True).fill("draft\n" * 8)
    at_end = "document.documentElement.scrollHeight - scrollY - innerHeight < 2"
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    post(artifact("line\n" * 60 + "the end", append=True))
    expect(page.locator("#timeline")).to_contain_text("the end")
    assert page.evaluate(at_end)


def test_a_finished_surface_shows_what_was_sent(new_page, post, visit):
    field = c("n", "TextField", label="Replicas", value=at("/n"))
    task = post(status("input-required", part([create(), column(field, *button("go", "Apply"))])))
    slower, quicker = new_page(), new_page()
    for page, value in (slower, "2"), (quicker, "50"):
        visit(page, task)
        page.get_by_label("Replicas").fill(value)
    quicker.get_by_role("button", name="Apply").click()
    expect(slower.locator(".sent")).to_be_visible()
    post(status("completed"))
    expect(slower.get_by_label("Replicas")).to_have_value("50")


def test_a_finished_surfaces_options_can_still_be_filtered(page, post, visit):
    options = [{"label": each, "value": each} for each in ("Paris", "Rome")]
    picker = c("p", "ChoicePicker", label="City", options=options, value=at("/p"), filterable=True)
    visit(page, post(status("completed", part([create(), column(picker)]))))
    page.get_by_label("Filter the options").fill("Ro")
    expect(page.get_by_label("Paris")).to_be_hidden()
    expect(page.get_by_label("Rome")).to_be_visible()


def test_a_tree_opens_again_when_its_answer_is_refused(server, scripted_agent, page, visit):
    tree = part(node("card", node("button", label="Deploy", action="deploy")))
    remote = scripted_agent(
        lambda call: call.result({"message": message(tree, id="m")}),
        capabilities={"extensions": [{"uri": A2UI[0]}]},
    )
    visit(page, server.api.settled(server.api.command(server.api.connect(remote.url), text="Go")))
    seen = threading.Event()
    remote.script = lambda call: (seen.wait(PATIENCE), call.error(-32005, "Not today"))
    page.get_by_role("button", name="Deploy").click()
    expect(page.locator(".surface")).to_contain_text("Answered by")
    seen.set()
    expect(page.locator(".surface")).not_to_contain_text("Answered by")
    expect(page.get_by_role("button", name="Deploy")).to_be_enabled()
