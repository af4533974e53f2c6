from playwright.sync_api import expect

from tests.support.browser import sign_in
from tests.tasks.events import status


def test_a_due_time_is_local_and_notes_arrive_while_one_is_typed(server, new_page):
    agent = server.api.connect(name="Covered")
    (task,) = server.api.webhook(agent, status("input-required", "Ship it?"))["tasks"]
    path = f"/api/tasks/{task['id']}"
    page = sign_in(new_page(timezone_id="Asia/Tokyo"), server)
    page.goto(f"{server.url}/tasks/{task['id']}")

    page.get_by_role("button", name="Assign").click()
    page.get_by_label("Due").fill("2040-01-01T09:00")
    page.get_by_label("Due").press("Enter")
    expect(page.locator("#holder")).to_contain_text("Due in")
    assert server.api.read(f"{path}/assignment")["dueAt"] == "2040-01-01T00:00:00+00:00"
    page.get_by_role("button", name="Assign").click()
    expect(page.get_by_label("Due")).to_be_visible()
    expect(page.get_by_label("Due")).to_have_value("2040-01-01T09:00")
    page.keyboard.press("Escape")

    page.get_by_text("Add a note").click()
    page.get_by_label("Write to your colleagues").fill("Ask @ghost")
    server.api.post(f"{path}/notes", json={"text": "From elsewhere"})
    expect(page.locator(".note-text")).to_have_text(["From elsewhere"])
    page.get_by_role("button", name="Add note").click()
    expect(page.locator(".note-text")).to_have_text(["From elsewhere", "Ask @ghost"])
    expect(page.get_by_text("@ghost reached nobody")).to_be_visible()
    expect(page.get_by_label("Write to your colleagues")).to_be_empty()
