"""Every screen, light and dark. TASKBAY_TEST_SCREENSHOTS names a folder to save them in."""

import os
import re
import subprocess
import threading
import uuid
from pathlib import Path

import pytest
from django.conf import settings
from playwright.sync_api import expect

from tests.support import cluster
from tests.support.browser import sign_in
from tests.support.demo import running_demo
from tests.support.factors import code_of, secret_on
from tests.support.processes import ROOT
from tests.support.provider import Provider
from tests.support.scripted import chunk, status_update, task
from tests.support.server import PASSWORD
from tests.support.waiting import PATIENCE

pytestmark = pytest.mark.slow

AXE = ROOT / "tests/node_modules/axe-core/axe.min.js"
WIDE, NARROW = {"width": 1280, "height": 800}, {"width": 390, "height": 800}

_VIOLATIONS = """async (runOnly) => {
  await Promise.allSettled(document.getAnimations()
    .filter((each) => each instanceof CSSTransition).map((each) => each.finished));
  const options = { resultTypes: ["violations"], iframes: false, preload: false };
  const { violations } = await axe.run(runOnly ? { runOnly, ...options } : options);
  return violations.flatMap(({ id, nodes }) => nodes.map((node) => `${id} at ${node.target}`));
}"""
_OVERFLOW = "document.documentElement.scrollWidth - document.documentElement.clientWidth"
_COLOURS = ["color-contrast", "link-in-text-block"]


class Tour:
    """Takes one page from screen to screen, and keeps what is wrong with each."""

    def __init__(self, page):
        self.page, self.faults = page, []

    def visit(self, name, url, status=200):
        assert self.page.goto(url).status == status, url
        self.check(name)

    def check(self, name):
        # Playwright evaluates through the debugger, so the page's CSP stays in force.
        self.page.evaluate(f"window.axe || (() => {{ {AXE.read_text()} }})(); null")
        # A scheme changes only colours, and a width none of them.
        self._look(name, "light", WIDE)
        self._audit(name, "light")
        self._look(name, "dark", WIDE)
        self._audit(name, "dark", _COLOURS)
        self._look(name, "dark", NARROW)
        self._audit(name, "dark and narrow")
        self._look(name, "light", NARROW)
        if (overflow := self.page.evaluate(_OVERFLOW)) > 0:
            self.faults.append(f"{name}: scrolls {overflow} pixels sideways")
        self.page.set_viewport_size(WIDE)

    def links(self, selector):
        found = self.page.locator(selector).evaluate_all("all => all.map(a => [a.text, a.href])")
        assert found, selector
        return {text.strip(): url for text, url in found}

    def _audit(self, name, how, rules=None):
        self.faults += [f"{name}, {how}: {each}" for each in self.page.evaluate(_VIOLATIONS, rules)]

    def _look(self, name, scheme, size):
        self.page.emulate_media(color_scheme=scheme)
        self.page.set_viewport_size(size)
        if folder := os.environ.get("TASKBAY_TEST_SCREENSHOTS"):
            stem = re.sub(r"\W+", "-", name.lower())
            path = Path(folder, f"{stem}.{size['width']}.{scheme}.png")
            self.page.screenshot(path=path, animations="disabled")


@pytest.fixture
def tour(new_page):
    if not AXE.exists():
        pytest.skip("axe-core is missing: run `npm ci --prefix tests`.")
    return Tour(new_page(reduced_motion="reduce"))


def test_the_tour_notices_faults(tour):
    tour.page.set_content(
        '<button></button><p style="width: 500px; color: light-dark(black, #222)">Words</p>'
        "<style>html { color-scheme: light dark; background: light-dark(white, black) }</style>"
    )
    tour.check("faulty")
    assert {
        "faulty, light: button-name at button",
        "faulty, dark: color-contrast at p",
        "faulty: scrolls 118 pixels sideways",
    } <= set(tour.faults)


def test_every_screen_of_the_demo(tour, tmp_path):
    with running_demo(tmp_path) as (url, link):
        tour.visit("Sign in", f"{url}/login")
        tour.page.goto(link)
        for part in _inbox, _work, _agents, _the_rest:
            part(tour, tour.page, url)
    assert tour.faults == []


