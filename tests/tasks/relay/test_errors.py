"""What an error says of a request's fate, of a task, and of the agent's health."""

import itertools
import json
from datetime import timedelta

import pytest
from django.utils import timezone
from django.utils.http import http_date

from taskbay.agents import registry
from taskbay.agents.models import Agent
from taskbay.tasks import quotas
from taskbay.tasks.models import Task
from tests.support.scripted import task
from tests.tasks.relay.test_relay import Counting

pytestmark = pytest.mark.one_profile

NGINX = b"<html><head><title>502 Bad Gateway</title></head><body><h1>502</h1></body></html>"
GATEWAY_404S = [
    {"message": "no Route matched with those values"},
    {"message": "Route GET:/v1/tasks/task-1 not found", "error": "Not Found"},
    {"error": {"code": 404, "status": "NOT_FOUND", "message": "Requested entity was not found."}},
    {"detail": "Not Found"},
]


def answers(status, body=None, **headers):
    named = {name.replace("_", "-"): str(value) for name, value in headers.items()}
    content = json.dumps(body or {"message": "Not now"}).encode()
    return lambda call: call.write(content, "application/json", status, named)


def error(code):
    return {"error": {"code": code, "message": "Not now"}}


def works(call):
    call.result({"task": task()})


def finishes(call):
    call.result({"task": task("completed")})


def seconds_until(row):
    return (row.due_at - timezone.now()) / timedelta(seconds=1)


def langgraph(otherwise):
    def script(call):
        known = {"info": {"flags": {}}, "search": [{"assistant_id": "a", "graph_id": "g"}]}
        name = call.path.rpartition("/")[2]
        return call.reply(known[name]) if name in known else otherwise(call)

    return script


@pytest.fixture(params=["a2a", "ag-ui", "langgraph"])
def agent_that(request, relay, scripted_agent):
    """An agent of each protocol, whose messages are answered by a script."""

    def connect(script):
        remote = scripted_agent(langgraph(answers(405)))
        agent = relay.connect(remote, protocol=request.param)
        remote.script = script
        return agent

    return connect


# Sends


@pytest.mark.parametrize(
    ("script", "status"),
    [
        (answers(500), "uncertain"),
        (answers(500, Retry_After=1), "uncertain"),
        (answers(503), "uncertain"),
        (answers(503, Retry_After="soon"), "uncertain"),
        (answers(503, Retry_After=1), "pending"),
        (answers(429), "pending"),
        (answers(400), "rejected"),
        (answers(501), "rejected"),
    ],
)
def test_a_status_says_whether_work_may_have_begun(relay, agent_that, script, status):
    command = relay.send(agent_that(script))
    assert (command.status, "Not now" in command.error) == (status, True)


@pytest.mark.parametrize(
    ("script", "status"),
    [
        (answers(200, error(-32603)), "uncertain"),
        (answers(200, error(-32006)), "uncertain"),
        (answers(400, error(-32603)), "uncertain"),
        (lambda call: call.write(f"data: {json.dumps(error(500))}\n\n".encode()), "uncertain"),
        (answers(200, error(-32602)), "rejected"),
        (answers(500, error(-32602)), "rejected"),
    ],
)
def test_an_errors_own_code_says_more_than_its_status(relay, scripted_agent, script, status):
    command = relay.send(relay.connect(scripted_agent(script)))
    assert (command.status, "Not now" in command.error) == (status, True)


@pytest.mark.parametrize("spell", [str, lambda wait: http_date(timezone.now().timestamp() + wait)])
def test_a_send_that_was_not_taken_waits_as_long_as_it_was_asked_to(relay, scripted_agent, spell):
    remote = scripted_agent(answers(503, Retry_After=spell(200)))
    command = relay.send(relay.connect(remote))
    assert 150 < seconds_until(command) <= 200
    remote.script = finishes
    command = relay.try_again(command)
    assert (command.status, command.error, len(remote.calls)) == ("succeeded", "", 2)


@pytest.mark.parametrize("wait", [3600, "9" * 400])
def test_a_send_fails_at_once_if_the_wait_is_too_long(relay, scripted_agent, wait):
    command = relay.send(relay.connect(scripted_agent(answers(429, Retry_After=wait))))
    assert (command.status, "more than 5 minutes" in command.error) == ("failed", True)


def test_an_agent_that_is_always_busy_gets_seven_tries(relay, scripted_agent):
    remote = scripted_agent(answers(429, Retry_After=0))
    command = relay.send(relay.connect(remote))
    while command.status == "pending":
        command = relay.try_again(command)
    assert (command.status, len(remote.calls)) == ("failed", 7)


@pytest.mark.parametrize("content_type", ["text/html", "text/plain"])
def test_a_proxys_page_is_not_quoted(relay, agent_that, content_type):
    command = relay.send(agent_that(lambda call: call.write(NGINX, content_type, 502)))
    assert command.error == "The agent answered HTTP 502: Bad Gateway."
    assert Agent.objects.get().last_error == command.error


# Polls


