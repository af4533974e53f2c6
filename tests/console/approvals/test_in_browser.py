"""An approval's page that stays open while other people and the policy change things."""

import json
import uuid

import pytest
from playwright.sync_api import expect

from taskbay.protocol.extensions import APPROVAL
from tests.approvals.requests import REFUND, approval_of, asking, post_decision, request
from tests.support.api import body_of
from tests.support.browser import sign_in
from tests.support.scripted import status_update
from tests.support.waiting import wait_for

VALUES = {"invoice": 7, "amount": 400, "note": "Asked"}


@pytest.fixture(scope="module")
def colleague(server):
    return server.add_user(f"colleague-{uuid.uuid4().hex[:8]}", "admin")


@pytest.fixture
def approval(server):
    agent = server.api.connect(name="Refunds", extensions=[APPROVAL])
    (task,) = server.api.webhook(agent, asking(request(REFUND | {"values": VALUES})))["tasks"]
    return approval_of(server.api, task)


def test_a_request_that_arrives_while_the_composer_has_the_focus_opens_at_one_click(server, page):
    agent = server.api.connect(name="Refunds", extensions=[APPROVAL])
    (task,) = server.api.webhook(agent, status_update("working", "Line\n" * 3))["tasks"]
    sign_in(page, server).goto(f"{server.url}/conversations/{task['conversationId']}")
    page.set_viewport_size({"width": 1280, "height": 400})  # The timeline scrolls.
    page.locator("#composer-text").click()
    server.api.webhook(agent, asking(request(REFUND), task="t1"))
    page.get_by_role("link", name="Review the request").click()
    expect(page.get_by_role("button", name="Approve", exact=True)).to_be_visible()


def set_policy(server, approval, team="", two_people=False):
    server.python(
        "from taskbay.accounts.models import Team\n"
        "from taskbay.approvals.models import Policy\n"
        f"team = Team.objects.create(name={team!r}) if {team!r} else None\n"
        f"Policy.objects.update_or_create(agent_id={approval['agentId']!r},"
        f" defaults={{'team': team, 'two_people': {two_people}}})"
    )


@pytest.mark.cluster
def test_an_open_editor_follows_an_edit_and_keeps_every_key(server, approval, colleague, page):
    set_policy(server, approval, two_people=True)
    sign_in(page, server).goto(f"{server.url}/approvals/{approval['id']}")
    page.get_by_text("Edit first").click()
    page.get_by_label("Amount").fill("400")  # Typed in, and yet no change.
    page.get_by_label("Note").fill("Checked")
    page.get_by_label("Invoice").fill("1")
    delayed = []
    page.route("**/merge", lambda route: delayed.append(route), times=1)
    with page.expect_request("**/merge"):
        theirs = VALUES | {"invoice": 9, "amount": 10, "urgent": True}
        body_of(post_decision(colleague, approval, "edit", action={"values": theirs}), 201)
    page.keyboard.type("2")
    delayed[0].continue_()

    expect(page.get_by_label("Amount")).to_have_value("10")
    page.keyboard.type("3")
    marked = page.get_by_role("group", name="Someone else changed this too")
    expect(marked.get_by_label("Invoice")).to_have_value("123")
    expect(marked.locator(".as-written")).to_have_text("9")
    page.get_by_role("button", name="Continue with revision 2").click()
    expect(page.get_by_text("edited after you opened it")).to_be_hidden()
    page.get_by_role("button", name="Approve with these edits").click()
    expect(page.get_by_text("You have approved this revision")).to_be_visible()
    action = server.api.read(f"/api/approvals/{approval['id']}")["action"]
    assert action["values"] == {"invoice": 123, "amount": 10, "note": "Checked", "urgent": True}


def test_an_open_page_says_whether_you_approved_what_it_shows(server, approval, colleague, page):
    set_policy(server, approval, two_people=True)
    sign_in(page, server).goto(f"{server.url}/approvals/{approval['id']}")
    approve = page.get_by_role("button", name="Approve", exact=True)
    approved = page.get_by_text("You have approved this revision")
    approve.click()
    expect(approved).to_be_visible()
    expect(approve).to_be_hidden()

    edit = {"values": VALUES | {"amount": 10}}
    body_of(post_decision(colleague, approval, "edit", action=edit), 201)
    page.get_by_role("button", name="Continue with revision 2").click()
    expect(page.get_by_text("edited after you opened it")).to_be_hidden()
    expect(approved).to_be_hidden()
    approve.click()
    expect(page.locator("[data-approval]")).to_have_text("Approved")


def test_an_open_page_offers_a_way_to_finish_once_the_policy_allows(server, approval, page):
    set_policy(server, approval, team=uuid.uuid4().hex)
    sign_in(page, server).goto(f"{server.url}/approvals/{approval['id']}")
    expect(page.get_by_text("Only members of the team")).to_be_visible()
    set_policy(server, approval, two_people=True)
    approve = page.get_by_role("button", name="Approve", exact=True)
    approve.click()
    expect(page.get_by_text("It now needs a second person")).to_be_visible()

    set_policy(server, approval)
    expect(page.get_by_text("has enough approvals")).to_be_visible()
    expect(page.get_by_text("It now needs a second person")).to_be_hidden()
    approve.click()
    expect(page.locator("[data-approval]")).to_have_text("Approved")