def _inbox(tour, page, url):
    for view, address in tour.links(".tabs a").items():
        tour.visit(f"Inbox {view}", address)
    page.goto(f"{url}/inbox")
    page.get_by_role("button", name="Assign").first.click()
    expect(page.get_by_label("Person")).to_be_visible()
    tour.check("Assign")
    _deciding(tour, page, url)
    page.goto(f"{url}/inbox")
    for title, address in tour.links(".row-link[href^='/approvals']").items():
        tour.visit(f"Approval {title}", address)
        page.get_by_text("Edit first").click()
        tour.check(f"Editor {title}")
    page.keyboard.press("Control+k")
    expect(page.get_by_role("option", name="Inbox")).to_be_visible()
    tour.check("Palette")
    tour.visit("Search", f"{url}/search?q=order")
    tour.visit("Notifications", f"{url}/notifications")
    page.keyboard.press("?")
    expect(page.get_by_role("dialog", name="Keyboard shortcuts")).to_be_visible()
    tour.check("Shortcuts")


def _deciding(tour, page, url):
    tour.visit("Inbox filters", f"{url}/inbox?agent=")
    for name, row in ("request", ":has(.pick)"), ("question", ":not(:has(.pick))"):
        page.goto(f"{url}/inbox")
        page.keyboard.press("Shift+X")
        page.locator(f".inbox-row{row} .row-link").first.click()
        expect(page.locator("#pane .pane-foot")).to_be_visible()
        tour.check(f"Pane with a {name}")
    page.get_by_role("button", name="Review together").click()
    expect(page.locator("h1")).to_have_text("Review together")
    tour.check("Review together")


def _work(tour, page, url):
    tour.visit("Conversations", f"{url}/conversations")
    conversations = tour.links(".row-link")
    for title, address in conversations.items():
        tour.visit(f"Conversation {title}", address)
    page.get_by_label("More about this conversation").click()
    tour.check("Menu")
    page.get_by_role("button", name="Rename").click()
    tour.check("Rename")
    page.goto(conversations["Release the latest build"])
    page.get_by_label("View options").last.click()
    page.get_by_role("button", name="Details").click()
    expect(page.get_by_role("dialog")).to_be_visible()
    tour.check("Details of a part")
    tour.visit("Sharing", conversations["Release the latest build"] + "/sharing")
    tour.visit("Files", conversations["Show me everything"] + "/files")
    tour.visit("Tasks", f"{url}/tasks")
    tour.visit("Task", tour.links(".row-link")["Refund order A-1042"])


def _agents(tour, page, url):
    tour.visit("Agents", f"{url}/agents")
    agents = tour.links(".row-link")
    tour.visit("New conversation", f"{agents['Cost analyst']}/new")
    tour.visit("New conversation with a form", f"{agents['Travel desk']}/new")
    page.goto(agents["Refund desk"])
    for tab, address in tour.links(".tabs a").items():
        tour.visit(f"Agent {tab}", address)
    tour.visit("New rule", f"{agents['Cost analyst']}/rules/new")
    tour.visit("Rules", f"{agents['Data steward']}/rules")
    tour.visit("New outgoing webhook", f"{agents['Cost analyst']}/outgoing/new")
    tour.visit("Connect", f"{url}/agents/connect")
    page.get_by_label("Credentials", exact=True).select_option("oauth2")
    expect(page.get_by_label("Client ID")).to_be_visible()
    tour.check("Connect with OAuth2")
    tour.visit("Register", f"{url}/agents/register")


def _the_rest(tour, page, url):
    tour.visit("Insights", f"{url}/insights")
    tour.visit("Audit", f"{url}/audit")
    tour.visit("Invitations", f"{url}/people/invitations")
    tour.visit("People", f"{url}/people")
    tour.visit("Person", [*tour.links(".row-link").values()][-1])
    page.goto(f"{url}/settings")
    for tab, address in tour.links(".tabs a").items():
        tour.visit(f"Settings {tab}", address)
    tour.visit("Help", f"{url}/help/")
    tour.visit("Help page", f"{url}/help/webhook")
    tour.visit("Help results", f"{url}/help/?q=cancel")
    tour.visit("Admin", f"{url}/admin/")
    tour.visit("Error 403", f"{url}/demo/sign-in", 403)
    tour.visit("Error 404", f"{url}/nowhere", 404)


