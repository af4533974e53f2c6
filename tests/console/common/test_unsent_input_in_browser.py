"""What was typed outlives a session, for the person who typed it alone."""

import uuid

import pytest
from playwright.sync_api import expect

from taskbay.protocol.extensions import A2UI, APPROVAL, FORM
from tests.a2ui.messages import at, button, c, column, create, data, part
from tests.approvals.requests import REFUND, approval_of, asking, post_decision, request
from tests.support.browser import sign_in
from tests.support.server import PASSWORD
from tests.tasks.events import status


@pytest.fixture(scope="module")
def colleague(server):
    server.add_user(name := f"colleague-{uuid.uuid4().hex[:8]}", "operator")
    return name


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def sign_in_again(page, username="admin"):
    page.get_by_label("Username").fill(username)
    page.get_by_label("Password").fill(PASSWORD)
    press(page, "Sign in")
    page.wait_for_url(lambda url: "/login" not in url)


def stored(page):
    return page.evaluate("JSON.stringify([{...localStorage}, {...sessionStorage}])")


@pytest.fixture
def approval(server, page):
    """One whose reason and amount are typed in, on a page whose session has ended."""
    agent = server.api.connect(name="Refunds", extensions=[APPROVAL, FORM])
    (task,) = server.api.webhook(agent, asking(request(REFUND)))["tasks"]
    approval = approval_of(server.api, task)
    sign_in(page, server).goto(f"{server.url}/approvals/{approval['id']}")
    page.get_by_label("Reason").fill("Too much\nby far")
    page.get_by_text("Edit first").click()
    page.get_by_label("Amount").fill("12")
    page.context.clear_cookies(name="sessionid")
    return approval


def test_a_decision_comes_back_typed_and_unsent(server, page, approval):
    press(page, "Reject")
    sign_in_again(page)
    expect(page.get_by_label("Reason")).to_have_value("Too much\nby far")
    expect(page.get_by_role("button", name="Approve with these edits")).to_be_visible()
    expect(page.get_by_label("Amount")).to_have_value("12")
    expect(page.locator("#unsent")).to_contain_text("nothing was sent")
    path = f"/api/approvals/{approval['id']}"
    assert server.api.read(path)["status"] == "pending"

    press(page, "Reject")
    server.api.wait_until(path, lambda it: it["status"] == "rejected")
    expect(page.locator("#approval[data-closed]")).to_be_visible()
    page.wait_for_load_state()
    expect(page.locator("#unsent")).to_be_hidden()
    assert "Too much" not in stored(page)


def test_typing_for_one_revision_is_shown_beside_the_next_and_not_in_it(server, page, approval):
    server.python(
        "from taskbay.approvals.models import Policy\n"
        f"Policy.objects.create(agent_id={approval['agentId']!r}, two_people=True)"
    )
    press(page, "Reject")
    edit = {"values": REFUND["values"] | {"amount": 7}}
    post_decision(server.api, approval, "edit", action=edit).raise_for_status()
    sign_in_again(page)
    expect(page.locator("#unsent dl")).to_contain_text("Too much")
    expect(page.get_by_label("Amount")).to_have_value("7")


def test_another_person_gets_none_of_it(server, page, colleague):
    sign_in(page, server).goto(f"{server.url}/settings")
    page.get_by_label("Name", exact=True).fill("Half typed")
    page.context.clear_cookies()
    press(page, "Save profile")
    sign_in_again(page, colleague)
    expect(page).to_have_url(f"{server.url}/settings")
    expect(page.get_by_label("Name", exact=True)).to_have_value("")
    assert "Half typed" not in page.content() + stored(page)


def test_a_corrected_form_comes_back_and_a_password_does_not(server, page):
    sign_in(page, server).goto(f"{server.url}/settings")
    page.get_by_label("Name", exact=True).fill("Half typed")
    page.get_by_label("Email").fill("no@dot")
    press(page, "Save profile")
    expect(page.get_by_text("Enter a valid email address.")).to_be_visible()
    for field in page.locator("[type=password]").all():
        field.fill("hush-hush")
    page.context.clear_cookies()
    press(page, "Save profile")
    page.wait_for_url("**/login?next=/settings")
    assert "hush-hush" not in stored(page)
    sign_in_again(page)
    expect(page.get_by_label("Name", exact=True)).to_have_value("Half typed")


def test_the_url_of_a_channel_is_not_kept(server, page):
    sign_in(page, server).goto(f"{server.url}/settings/notifications")
    page.get_by_label("URL").fill("hush-hush")
    page.context.clear_cookies()
    press(page, "Add channel")
    page.wait_for_url("**/login?next=/settings/notifications")
    assert "hush-hush" not in stored(page)