@pytest.mark.parametrize(
    ("status", "asked", "waits"), [(429, 200, 200), (500, 200, 200), (503, 9999, 300)]
)
def test_a_poll_waits_as_long_as_it_was_asked_to(relay, scripted_agent, status, asked, waits):
    remote = scripted_agent(works, streaming=False)
    started = relay.send(relay.connect(remote)).task
    remote.script = answers(status, Retry_After=asked)
    assert waits - 50 < seconds_until(relay.poll(started)) <= waits


@pytest.mark.parametrize("dialect", ["HTTP+JSON 1.0", "HTTP+JSON 0.3"])
def test_a_gateways_404_passes(relay, scripted_agent, dialect):
    remote = scripted_agent(works, streaming=False)
    started = relay.send(relay.connect(remote, dialect)).task
    for body in GATEWAY_404S:
        remote.script = answers(404, body)
        polled = relay.poll(started)
        assert (polled.forgotten, bool(polled.due_at)) == (False, True)
        assert "HTTP 404" in polled.problem
    remote.script = finishes
    assert relay.poll(started).is_finished


def test_only_langgraph_itself_can_say_that_a_thread_is_gone(relay, scripted_agent):
    remote = scripted_agent(langgraph(lambda call: call.reply({"run_id": "r"})))
    started = relay.send(relay.connect(remote, protocol="langgraph")).task
    for body in GATEWAY_404S:
        remote.script = answers(404, body)
        assert not relay.poll(started).forgotten
    remote.script = answers(404, {"detail": "Thread with ID 1 not found"})
    assert relay.poll(started).forgotten


@pytest.mark.parametrize("version", ["1.0", "0.3"])
@pytest.mark.parametrize("binding", ["JSONRPC", "HTTP+JSON"])
def test_the_official_sdk_says_that_it_has_no_such_task(relay, sdk_agent, binding, version):
    (counting := Counting()).stop.set()
    remote = sdk_agent(counting, binding=binding, version=version)
    started = relay.send(relay.connect(remote)).task
    Task.objects.update(remote_id="gone", state="TASK_STATE_WORKING", finished_at=None)
    assert relay.poll(started).forgotten


def test_the_sdk_of_0_3_says_so_in_words_alone(relay, scripted_agent):
    remote = scripted_agent(works, streaming=False)
    started = relay.send(relay.connect(remote, "HTTP+JSON 0.3")).task
    remote.script = answers(404, {"message": "Task not found"})
    assert relay.poll(started).forgotten


# Health


def health():
    return Agent.objects.get().last_error


@pytest.mark.parametrize("status", [401, 403, 404, 500])
def test_an_agent_that_takes_no_message_is_failing_whatever_its_card(relay, agent_that, status):
    def script(call):
        is_message = call.verb == "POST" and not call.path.endswith("/search")
        return answers(status)(call) if is_message else langgraph(answers(405))(call)

    relay.send(agent := agent_that(script))
    registry.refresh_card(agent)
    assert f"HTTP {status}" in health()


def test_an_agent_that_refuses_one_message_is_not_failing(relay, scripted_agent):
    relay.send(relay.connect(scripted_agent(answers(200, error(-32005)))))
    assert health() == ""


def test_a_card_that_fails_and_comes_back_disproves_no_failed_message(relay, scripted_agent):
    relay.send(agent := relay.connect(remote := scripted_agent(answers(401))))
    for path in "/elsewhere", remote.card_path:
        remote.card_path = path
        registry.refresh_card(agent)
    assert "HTTP 401" in health()
    remote.script = answers(200, error(-32005))
    relay.send(agent)
    assert health() == ""


def test_an_agent_that_has_answered_is_failing_no_more(relay, scripted_agent):
    remote = scripted_agent(answers(502))
    relay.send(agent := relay.connect(remote))
    assert health()
    remote.script = finishes
    relay.send(agent)
    assert health() == ""


def test_new_credentials_are_judged_by_the_next_card(relay, scripted_agent):
    relay.send(agent := relay.connect(scripted_agent(answers(401))))
    registry.change_credentials(agent, "bearer", "new")
    registry.refresh_card(agent)
    assert health() == ""


def test_a_poll_shows_that_an_agent_is_back(relay, scripted_agent):
    agent = relay.connect(scripted_agent(works, streaming=False))
    started = relay.send(agent).task
    registry.note_error(agent, "Could not connect.")
    relay.poll(started)
    assert health() == ""


def test_messages_outside_any_task_end_at_the_quota(relay, scripted_agent, admin):
    def chatter(call):
        for number in itertools.count():
            said = {"messageId": str(number), "role": "ROLE_AGENT", "parts": [{"text": "x" * 9999}]}
            call.stream({"message": said})

    quotas.set_limits(agent := relay.connect(scripted_agent(chatter)), by=admin, task_mb=1)
    command = relay.send(agent)
    assert (command.status, command.lease, command.due_at) == ("succeeded", None, None)
    assert "quota of 1 MB" in command.error
    assert command.conversation.received_bytes <= 1024 * 1024