def test_every_screen_of_a_sign_in_that_goes_wrong(tour, new_server, cleanup):
    cleanup.callback((provider := Provider()).stop)
    server = cleanup.enter_context(new_server(TASKBAY_PUBLIC_URL="{url}", **provider.environment))
    assert server.run("migrate").returncode == 0
    server.start()
    page = tour.page
    tour.visit("Setup closed", f"{server.url}/setup", 403)
    tour.visit("Sign in with a provider", f"{server.url}/login")
    for attempt in range(settings.AXES_FAILURE_LIMIT):
        if attempt == 1:
            tour.check("Wrong password")
        page.get_by_label("Username").fill("nobody")
        page.get_by_label("Password").fill("wrong")
        with page.expect_navigation():
            page.get_by_role("button", name="Sign in").click()
    expect(page.locator("h1")).to_have_text("Too many attempts")
    tour.check("Locked out")

    page.goto(f"{server.url}/sso/login")
    expect(page.locator("h1")).to_have_text("You are not signed in")
    tour.check("Refused by the provider")
    assert all(url.startswith(provider.url) for url in page.watch.off_origin_requests)
    page.watch.off_origin_requests.clear()
    assert tour.faults == []


def test_every_screen_of_the_second_factor(tour, server):
    server.add_user(name := f"careful-{uuid.uuid4().hex}", "admin")
    page = sign_in(tour.page, server, name)
    tour.visit("Who must have a second factor", f"{server.url}/settings/security/policy")
    tour.visit("Confirm with a password", f"{server.url}/login/confirm")
    tour.visit("Add an app", f"{server.url}/settings/security/app")
    page.fill("[name=code]", code_of(secret_on(page.content())))
    page.get_by_role("button", name="Add app").click()
    expect(page.locator("#recovery-codes")).to_be_visible()
    tour.check("Recovery codes")
    tour.visit("Give a second factor", f"{server.url}/login/confirm")
    assert tour.faults == []


def test_every_screen_of_joining_and_of_a_forgotten_password(tour, server):
    api, name = server.api, f"joiner-{uuid.uuid4().hex[:8]}"
    server.add_user(name, "operator")
    (user,) = api.read("/api/users", username=name)["items"]
    team = api.post("/api/teams", json={"name": name, "members": [name]}).json()
    tour.visit("Join", api.post("/api/invitations", json={"teams": [name]}).json()["url"])
    tour.visit("Forgotten password", f"{server.url}/password/forgot")
    link = api.post(f"/api/users/{user['id']}/reset-link").json()["url"]
    tour.visit("New password", link)
    tour.page.goto(f"{link}x")
    tour.check("Dead link")

    page = sign_in(tour.page, server)
    tour.visit("Teams", f"{server.url}/people/teams")
    tour.visit("Team", f"{server.url}/people/teams/{team['id']}")
    tour.visit("Removed accounts", f"{server.url}/people?removed=true")
    page.goto(f"{server.url}/settings/tokens")
    page.locator("[name=label]").fill(name)
    page.get_by_role("button", name="Create token").click()
    expect(page.get_by_role("button", name=f"Revoke {name}")).to_be_visible()
    tour.check("New API token")
    assert tour.faults == []


def test_every_screen_of_private_work_and_of_an_outgoing_webhook(tour, server, scripted_agent):
    remote = scripted_agent(lambda call: call.stream({"task": task()}, status_update("completed")))
    api, agent = server.api, server.api.connect(remote.url)
    owner = server.add_user(f"owner-{uuid.uuid4().hex[:8]}", "admin")
    private = owner.start(agent, "Secret", private=True)["conversationId"]
    hook = api.post(f"/api/agents/{agent['id']}/webhooks", json={"url": remote.url}).json()
    sign_in(tour.page, server)
    tour.visit("Open a private conversation", f"{server.url}/conversations/{private}/open")
    tour.visit("Outgoing webhook", f"{server.url}/agents/{agent['id']}/outgoing/{hook['id']}")
    api.post(f"/api/agents/{agent['id']}/archive").raise_for_status()
    tour.visit("Archived agents", f"{server.url}/agents?archived")
    tour.visit("Archived agent", f"{server.url}/agents/{agent['id']}")
    assert tour.faults == []


