import uuid
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from tests.support.browser import sign_in
from tests.support.factors import add_virtual_authenticator, enrol_passkey, passkey_url
from tests.support.server import PASSWORD
from tests.tasks.events import status

pytestmark = pytest.mark.one_profile


@pytest.fixture
def person(server):
    server.add_user(name := f"person-{uuid.uuid4().hex[:8]}", "admin")
    return name


def change_password(page, current):
    page.get_by_label("Current password").fill(current)
    for label in "New password", "New password again":
        page.get_by_label(label, exact=True).fill("another good one")
    page.get_by_role("button", name="Change password").click()


def test_a_passkey_is_added_and_then_signs_in(page, server, person):
    site = SimpleNamespace(url=passkey_url(server))
    on_device = add_virtual_authenticator(page)
    sign_in(page, site, person).goto(f"{site.url}/settings/security")
    assert len(enrol_passkey(page)) == 10
    assert [each["rpId"] for each in on_device()] == ["localhost"]

    page.get_by_role("link", name="Add a passkey").click()
    page.get_by_role("button", name="Create passkey").click()
    expect(page.get_by_role("alert")).to_contain_text("already has a passkey")

    page.context.clear_cookies()
    page.goto(f"{site.url}/admin/")
    page.get_by_label("Username").fill(person)
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Sign in").click()
    expect(page.locator("h1")).to_have_text("Confirm that it is you")
    page.get_by_role("button", name="Use a passkey").click()
    expect(page).to_have_url(f"{site.url}/admin/")


def test_a_password_change_shows_its_error_on_a_phone_and_spares_other_tabs(
    new_page, server, person
):
    agent = server.api.connect(name=person)
    (task,) = server.api.webhook(agent, status("working", "Begun"))["tasks"]
    page = sign_in(new_page(viewport={"width": 390, "height": 600}), server, person)
    tab, elsewhere = page.context.new_page(), sign_in(new_page(), server, person)
    for each in tab, elsewhere:
        each.goto(f"{server.url}/conversations/{task['conversationId']}")

    page.goto(f"{server.url}/settings")
    change_password(page, "wrong")
    expect(page.locator(".field-error")).to_be_in_viewport(ratio=1)
    expect(page.get_by_label("Current password")).to_be_focused()

    change_password(page, PASSWORD)
    expect(page.get_by_text("Your password is changed")).to_be_visible()
    server.api.webhook(agent, status("input-required", "Still there?"))
    expect(elsewhere.get_by_text("access has ended")).to_be_visible()
    expect(tab.locator("#timeline")).to_contain_text("Still there?")
    expect(tab.get_by_text("has ended")).to_be_hidden()
