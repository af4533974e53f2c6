"""From an invitation, through a passkey, to an approval that bears the new person's name."""

from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from taskbay.protocol.extensions import APPROVAL
from tests.approvals.requests import REFUND, approval_of, asking, request
from tests.support.api import body_of
from tests.support.browser import sign_in
from tests.support.factors import add_virtual_authenticator, enrol_passkey, passkey_url
from tests.support.server import PASSWORD

pytestmark = pytest.mark.one_profile


def require_a_factor_and_invite(page, site):
    add_virtual_authenticator(page)
    sign_in(page, site).goto(f"{site.url}/settings/security")
    enrol_passkey(page)
    page.get_by_role("link", name="Who must have one").click()
    page.get_by_label("Who must have one?").select_option("everyone")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("A second factor is required of everyone.")).to_be_visible()

    page.get_by_role("link", name="People").click()
    page.get_by_role("link", name="Invite", exact=True).click()
    page.get_by_label("Role").select_option("operator")
    page.get_by_label("Finance").check()
    page.get_by_role("button", name="Invite by link").click()
    return page.locator("#invitation-link").inner_text()


def test_an_invitee_adds_a_passkey_signs_in_with_it_and_approves(start_server, new_page):
    server = start_server()
    site, api = SimpleNamespace(url=passkey_url(server)), server.api
    agent = api.connect(name="Refunds", extensions=[APPROVAL])
    body_of(api.post("/api/teams", json={"name": "Finance"}), 201)
    grant = {"team": "Finance", "level": "operate"}
    body_of(api.post(f"/api/agents/{agent['id']}/grants", json=grant), 201)
    (task,) = api.webhook(agent, asking(request(REFUND)))["tasks"]
    approval = approval_of(api, task)
    address = f"{site.url}/approvals/{approval['id']}"

    page = new_page()
    on_device = add_virtual_authenticator(page)
    page.goto(require_a_factor_and_invite(new_page(), site))
    page.get_by_label("Username").fill("nia")
    for field in page.locator("[type=password]").all():
        field.fill(PASSWORD)
    page.get_by_role("button", name="Create account").click()
    expect(page.locator("h1")).to_have_text("Add a second factor")
    enrol_passkey(page)
    expect(page.locator("main")).to_contain_text(approval["title"])

    page.context.clear_cookies()
    page.goto(address)
    page.get_by_label("Username").fill("nia")
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Sign in").click()
    expect(page.locator("h1")).to_have_text("Confirm that it is you")
    assert page.request.get(f"{site.url}/api/approvals/{approval['id']}").status == 401
    page.get_by_role("button", name="Use a passkey").click()
    page.get_by_role("button", name="Approve", exact=True).click()

    api.wait_until(f"/api/approvals/{approval['id']}", lambda it: it["status"] == "approved")
    assert len(on_device()) == 1
    records = api.read("/api/audit", actor="nia")["items"][::-1]
    assert [(each["action"], each["detail"].get("factor")) for each in records] == [
        ("invitation.accepted", None),
        ("user.second_factor_asked", None),
        ("user.second_factor_added", "passkey"),
        ("user.signed_in", "passkey"),
        ("user.recovery_codes_viewed", None),
        ("user.second_factor_asked", None),
        ("user.signed_in", "passkey"),
        ("approval.approved", None),
        ("command.send", None),
    ]
