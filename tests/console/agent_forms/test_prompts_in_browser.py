"""Forms and approvals in Chromium, against the demo's agents on a real a2a-sdk server."""

import uuid

import pytest
from playwright.sync_api import expect

from taskbay.demo.agents import refund_desk, travel_desk
from taskbay.protocol.extensions import FORM, FORM_TYPE
from tests.approvals.requests import REFUND_FORM, approval_of, asking
from tests.support.api import text_of
from tests.support.browser import sign_in


@pytest.fixture
def connect(server, sdk_agent):
    def start(sample, **options):
        capabilities = sample.card["capabilities"] | {"streaming": True}
        remote = sdk_agent(sample.executor, capabilities=capabilities, **options)
        return remote, server.api.connect(remote.url)

    return start


def data_of(message):
    (part,) = message["parts"]
    return part["data"]


@pytest.mark.parametrize("version", ["1.0", "0.3"])
def test_forms_keep_input_and_errors_through_updates(server, connect, page, version):
    remote, agent = connect(travel_desk.SAMPLE, version=version)
    sign_in(page, server).goto(f"{server.url}/agents/{agent['id']}/new")
    logged = []
    page.on("console", lambda message: logged.append(message.text))
    page.get_by_role("button", name="Find a hotel").click()
    expect(page.get_by_text("This field is required.")).to_be_visible()
    assert logged == []
    page.get_by_label("City").select_option("Oslo")
    page.get_by_role("button", name="Find a hotel").click()

    page.get_by_label("Budget for a night").fill("20")
    page.get_by_label("With breakfast").uncheck()
    page.get_by_label("Guest").fill("Second op")
    page.get_by_role("button", name="Book the room").click()
    error = page.get_by_text("greater than or equal to 60")
    expect(error).to_be_visible()
    expect(page.get_by_label("Budget for a night")).to_be_focused()
    page.get_by_label("Other wishes").press_sequentially("Quiet")

    # A second task's events arrive, and then the question itself is drawn again.
    (task,) = server.api.read("/api/tasks", agentId=agent["id"])["items"]
    other = server.api.start(agent, "Toronto", conversationId=task["conversationId"])
    expect(page.get_by_text("office in Toronto")).to_be_visible()
    server.api.cancel(agent, other)
    expect(page.locator("[data-view=form]")).to_have_count(1)
    question = page.locator(".entry:has([data-view=form])")
    drawn = question.get_attribute("data-version")
    server.python(
        "from taskbay.tasks.changes import changing\n"
        f"with changing({task['conversationId']!r}) as change:\n"
        f"    change.moved(change.lock_task({task['id']!r}), 'TASK_STATE_INPUT_REQUIRED')"
    )
    expect(question).not_to_have_attribute("data-version", drawn)

    page.keyboard.type(" side\nHigh floor")
    expect(error).to_be_visible()
    page.get_by_label("Budget for a night").fill("120.5")
    page.get_by_role("button", name="Book the room").click()
    expect(page.get_by_text("booked, without breakfast")).to_be_visible()
    expect(page.locator("[data-view=form]")).to_have_count(0)
    expect(page.locator("#toast")).to_be_hidden()
    assert data_of(remote.messages[0]) == {"city": "Oslo", "nights": 2}
    assert data_of(remote.messages[-1]) == {
        "guest": "Second op",
        "room": "single",
        "budget": 120.5,
        "breakfast": False,
        "wishes": "Quiet side\nHigh floor",
    }


