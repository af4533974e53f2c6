"""Clearing the inbox by keyboard."""

import uuid

import pytest
from playwright.sync_api import expect

from taskbay.protocol.extensions import APPROVAL, FORM
from tests.approvals.requests import (
    REFUND,
    SHIP,
    approval_of,
    calls,
    confirmation,
    post_decision,
    request,
)
from tests.protocol.requests.shapes import ID, langchain
from tests.slack.questions import choice_form
from tests.support.api import body_of
from tests.support.browser import sign_in
from tests.tasks.events import status


class Desk:
    """An inbox that is filtered to one agent, and what that agent gets."""

    def __init__(self, server, page):
        self.server, self.page, self.api = server, page, server.api
        self.agent = self.api.connect(name="Desk", extensions=[APPROVAL, FORM])
        self.tasks = {}

    def ask(self, **parts):
        """The first is the newest, and so the top row."""
        for name, part in reversed(parts.items()):
            event = status("input-required", part, task=name)
            event["statusUpdate"]["contextId"] = name
            (self.tasks[name],) = self.api.webhook(self.agent, event)["tasks"]

    def open(self):
        sign_in(self.page, self.server).goto(f"{self.server.url}/inbox?agent={self.agent['id']}")

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def reads(self, name):
        row = self.page.locator(f"#row-{self.tasks[name]['id']} .row-link")
        expect(row).to_have_attribute("aria-current", "true")
        expect(row).to_be_focused()
        self.settles()

    def settles(self):
        expect(self.page.locator("[data-settled]")).to_be_attached()

    def says(self, words):
        expect(self.page.locator("#report")).to_contain_text(words)

    def approve(self):
        """After reading to the end of whatever is longer than the screen."""
        self.settles()
        posts = []
        self.page.on("request", note := lambda it: it.method == "POST" and posts.append(it))
        for _ in range(20):
            self.press("a")
            self.page.wait_for_function("() => document.querySelector('[data-settled], .outcome')")
            if posts:
                break
        self.page.remove_listener("request", note)

    def write(self, text, key):
        self.press("r")
        self.page.keyboard.type(text)
        self.press(key)

    def received(self):
        headers = {"Authorization": f"Bearer {self.agent['webhookToken']}"}
        path = f"/api/webhooks/a2a/{self.agent['id']}/commands"
        items = body_of(self.api.get(path, headers=headers))["items"]
        return [(each["remoteId"], each["outcome"], content_of(each)) for each in items]


def content_of(command):
    if not command["message"]:
        return command["rationale"]
    (part,) = command["message"]["parts"]
    return part.get("data", part.get("text"))


@pytest.fixture
def desk(server, page):
    return Desk(server, page)


@pytest.fixture(scope="module")
def colleague(server):
    return server.add_user(f"colleague-{uuid.uuid4().hex[:8]}", "admin")


def message(text):
    return request(SHIP | {"text": text}, title=f"Send {text[:20]}")


