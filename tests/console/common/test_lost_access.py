"""Pages that are open while their reader's access changes."""

import uuid

import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import expect

from console.inbox import shown_rows
from taskbay.agents.access import give_grant
from taskbay.tasks.models import Conversation
from tests.approvals.requests import ask, program
from tests.console.pages import add_task, main_of
from tests.support.browser import sign_in
from tests.support.scripted import status_update, task
from tests.tasks.events import report, status


@pytest.mark.parametrize("path", ["/conversations", "/tasks", "/search?q=nightly", "/agents"])
def test_a_list_is_outdated_once_a_row_may_no_longer_be_read(client, operator, agent, path):
    grant = give_grant(agent, operator, "read")
    report(agent, status("working", "Nightly"))
    client.force_login(operator)
    results = main_of(client.get(path)).select_one("[data-watch]")
    groups = results["data-watch"].split(":")[1:]
    assert (shown_rows.stamp(operator, groups), results["data-source"]) == ("", path)
    grant.delete()
    assert shown_rows.stamp(operator, groups) != results["data-stamp"]


def test_a_conversation_that_became_private_is_lost_even_to_an_admin(admin, operator, agent):
    shown = [f"task={add_task(agent, 'Task', started_by=operator).pk}"]
    assert not shown_rows.stamp(admin, shown)
    Conversation.objects.update(private=True)
    assert shown_rows.stamp(admin, shown)


def needs_of(response):
    return BeautifulSoup(response.text, "html.parser").body["data-also-watch"].split(":")[1:]


@pytest.mark.parametrize("path", ["/audit", "/people"])
def test_an_admins_page_is_lost_with_the_role(admin_client, admin, operator, path):
    needs = needs_of(admin_client.get(path))
    assert [shown_rows.stamp(user, needs) for user in (admin, operator)] == ["", "lost"]


def test_a_settled_approvals_page_is_lost_with_the_grant(client, operator):
    approval = ask(program())
    report(approval.agent, status("completed"))
    grant = give_grant(approval.agent, operator, "read")
    client.force_login(operator)
    needs = needs_of(client.get(approval.get_absolute_url()))
    assert not shown_rows.stamp(operator, needs)
    grant.delete()
    assert shown_rows.stamp(operator, needs)


def test_open_pages_follow_a_grant(server, scripted_agent, page):
    api, name = server.api, f"member-{uuid.uuid4().hex[:8]}"
    remote = scripted_agent(lambda call: call.stream({"task": task()}, status_update("completed")))
    kept, lowered = api.connect(remote.url), api.connect(remote.url)
    server.create_user(name, "operator")
    for agent in kept, lowered:
        api.grant(agent, name)
    api.start(kept, "Kept title")
    started = api.wait_for_state(api.start(lowered, "Revoked title"), "completed")

    sign_in(page, server, name).goto(f"{server.url}/conversations/{started['conversationId']}")
    page.locator("#composer textarea").fill("Half a thought")
    new, listing = page.context.new_page(), page.context.new_page()
    new.goto(f"{server.url}/agents/{lowered['id']}/new")
    listing.goto(f"{server.url}/conversations")
    expect(listing.locator(".row-link")).to_have_count(2)

    grant = api.grant(lowered, name, "read")
    expect(page.get_by_text("You can read this conversation, but not write")).to_be_visible()
    expect(page.locator("#composer")).to_have_count(0)
    expect(new).to_have_url(f"{server.url}/agents/{lowered['id']}")
    api.grant(lowered, name)
    expect(page.locator("#composer textarea")).to_have_value("Half a thought")
    page.close()

    api.delete(f"/api/agents/{lowered['id']}/grants/{grant['id']}")
    expect(listing.locator(".row-link")).to_have_text(["Kept title"])

    user = api.read("/api/users", username=name)["items"][0]
    api.patch(f"/api/users/{user['id']}", json={"role": "admin"}).raise_for_status()
    listing.goto(f"{server.url}/audit")
    api.patch(f"/api/users/{user['id']}", json={"role": "operator"}).raise_for_status()
    expect(listing.get_by_role("heading", name="You may not do that")).to_be_visible()