@pytest.mark.parametrize("has_pressed", [False, True])
def test_whoever_answers_second_is_told(server, page, has_pressed):
    agent = server.api.connect(name="Clerk", extensions=[FORM])
    event = asking({"data": REFUND_FORM, "mediaType": FORM_TYPE})
    (task,) = server.api.webhook(agent, event)["tasks"]
    sign_in(page, server).goto(f"{server.url}/conversations/{task['conversationId']}")
    page.get_by_label("Invoice").fill("7")
    delayed = []
    if has_pressed:
        page.route("**/form", lambda route: delayed.append(route))
        page.get_by_role("button", name="Submit").click()

    server.api.command(agent, text="Never mind", taskId=task["id"])
    expect(page.locator("[data-view=form]")).to_have_count(0)
    if has_pressed:
        delayed[0].continue_()
    expect(page.locator("#toast")).to_contain_text("already been answered")


@pytest.mark.parametrize("words", ["Which invoice?", "Still waiting."])
def test_typing_outlives_a_repeated_form_and_a_reload(server, page, words):
    agent = server.api.connect(name="Clerk", extensions=[FORM])
    form = {"data": REFUND_FORM, "mediaType": FORM_TYPE}
    (task,) = server.api.webhook(agent, asking("Which invoice?", form, id="first"))["tasks"]
    sign_in(page, server).goto(f"{server.url}/conversations/{task['conversationId']}")
    page.get_by_label("Invoice").fill("7")
    page.get_by_label("Urgent").check()
    version = page.locator("#live").get_attribute("data-version")
    server.api.webhook(agent, asking(words, form, id="second"))
    expect(page.locator("#live")).not_to_have_attribute("data-version", version)
    expect(page.get_by_label("Invoice")).to_have_value("7")
    expect(page.locator("#toast")).to_be_hidden()

    page.reload()
    page.get_by_label("Amount").fill("5")
    page.get_by_role("button", name="Submit").click()
    answer = server.api.wait_for_state(task, "working")["messages"][-1]
    assert data_of(answer) == {"invoice": 7, "amount": 5, "urgent": True}


def test_two_people_take_a_request_from_the_inbox_through_an_edit(server, connect, new_page):
    remote, agent = connect(refund_desk.SAMPLE)
    names = [f"{role}-{uuid.uuid4().hex[:8]}" for role in ("operator", "second-operator")]
    for name in names:
        server.add_user(name, "operator")
        server.api.grant(agent, name)
    server.python(
        "from taskbay.approvals.models import Policy\n"
        f"Policy.objects.create(agent_id={agent['id']!r}, two_people=True)"
    )
    approval = approval_of(server.api, task := server.api.start(agent, "Refund it"))
    editor, checker = (sign_in(new_page(), server, name) for name in names)
    for page in editor, checker:
        page.get_by_role("link", name="Refund it").click()
        page.get_by_role("link", name="Open the full page").click()
        expect(page).to_have_url(f"{server.url}/approvals/{approval['id']}")
        expect(page.get_by_text("High risk")).to_be_visible()

    checker.get_by_label("Reason").fill("Photos seen")
    editor.get_by_text("Edit first").click()
    editor.get_by_label("Amount in euros").fill("920.5")
    editor.keyboard.press("Enter")  # It must not press Approve, which would drop the edit.
    editor.get_by_role("button", name="Approve with these edits").click()
    expect(editor.get_by_text("It now needs a second person")).to_be_visible()

    expect(checker.locator(".diff ins")).to_have_text("920.5")
    expect(checker.get_by_text("edited after you opened it")).to_be_visible()
    checker.get_by_role("button", name="Approve", exact=True).click()
    expect(checker.get_by_text("you read revision 1")).to_be_visible()
    expect(checker.get_by_label("Reason")).to_have_value("Photos seen")
    assert len(remote.messages) == 1
    checker.get_by_role("button", name="Approve", exact=True).click()

    expect(editor.locator("[data-delivery]")).to_contain_text("Delivered to the agent")
    expect(editor.get_by_role("button", name="Reject")).to_be_hidden()
    done = server.api.wait_for_state(task, "completed")
    assert text_of(*done["artifacts"]) == "Refunded **€920.50**. The approval's digest matches."
    _, reply = remote.messages
    assert reply["metadata"]["approval"]["revisionDigest"] != approval["digest"]