def open_page(page, server, approval):
    """Open it, and return the list of its socket's messages once that holds the first."""
    sign_in(page, server).goto("about:blank")
    frames = []
    page.on("websocket", lambda socket: socket.on("framereceived", lambda it: frames.append(it)))
    page.goto(f"{server.url}/approvals/{approval['id']}")
    wait_for(lambda: page.title() and frames)  # Playwright hears of events only during a call.
    return frames


def test_an_open_page_makes_no_request_until_something_changes(server, approval, colleague, page):
    set_policy(server, approval, two_people=True)
    page.clock.install()
    open_page(page, server, approval)
    page.get_by_label("Reason").fill("Half typed")
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.clock.run_for("01:00")
    assert page.evaluate("fetch('/healthz').then((response) => response.ok)")
    assert requests == [f"{server.url}/healthz"]

    body_of(post_decision(colleague, approval), 201)
    expect(page.get_by_text("Approved so far by colleague")).to_be_visible()
    expect(page.get_by_label("Reason")).to_have_value("Half typed")
    expect(page.get_by_label("Reason")).to_be_focused()


def test_an_open_page_follows_a_decision_to_the_agent(server, colleague, page):
    agent = server.api.connect(name="Refunds", extensions=[APPROVAL])
    approval = approval_of(server.api, server.api.webhook(agent, asking())["tasks"][0])
    open_page(page, server, approval)
    body_of(post_decision(colleague, approval), 201)
    expect(page.locator("[data-delivery]")).to_contain_text("Not yet collected")
    expect(page.get_by_label("Reason")).to_be_hidden()
    headers = {"Authorization": f"Bearer {agent['webhookToken']}"}
    body_of(server.api.get(f"/api/webhooks/a2a/{agent['id']}/commands", headers=headers))
    expect(page.locator("[data-delivery]")).to_contain_text("Delivered to the agent")


def test_an_open_page_sees_its_request_expire(server, approval, page):
    open_page(page, server, approval)
    server.python(
        "from django.db.models import F\n"
        "from taskbay.approvals.models import Approval\n"
        f"Approval.objects.filter(pk={approval['id']!r}).update(expires_at=F('created_at'))"
    )
    expect(page.locator("[data-approval]")).to_have_text("Expired")


def test_a_change_that_comes_while_the_page_is_being_read_is_not_lost(
    server, approval, colleague, page
):
    set_policy(server, approval, two_people=True)
    frames, held = open_page(page, server, approval), []
    page.route("**/approvals/*?seen=*", lambda route: held.append(route), times=1)
    body_of(post_decision(colleague, approval), 201)
    (route,) = wait_for(lambda: page.title() and held)
    outdated, last = route.fetch(), json.loads(frames[-1])["stamp"]
    body_of(post_decision(server.api, approval, "reject", rationale="No"), 201)
    wait_for(lambda: page.title() and json.loads(frames[-1])["stamp"] != last)
    route.fulfill(response=outdated)
    expect(page.locator("[data-approval]")).to_have_text("Rejected")


def test_a_page_that_could_not_be_read_is_read_again(server, approval, colleague, page):
    open_page(page, server, approval)
    page.route("**/approvals/*?seen=*", lambda route: route.abort(), times=1)
    page.clock.install()
    body_of(post_decision(colleague, approval), 201)
    expect(page.locator("#toast")).to_contain_text("cannot be reached")
    page.clock.run_for("00:05")
    expect(page.locator("[data-approval]")).to_have_text("Approved")


def test_an_open_page_catches_up_on_what_it_missed_while_away(server, page):
    agent = server.api.connect(name="Refunds", extensions=[APPROVAL])
    approval = approval_of(server.api, server.api.webhook(agent, asking())["tasks"][0])
    is_away = True
    page.route_web_socket(
        "**/ws/pulse", lambda socket: socket.close() if is_away else socket.connect_to_server()
    )
    sign_in(page, server).goto(f"{server.url}/approvals/{approval['id']}")
    expect(page.locator("#offline")).to_be_visible()
    server.api.webhook(agent, asking("Something else?"))
    is_away = False
    expect(page.locator("[data-approval]")).to_have_text("Superseded")
    expect(page.locator("#offline")).to_be_hidden()


def test_a_request_that_closes_to_an_outsider_says_so(server, page, approval, colleague):
    server.python(
        "from taskbay.approvals.models import Policy\n"
        "from taskbay.tasks.models import Conversation\n"
        f"Policy.objects.create(agent_id={approval['agentId']!r}, bar_starter=True)\n"
        f"Conversation.objects.filter(approvals={approval['id']!r}).update(private=True)"
    )
    sign_in(page, server).goto(f"{server.url}/approvals/{approval['id']}")
    page.get_by_label("Reason").fill("Too much")
    body_of(post_decision(colleague, approval), 201)
    expect(page.locator("h1")).to_have_text("No longer open to you")
    expect(page.get_by_text("Your reason was not sent: Too much")).to_be_visible()
    expect(page.locator("#choose-approve")).to_be_hidden()
    expect(page.locator("#toast")).to_be_hidden()
