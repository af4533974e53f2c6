"""An agent that keeps sending something, but never its answer, holds nothing for ever."""

import time
from datetime import timedelta

import pytest
from django.utils import timezone

from taskbay.agents import registry
from taskbay.agents.credentials import set_credentials
from taskbay.agents.models import Agent
from taskbay.errors import Invalid
from taskbay.protocol.events import State
from taskbay.protocol.oauth2 import OAuthClient
from taskbay.tasks import discovery
from taskbay.tasks.models import Task
from taskbay.tasks.relay import follower
from tests.approvals.requests import say, served
from tests.console.pages import main_of
from tests.support.scripted import status_update, task
from tests.tasks.events import artifact, report, snapshot, status
from tests.tasks.relay.steps import answer, poll

TRICKLES = {
    "headers": lambda call: call.trickle_headers(),
    "comments": lambda call: call.trickle(b": wait\n\n"),
    "an event without end": lambda call: call.trickle(b"d"),
    "unknown events": lambda call: call.trickle(b'data: {"type": "PING"}\n\n'),
    "a body": lambda call: call.trickle(b" ", "application/json"),
    "an error": lambda call: call.trickle(b" ", "text/plain", 400),
}


@pytest.fixture
def hurry(settings, monkeypatch):
    """Shortens the deadline alone, so that a busy machine cannot pass for a silent agent."""

    def hurry(seconds=0.5):
        share = seconds / settings.TASKBAY_AGENT_TIMEOUT_SECONDS
        monkeypatch.setattr(follower, "FIRST_EVENT_TIMEOUTS", share)

    return hurry


@pytest.mark.parametrize("trickle", TRICKLES)
def test_a_send_without_a_first_event_becomes_uncertain(relay, scripted_agent, hurry, trickle):
    hurry()
    remote = scripted_agent(TRICKLES[trickle])
    command = relay.send(relay.connect(remote))
    assert (command.status, command.due_at) == ("uncertain", None)
    assert command.error == "The agent did not answer within 0.5 seconds."


def test_an_ag_ui_run_that_never_starts_becomes_uncertain(relay, scripted_agent, hurry):
    hurry()
    remote = scripted_agent(lambda call: call.reply({}, 405))
    agent = relay.connect(remote, protocol="ag-ui")
    remote.script = TRICKLES["comments"]
    command = relay.send(agent)
    assert (command.status, "did not answer within" in command.error) == ("uncertain", True)


def test_an_agent_that_shows_signs_of_life_has_longer_than_a_silent_one(
    relay, scripted_agent, settings
):
    def script(call):
        for _ in range(12):
            call.write(b" ", "application/json")
            time.sleep(0.1)
        call.result({"task": task("completed")})

    settings.TASKBAY_AGENT_TIMEOUT_SECONDS = 1
    command = relay.send(relay.connect(scripted_agent(script, streaming=False)))
    assert command.status == "succeeded"


def test_a_stream_has_no_deadline_after_its_first_event(relay, scripted_agent, hurry):
    def script(call):
        call.stream({"task": task()})
        time.sleep(1.7)
        call.stream(status_update("completed"))

    hurry(1.5)
    assert relay.send(relay.connect(scripted_agent(script))).task.state == State.COMPLETED


@pytest.mark.parametrize("trickle", ["a body", "unknown events"])
def test_a_poll_is_given_up_and_made_again(relay, scripted_agent, hurry, trickle):
    remote = scripted_agent(lambda call: call.result({"task": task()}))
    started = relay.send(relay.connect(remote)).task
    remote.script = TRICKLES[trickle]
    hurry()
    polled = relay.poll(started)
    assert (polled.lease, bool(polled.due_at), bool(polled.problem)) == (None, True, True)


def test_a_subscription_that_never_begins_gives_way_to_a_poll(relay, scripted_agent, hurry):
    states = iter(["working", "working", "completed"])

    def script(call):
        if call.method == "SubscribeToTask":
            return call.trickle(b": wait\n\n")
        return call.result(task(next(states)))

    started = relay.send(relay.connect(scripted_agent(script))).task
    hurry(1.5)
    assert relay.poll(started).state == State.COMPLETED


def test_a_langgraph_thread_that_trickles_holds_no_task(relay, scripted_agent, settings):
    def script(call):
        answers = {"info": {"flags": {}}, "search": [{"assistant_id": "a", "graph_id": "g"}]}
        answers |= {"runs": {"run_id": "r"}, "stream": {}}
        if (name := call.path.rpartition("/")[2]) in answers:
            return call.reply(answers[name])
        return call.trickle(b" ", "application/json")

    settings.TASKBAY_AGENT_TIMEOUT_SECONDS = 1.5
    command = relay.send(relay.connect(scripted_agent(script), protocol="langgraph"))
    assert (command.status, command.task.lease) == ("succeeded", None)


@pytest.mark.parametrize(
    ("protocol", "limit"),
    [
        ("a2a", "a2a.discovery.TIMEOUT_SECONDS"),
        ("ag-ui", "agui.connector.PROBE_SECONDS"),
        ("langgraph", "langgraph.assistants.PROBE_SECONDS"),
    ],
)
def test_a_card_is_not_waited_for_without_end(scripted_agent, monkeypatch, protocol, limit):
    monkeypatch.setattr(f"taskbay.protocol.connectors.{limit}", 0.3)
    remote = scripted_agent(TRICKLES["headers"], card_path=None)
    with pytest.raises(Invalid, match=r"0\.3 seconds"):
        registry.inspect(Agent(protocol=protocol), remote.url)


def test_a_token_is_not_waited_for_without_end(relay, scripted_agent, monkeypatch):
    monkeypatch.setattr("taskbay.protocol.oauth2.TIMEOUT_SECONDS", 0.3)
    remote, issuer = scripted_agent(), scripted_agent(TRICKLES["a body"])
    agent = relay.connect(remote)
    set_credentials(agent, "oauth2", "secret", client=OAuthClient(issuer.url, "taskbay"))
    agent.save()
    command = relay.send(agent)
    assert (command.status, remote.calls) == ("pending", [])
    assert "No access token" in command.error


def test_a_list_of_waiting_work_is_not_waited_for_without_end(relay, scripted_agent, monkeypatch):
    monkeypatch.setattr(discovery, "TIMEOUT_SECONDS", 0.3)
    discovery.discover(relay.connect(scripted_agent(TRICKLES["a body"])))
    assert "within 0.3 seconds" in Agent.objects.get().last_error


def test_only_news_breaks_an_agents_silence(admin, client):
    say(admin, served())
    asked = answer(snapshot("working"), artifact("So far"), status("working"))
    long_ago = timezone.now() - timedelta(hours=1)
    Task.objects.update(heard_at=long_ago, updated_at=long_ago)
    client.force_login(admin)

    def silence():
        return main_of(client.get(asked.get_absolute_url())).select_one("#status").text

    # As after a stream that Taskbay has given up on.
    poll(asked, snapshot("working", artifacts={"a": ["So far"]}))
    assert "Last heard from" in silence()
    assert Task.objects.get().heard_at == long_ago
    poll(asked, snapshot("working", artifacts={"a": ["So far, so good"]}))
    assert "Last heard from" not in silence()


def test_a_persons_reply_is_no_word_from_the_agent(agent, admin):
    asked = report(agent, status("input-required", "Well?"))
    say(admin, agent, task_id=asked.pk)
    replied = Task.objects.get()
    assert (replied.is_active, replied.heard_at) == (True, asked.heard_at)
