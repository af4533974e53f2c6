"""Which task a message from the composer goes to, while the conversation changes around it."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import sign_in
from tests.support.scripted import status_update
from tests.support.waiting import wait_for
from tests.tasks.events import message


@pytest.fixture
def heard():
    return []


@pytest.fixture
def agent(server, scripted_agent, heard):
    """A new task is named by its first message and asks a question. A reply ends it."""

    def script(call):
        if not (sent := call.json["params"].get("message")):
            return call.error(-32603, "Not now")
        text, name = sent["parts"][0]["text"], sent.get("taskId")
        heard.append((name, text))
        asks = {"state": "TASK_STATE_INPUT_REQUIRED", "message": message(f"About {text}?")}
        status = {"state": "TASK_STATE_COMPLETED"} if name else asks
        return call.result({"task": {"id": name or text, "contextId": "c", "status": status}})

    return server.api.connect(scripted_agent(script, streaming=False).url)


def composer_of(server, page, task):
    sign_in(page, server).goto(f"{server.url}/conversations/{task['conversationId']}")
    return page.get_by_label("Message", exact=True)


def destination(page):
    return page.locator("[name=reply_to] option:checked")


@pytest.mark.parametrize(
    ("choice", "task"),
    [(None, "First"), ("Reply to First", "First"), ("Start a new task instead", None)],
)
def test_a_new_question_does_not_take_the_draft(server, page, agent, heard, choice, task):
    first = server.api.start(agent, "First")
    box = composer_of(server, page, first)
    if choice:
        page.get_by_label("Where the next message goes").select_option(label=choice)
    box.fill("Yes")
    server.api.start(agent, "Second", conversationId=first["conversationId"])
    expect(page.get_by_text("About Second?")).to_be_visible()
    expect(destination(page)).to_have_text(choice or "Reply to First")
    box.press("Enter")
    assert wait_for(lambda: heard[2:]) == [(task, "Yes")]


def test_a_draft_whose_question_was_answered_goes_nowhere_unasked(server, page, agent, heard):
    first = server.api.start(agent, "Production")
    second = server.api.start(agent, "Staging", conversationId=first["conversationId"])
    box = composer_of(server, page, first)
    box.fill("Drop it")
    server.api.command(agent, text="No", taskId=second["id"])
    expect(page.locator("#timeline")).to_contain_text("Completed")
    box.press("Enter")
    expect(page.locator("#composer [role=alert]")).to_contain_text("already been answered")
    assert (box.input_value(), heard[3:]) == ("Drop it", [])

    expect(destination(page)).to_have_text("Choose where this goes…")
    with page.expect_response("**/send") as second_try:
        box.press("Enter")
    assert second_try.value.status == 409

    page.get_by_role("button", name="Reply to this").click()
    expect(destination(page)).to_have_text("Reply to Production")
    page.keyboard.press("Enter")
    assert wait_for(lambda: heard[3:]) == [("Production", "Drop it")]


def test_a_reply_whose_acknowledgement_was_lost_can_be_tried_again(server, page, agent, heard):
    box = composer_of(server, page, server.api.start(agent, "First"))
    url = page.locator("#composer").get_attribute("action")
    page.route(f"**{url}", lambda route: (route.fetch(), route.abort()), times=1)
    box.fill("Yes")
    box.press("Enter")
    expect(page.locator("#toast")).to_contain_text("try again")
    expect(page.locator("#timeline")).to_contain_text("Completed")
    box.press("Enter")
    expect(box).to_have_value("")
    assert heard[1:] == [("First", "Yes")]


@pytest.fixture
def idle(server, page, agent):
    """The composer of a conversation with no open task, and that conversation's id."""
    first = server.api.start(agent, "First")
    server.api.command(agent, text="Done", taskId=first["id"])
    box = composer_of(server, page, first)
    expect(page.locator("#timeline")).to_contain_text("Completed")
    return box, first["conversationId"]


def test_a_discarded_draft_does_not_steer_the_next(server, page, agent, heard, idle):
    box, conversation = idle
    box.fill("Also")
    server.api.start(agent, "Second", conversationId=conversation)
    expect(page.get_by_text("About Second?")).to_be_visible()
    box.fill("")
    box.fill("Yes")
    box.press("Enter")
    assert wait_for(lambda: heard[3:]) == [("Second", "Yes")]


def test_a_question_that_overtakes_the_acknowledgement_is_answered(page, heard, idle):
    box, _ = idle
    held = []
    url = page.locator("#composer").get_attribute("action")
    page.route(f"**{url}", lambda route: held.append((route, route.fetch())), times=1)
    box.fill("Second")
    box.press("Enter")
    expect(page.get_by_text("About Second?")).to_be_visible()
    ((route, response),) = wait_for(lambda: page.evaluate("0") or held)  # Lets Playwright run.
    route.fulfill(response=response)
    expect(box).to_have_value("")
    box.fill("Yes")
    box.press("Enter")
    assert wait_for(lambda: heard[3:]) == [("Second", "Yes")]


def test_what_follows_an_answer_is_not_aimed_at_its_question(server, page, agent, heard):
    page.route_web_socket("**/ws/conversations/*", lambda _: None)  # The page hears nothing.
    box = composer_of(server, page, server.api.start(agent, "First"))
    for text in "Yes", "Thanks":
        box.fill(text)
        box.press("Enter")
        expect(box).to_have_value("")
    assert wait_for(lambda: heard[2:]) == [(None, "Thanks")]