def test_a_form_in_admin_comes_back_after_a_reload(server, page):
    sign_in(page, server).goto(f"{server.url}/admin/accounts/team/add/")
    page.get_by_label("Name:").fill("Night shift")
    page.locator("#id_members_from").select_option(label="admin")
    page.locator("#id_members_add").click()
    page.locator("#id_members_to").select_option([])
    page.context.clear_cookies(name="sessionid")
    page.reload()
    sign_in_again(page)
    expect(page.get_by_label("Name:")).to_have_value("Night shift")
    expect(page.locator("#id_members_to option")).to_have_text(["admin"])


def test_a_tab_from_before_signing_in_again_reloads_with_its_text(server, page):
    sign_in(page, server).goto(f"{server.url}/agents/register")
    page.get_by_label("Name").fill("Half typed")
    page.get_by_label("Forms").check()
    sign_in(page.context.new_page(), server)
    press(page, "Create its token")
    press(page, "Reload")
    expect(page.locator("#unsent")).to_be_visible()
    expect(page.get_by_label("Name")).to_have_value("Half typed")
    expect(page.get_by_label("Forms")).to_be_checked()


@pytest.mark.parametrize("is_redrawn", [False, True])
def test_a_surface_comes_back_unless_it_changed_and_without_secrets(server, page, is_redrawn):
    agent = server.api.connect(name="Painter", extensions=[A2UI[0]])
    fields = column(
        c("city", "TextField", label="City", value=at("/city")),
        c("pin", "TextField", label="PIN", variant="obscured", value=at("/pin")),
        *button("go", "Go", {"all": at("/")}),
    )
    (task,) = server.api.webhook(agent, status("working", part([create(), fields])))["tasks"]
    sign_in(page, server).goto(f"{server.url}/conversations/{task['conversationId']}")
    page.get_by_label("City").fill("Lisbon")
    page.get_by_label("PIN").fill("hush-hush")
    page.context.clear_cookies()
    press(page, "Go")
    press(page, "Sign in")
    page.wait_for_url("**/login?next=/conversations/*")
    assert "hush-hush" not in stored(page)
    if is_redrawn:
        server.api.webhook(agent, status("working", part([data("Oslo", "/city")])))
    sign_in_again(page)
    expect(page.locator("#unsent")).to_contain_text("Lisbon" if is_redrawn else "nothing was sent")
    expect(page.get_by_label("City", exact=True)).to_have_value("Oslo" if is_redrawn else "Lisbon")


def drafts(page, code):
    """Run code with the exports of drafts.js in scope."""
    return page.evaluate(
        "async () => { const { loadDraft, saveDraft, dropDraft } ="
        f" await import('/static/js/drafts.js'); {code} }}"
    )


def test_a_draft_outlives_a_session_for_its_owner_alone(server, page, colleague):
    drafts(sign_in(page, server), "saveDraft('a', {text: 'Mine'})")
    page.context.clear_cookies()
    assert drafts(sign_in(page, server, colleague), "return loadDraft('a')") is None
    assert drafts(sign_in(page, server), "return loadDraft('a')") == {"text": "Mine"}
    assert drafts(page, "dropDraft('a'); return loadDraft('a')") is None


@pytest.mark.parametrize("path", ["/settings", "/admin/"])
def test_signing_out_drops_drafts_and_an_open_tab_cannot_bring_them_back(server, page, path):
    drafts(sign_in(page, server), "saveDraft('a', 'Mine')")
    other = page.context.new_page()
    other.goto(server.url + path)
    other.locator("form[action*=logout] button").dispatch_event("click")
    other.wait_for_url("**/login")
    drafts(page, "saveDraft('b', 'Mine')")
    assert "Mine" not in stored(other)


def test_drafts_are_bounded_and_never_throw(server, page):
    sign_in(page, server)
    many = "for (let n = 0; n < 150; n++) saveDraft(n, n); return localStorage.length"
    assert drafts(page, many) == 100 + 1  # And whose they are.
    huge = "saveDraft(149, 'x'.repeat(6e6)); return loadDraft(149)"
    assert drafts(page, huge) is None
    old = "saveDraft('a', 1); const then = Date.now(); Date.now = () => then + 8 * 864e5;"
    assert drafts(page, f"{old} return loadDraft('a')") is None
    full = "Storage.prototype.setItem = () => { throw new Error() }; saveDraft('b', 1);"
    assert drafts(page, f"{full} return loadDraft('b')") is None
