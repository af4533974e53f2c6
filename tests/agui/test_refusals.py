"""What is refused gets the API's error in place of a stream, and sends nothing."""

import json

import pytest
from django.test import Client

from taskbay.accounts.tokens import issue_token
from taskbay.agents import registry
from taskbay.agents.access import give_grant
from taskbay.agents.models import Agent, Grant
from taskbay.protocol import extensions
from taskbay.tasks.models import Command
from tests.agui.streams import run_input
from tests.tasks.events import report, status

IMAGE = {"type": "image", "source": {"type": "url", "value": "https://example.com/a.png"}}


@pytest.fixture(autouse=True)
def _enabled(settings):
    settings.A2A_AGUI_ENABLED = True


@pytest.fixture
def agent(db, scripted_agent):
    remote = scripted_agent(
        skills=[{"id": name, "name": name} for name in ("book", "pay")],
        capabilities={"extensions": [{"uri": extensions.SKILL_ROUTING}]},
    )
    registry.inspect(agent := Agent(), remote.url)
    registry.connect(agent)
    return agent


@pytest.fixture
def send(client, agent, admin):
    """Gives the status and the error's code, or None once a stream would begin."""

    def send(body, user=admin, query="", **headers):
        headers = {"Authorization": f"Bearer {issue_token(user)}"} | headers
        before = Command.objects.count()
        path = f"/api/agents/{agent.pk}/ag-ui{query}"
        response = client.post(path, json.dumps(body), "application/json", headers=headers)
        if response.streaming:
            return None
        assert Command.objects.count() == before
        send.message = response.json()["error"]["message"]
        return response.status_code, response.json()["error"]["code"]

    return send


@pytest.fixture
def paused(agent):
    event = status("input-required", "How many?")
    event["statusUpdate"]["contextId"] = "thread"
    return report(agent, event)


def resuming(task, turn=0, thread="thread", **entry):
    entry = {"interruptId": f"{task.pk}:{turn}", "status": "resolved", "payload": "Two"} | entry
    return run_input(threadId=thread, resume=[entry])


def test_the_route_is_off_unless_asked_for(send, settings):
    settings.A2A_AGUI_ENABLED = False
    assert send(run_input()) == (404, "not_found")


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ([], "The body"),
        (run_input(threadId=""), "threadId"),
        (run_input(runId=7), "runId"),
        (run_input(runId="r" * 401), "runId"),
        (run_input(messages=[]), "role user"),
        (run_input(messages=["Hi"]), "messages[0]"),
        (run_input(None), "messages[0].content"),
        (run_input(" "), "empty"),
        (run_input([{"type": "text", "text": "See"}, IMAGE]), "content[1] is not text"),
        (run_input(resume=[{"interruptId": "a", "status": "done"}]), "resume[0].status"),
        (run_input(resume=[{"interruptId": "a", "status": "cancelled"}] * 2), "exactly one"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_named(send, body, named):
    assert send(body)[0] == 400
    assert named in send.message


def test_only_the_last_user_text_counts(send):
    body = run_input([IMAGE], tools=7, context=7, state=7, forwardedProps={"skillId": "pay"})
    parts = [{"type": "text", "text": text} for text in ("a\x00", "\ud83d")]
    body["messages"] += [{"role": "user", "content": parts}, {"role": "assistant", "id": "a"}]
    assert send(body | {"threadId": "\x00\ud83d", "runId": "\x00\ud83d"}) is None
    command = Command.objects.get()
    assert (command.parts[0]["text"], command.skill_id) == ("a\x00\n\n\ud83d", "")


@pytest.mark.parametrize("origin", ["https://elsewhere.example", "http://testserver:81", "null"])
def test_another_origin_is_refused_even_with_a_token(send, origin):
    assert send(run_input(), Origin=origin) == (403, "cross_origin")
    assert send(run_input(), Origin="http://testserver") is None


def test_a_session_needs_its_csrf_token(agent, admin):
    browser = Client(enforce_csrf_checks=True)
    request = f"/api/agents/{agent.pk}/ag-ui", run_input(), "application/json"
    assert browser.get(request[0]).status_code == 405
    assert browser.post(*request).status_code == 401
    browser.force_login(admin)
    assert browser.post(*request).json()["error"]["code"] == "csrf_failed"
    browser.cookies["csrftoken"] = token = "t" * 32
    assert browser.post(*request, headers={"X-CSRFToken": token}).streaming


def test_a_run_needs_a_grant_to_operate(send, agent, operator, viewer):
    assert send(run_input(), operator) == (404, "not_found")
    give_grant(agent, operator, "read")
    give_grant(agent, viewer, "operate")
    assert send(run_input(), operator) == send(run_input(), viewer) == (403, "forbidden")


def test_a_grant_on_one_skill_only_starts_threads(send, agent, operator, paused):
    give_grant(agent, operator, "operate", "book")
    body = run_input()
    assert send(body, operator) is None
    assert Command.objects.get().skill_id == "book"
    assert send(body, operator) is None
    for existing in run_input(threadId=body["threadId"]), resuming(paused):
        assert send(existing, operator) == (403, "forbidden")

    give_grant(agent, operator, "operate", "pay")
    assert send(run_input(), operator) == (403, "forbidden")
    assert send(run_input(), operator, "?skillId=pay") is None
    Grant.objects.filter(skill_id="book").delete()
    assert send(body, operator) == (404, "not_found")


def test_runs_count_as_sends_and_replays_do_not(send, settings):
    settings.TASKBAY_SENDS_PER_MINUTE = 1
    assert [send(body := run_input()), send(body)] == [None, None]
    assert (429, "rate_limited") in [send(run_input()), send(run_input())]


def test_a_run_id_stands_for_one_content(send):
    assert send(body := run_input("One")) is None
    for other in {"threadId": "other"}, {"messages": run_input("Two")["messages"]}:
        assert send(body | other) == (409, "key_reused")


def test_a_resume_must_answer_the_threads_open_interrupt(send, paused):
    assert send(run_input(threadId="thread")) == (409, "interrupt_open")
    assert send(resuming(paused, interruptId="\x00")) == (409, "unknown_interrupt")
    assert send(resuming(paused, thread="other")) == (409, "unknown_interrupt")
    assert send(resuming(paused, turn=1)) == (409, "answered")
    assert send(resuming(paused, payload=None)) == (400, "invalid")
    assert send(resuming(paused, payload={"seats": 2})) is None
    assert Command.objects.get().parts[0]["data"] == {"seats": 2}
    assert send(resuming(paused)) == (409, "answered")