def test_the_page_of_a_server_error(tour, start_server):
    server = start_server()
    server.python(
        "from django.db import connection\n"
        "connection.cursor().execute('ALTER TABLE audit_record RENAME TO lost')"
    )
    tour.page.goto(f"{server.url}/login")
    tour.page.get_by_label("Username").fill("admin")
    tour.page.get_by_label("Password").fill(PASSWORD)
    tour.page.get_by_role("button", name="Sign in").click()
    expect(tour.page.locator("h1")).to_have_text("Something went wrong")
    tour.page.wait_for_load_state()
    tour.check("Error 500")
    server.kill()
    assert "taskbay/audit/log.py" in server.unread_log()
    assert tour.faults == []


def test_an_empty_install_leads_to_a_question_in_the_inbox(tour, new_server, scripted_agent):
    page = tour.page
    with new_server(empty=True) as server:
        if cluster.ENABLED:
            assert server.run("migrate").returncode == 0
        tour.visit("Setup", re.search(r"http\S+/setup\S+", server.start().log)[0])
        page.get_by_label("Username").fill("admin")
        for box in page.locator("[type=password]").all():
            box.fill(PASSWORD)
        page.get_by_role("button", name="Create admin").click()
        page.wait_for_url(lambda url: "/setup" not in url)
        for name in "conversations", "tasks", "notifications", "agents", "settings", "inbox":
            tour.visit(f"Empty {name}", f"{server.url}/{name}")

        page.get_by_role("link", name="Connect your first agent").click()
        page.locator("[name=url]").fill(scripted_agent().url)
        page.get_by_role("button", name="Read the card").click()
        expect(page.get_by_role("button", name="Connect", exact=True)).to_be_visible()
        tour.check("First card")
        page.get_by_role("button", name="Connect", exact=True).click()
        expect(page.locator("h1")).to_contain_text("is connected")
        tour.check("First agent")

        page.goto(f"{server.url}/agents/register")
        page.get_by_label("Name").fill("Nightly build")
        page.get_by_role("button", name="Create its token").click()
        page.get_by_text("Or ask with curl").click()
        line = page.locator("#webhook-example").inner_text()
        tour.check("First webhook")
        subprocess.run(line, shell=True, check=True, capture_output=True, timeout=60)
        page.goto(f"{server.url}/inbox")
        expect(page.locator(".inbox-row")).to_contain_text("Nightly build")
    assert tour.faults == []


def test_a_finished_answer_is_announced_and_its_chunks_are_not(server, page):
    agent = server.api.connect(name="Narrator")
    (story,) = server.api.webhook(agent, status_update("working"))["tasks"]
    sign_in(page, server).goto(f"{server.url}/conversations/{story['conversationId']}")
    regions = page.locator("[aria-live], [role=status], [role=alert], [role=log], output")
    before = regions.all_text_contents()
    for word in "Once ", "upon ", "a time":
        server.api.webhook(agent, chunk(word))
        expect(page.locator("#timeline")).to_contain_text(word.strip())
        assert regions.all_text_contents() == before
    server.api.webhook(agent, status_update("completed"))
    expect(page.locator("#announcer")).to_have_text("Narrator has finished.")


def test_an_answer_without_a_task_is_announced(server, page, scripted_agent):
    opened = threading.Event()

    def answer(call):
        opened.wait(PATIENCE)
        reply = {"messageId": "reply", "role": "ROLE_AGENT", "parts": [{"text": "Hello"}]}
        call.stream({"message": reply})

    agent = server.api.connect(scripted_agent(answer).url, name="Greeter")
    sign_in(page, server).goto(f"{server.url}/agents/{agent['id']}/new")
    page.get_by_label("Message", exact=True).fill("Hi")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    opened.set()
    expect(page.locator("#announcer")).to_have_text("Greeter has answered.")