def test_the_inbox_opens_the_task_that_was_clicked(server, page, agent):
    first = server.api.start(agent, "Aardvark")
    server.api.start(agent, "Zebra", conversationId=first["conversationId"])
    sign_in(page, server).get_by_role("link", name="Aardvark", exact=True).click()
    page.get_by_role("link", name="Open the full page").click()
    expect(destination(page)).to_have_text("Reply to Aardvark")


def test_a_question_comes_before_any_number_of_working_tasks(server, page):
    events = [status_update("input_required", "Which region?", "asks")]
    events += [status_update("working", "Busy", f"works-{n}") for n in range(10)]
    for event in events:
        event["statusUpdate"]["contextId"] = "shared"
    asking, *_ = server.api.webhook(server.api.connect(name="Script"), events)["tasks"]
    composer_of(server, page, asking)
    expect(destination(page)).to_have_text("Reply to asks")


def test_a_draft_begun_before_a_question_is_not_its_answer(server, page, agent, heard, idle):
    box, conversation = idle
    box.fill("Also this")
    server.api.start(agent, "Second", conversationId=conversation)
    expect(page.get_by_text("About Second?")).to_be_visible()
    box.press("Enter")
    assert wait_for(lambda: heard[3:]) == [(None, "Also this")]


def test_a_draft_for_a_working_program_is_not_the_answer_to_its_question(server, page):
    agent = server.api.connect(name="Script")
    (task,) = server.api.webhook(agent, status_update("working", "Busy"))["tasks"]
    box = composer_of(server, page, task)
    box.fill("Yes, carry on")
    server.api.webhook(agent, status_update("input_required", "Delete it all?"))
    expect(page.get_by_text("Delete it all?")).to_be_visible()
    box.press("Enter")
    expect(page.locator("#composer [role=alert]")).to_contain_text("asked something else")
    server.api.wait_for_state(task, "input_required")


def notification_link(server, task):
    """As an email or a channel has it."""
    return wait_for(
        lambda: server.python(
            "from taskbay.notifications.models import Notice\n"
            f"for each in Notice.objects.filter(task={task['id']!r}, topic='question')[:1]:\n"
            "    print(each.get_absolute_url())"
        ).strip()
    )


@pytest.mark.parametrize("is_stale", [False, True])
def test_a_notification_opens_its_own_question(server, page, agent, heard, is_stale):
    first = server.api.start(agent, "Staging")
    server.api.start(agent, "Production", conversationId=first["conversationId"])
    link = notification_link(server, first)
    if is_stale:
        server.api.settled(server.api.command(agent, text="No", taskId=first["id"]))
    composer_of(server, page, first).fill("A leftover")
    page.goto(server.url + link)
    page.reload()
    box = page.get_by_label("Message", exact=True)
    box.fill("")
    box.fill("yes")
    if not is_stale:
        expect(box).to_have_accessible_description("In answer to: About Staging?")
    box.press("Enter")
    if is_stale:
        expect(page.locator("#composer [role=alert]")).to_contain_text("answered by admin")
    assert wait_for(lambda: heard[2:]) == [("Staging", "No" if is_stale else "yes")]


def test_typing_goes_on_unbroken_after_the_first_message(server, page, agent, heard):
    sign_in(page, server).goto(f"{server.url}/agents/{agent['id']}/new")
    box = page.get_by_label("Message", exact=True)
    box.fill("First")
    box.press("Enter")
    page.keyboard.type("do not approve this", delay=60)
    expect(page.get_by_text("About First?")).to_be_visible()
    assert "/conversations/" in page.url
    page.keyboard.press("Enter")
    assert wait_for(lambda: heard[1:]) == [(None, "do not approve this")]
    expect(page.locator("#timeline .sent")).to_have_count(2)


def test_a_sentence_typed_outside_the_composer_is_not_cut_short(server, page, agent):
    box = composer_of(server, page, server.api.start(agent, "First"))
    page.locator("h1").click()
    page.keyboard.type("do not approve this")
    expect(box).to_have_value("")


def test_a_draft_survives_a_reload_with_its_target(server, page, agent, heard):
    first = server.api.start(agent, "First")
    box = composer_of(server, page, first)
    box.fill("Half a thought")
    server.api.start(agent, "Second", conversationId=first["conversationId"])
    page.reload()
    expect(box).to_have_value("Half a thought")
    box.press("Enter")
    assert wait_for(lambda: heard[2:]) == [("First", "Half a thought")]
    expect(box).to_have_value("")
    page.reload()
    expect(destination(page)).to_have_text("Reply to Second")
    expect(box).to_have_value("")


def test_an_answer_that_was_refused_at_once_can_be_typed_again(server, page, scripted_agent):
    replies = []

    def script(call):
        sent = call.json["params"].get("message", {})
        if sent.get("taskId"):
            replies.append(sent["parts"][0]["text"])
        if not sent or sent.get("taskId"):
            return call.error(-32602, "Yes or no?")
        asks = {"state": "TASK_STATE_INPUT_REQUIRED", "message": message("Ship?")}
        return call.result({"task": {"id": "t", "contextId": "c", "status": asks}})

    agent = server.api.connect(scripted_agent(script, streaming=False).url)
    box, held = composer_of(server, page, server.api.start(agent, "Go")), []
    page.route("**/send", lambda route: held.append((route, route.fetch())), times=1)
    box.fill("Yse")
    box.press("Enter")
    expect(page.get_by_text("The agent refused this")).to_be_visible()
    ((route, response),) = wait_for(lambda: page.evaluate("0") or held)  # Lets Playwright run.
    route.fulfill(response=response)
    expect(box).to_have_value("")
    box.fill("Yes")
    box.press("Enter")
    assert wait_for(lambda: replies[1:]) == ["Yes"]