def test_twenty_mixed_requests_are_cleared_by_keyboard(desk, page, colleague):
    rule = {"name": "Wires", "when": 'tool == "wire"', "then": "ask", "people": 2}
    body_of(desk.api.post(f"/api/agents/{desk.agent['id']}/rules", json=rule), 201)
    desk.ask(
        own=calls(("refund", {"amount": 40})),
        adk=confirmation("c", amount=7),
        chain=langchain(),
        message=message("Ship build 42"),
        form=request(REFUND),
        wire=calls(("wire", {"amount": 9000})),
        question="Which colour?",
        choice=choice_form(["eu", "us"]),
        refused=calls(("refund", {"amount": 400})),
        unsent=message("Dear all"),
        **{f"no{n}": calls(("delete", {"row": n})) for n in range(3)},
        **{f"yes{n}": calls(("refund", {"amount": n})) for n in range(7)},
    )
    desk.open()
    expect(page.locator(".inbox-row")).to_have_count(20)
    desk.press("j")
    for name in "own", "adk", "chain", "message", "form", "wire":
        desk.reads(name)
        desk.approve()
    desk.reads("question")
    desk.says("It now needs a second person")
    body_of(post_decision(colleague, approval_of(desk.api, desk.tasks["wire"])), 201)
    desk.write("a dark jade", "Enter")
    desk.reads("choice")
    desk.press("r", "Tab", "Enter")
    for name in "refused", "unsent":
        desk.reads(name)
        expect(page.get_by_label("Reason")).to_be_empty()
        desk.write(f"Not the {name} one", "Control+Enter")

    desk.reads("no0")
    desk.press("x", "j", "x", "j", "x", "j", "x", "b")
    expect(page.locator("article")).to_have_count(4)
    desk.settles()
    desk.press("j", "j", "j", "j", "x")
    desk.write("Keep the rows", "Control+Enter")
    expect(page.locator("h1")).to_have_text("3 of 3 decided")
    expect(page.get_by_role("link", name="Back to the inbox")).to_be_focused()
    with page.expect_navigation():
        desk.press("Enter")
    desk.press("Shift+X", "b")
    expect(page.locator("article")).to_have_count(7)
    desk.approve()
    expect(page.locator("h1")).to_have_text("7 of 7 decided")
    expect(page.get_by_role("link", name="Back to the inbox")).to_be_focused()
    desk.press("Enter")
    expect(page.locator("#inbox-empty")).to_be_visible()

    def ran(name, amount):
        return [{"id": "0", "name": name, "args": {"amount": amount}, "confirmed": True}]

    confirmed = {"id": "c", "name": "adk_request_confirmation", "response": {"confirmed": True}}
    assert desk.received() == [
        ("own", "approved", ran("refund", 40)),
        ("adk", "approved", confirmed),
        ("chain", "approved", {"resume": {ID: {"decisions": [{"type": "approve"}]}}}),
        ("message", "approved", "Ship build 42"),
        ("form", "approved", REFUND["values"]),
        ("wire", "approved", ran("wire", 9000)),
        ("question", None, "a dark jade"),
        ("choice", None, {"region": "us"}),
        ("refused", "rejected", "Not the refused one"),
        ("unsent", "rejected", "Not the unsent one"),
        *((f"no{n}", "rejected", "Keep the rows") for n in range(3)),
        *((f"yes{n}", "approved", ran("refund", n)) for n in range(7)),
    ]


def test_a_key_decides_only_what_has_been_shown(desk, page, colleague):
    long = "\n".join(f"Line {number}" for number in range(60))
    desk.ask(**{name: message(name) for name in ("one", "two", "three")}, four=message(long))
    desk.open()
    held = []
    page.route("**/pane", lambda route: held.append(route), times=1)
    with page.expect_request("**/pane"):
        desk.press("j")
    desk.press("a")  # It has not loaded.
    held[0].continue_()
    desk.reads("one")
    page.keyboard.down("a")
    desk.reads("two")
    page.keyboard.down("a")  # It is still held.
    page.keyboard.up("a")
    desk.settles()

    desk.press("r")
    page.keyboard.type("Not a")
    desk.ask(newer=message("newer"))
    expect(page.locator(".inbox-row").first).to_contain_text("Send newer")
    page.keyboard.type("gain")
    page.reload()
    expect(page.get_by_label("Reason")).to_have_value("Not again")
    desk.reads("two")
    body_of(post_decision(colleague, approval_of(desk.api, desk.tasks["two"])), 201)
    desk.says("This request is now approved")
    expect(page.locator("#pane")).to_contain_text("Not sent: Not again")
    expect(page.locator(".inbox-row")).to_have_count(3)
    desk.press("a", "j")
    desk.reads("three")
    expect(page.get_by_label("Reason")).to_be_empty()
    page.keyboard.type("an")
    desk.says("Not approved")

    desk.settles()
    page.get_by_role("link", name="four").focus()
    desk.press("a")  # The pane shows another row than the one that has the focus.
    desk.reads("four")
    desk.press("a")
    desk.says("Press a to")
    desk.settles()
    page.go_back()
    expect(page.locator("#pane")).to_be_hidden()
    assert [name for name, *_ in desk.received()] == ["one", "two"]


def test_a_slow_second_click_decides_nothing_and_back_keeps_the_selection(desk, page):
    desk.ask(**{name: message(name) for name in ("one", "two", "three")})
    desk.open()
    desk.press("j")
    desk.reads("one")
    page.evaluate("() => { performance.now = () => 1e9; }")  # All that follows has just appeared.
    page.locator("#pane-approve").click()
    expect(page.locator("#pane")).to_contain_text("Send two")
    page.locator("#pane-approve").click(position={"x": 5, "y": 5})
    desk.says("only just appeared")
    assert [name for name, *_ in desk.received()] == ["one"]

    page.get_by_label("Select: Send three").check()
    page.get_by_role("button", name="Review together").click()
    expect(page.locator("article")).to_have_count(1)
    page.go_back()
    expect(page.locator("[data-pick]:checked")).to_have_accessible_name("Select: Send three")
