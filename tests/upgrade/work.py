"""Work that waits across the upgrade.

Each function is one test. Up to its `yield` it talks to the released program, and from there on to
this checkout. Its decorator says when the first half runs.
"""

import threading

import httpx

from tests.support.api import body_of, text_of
from tests.support.scripted import Call, ScriptedAgent, chunk, status_update, task
from tests.support.waiting import PATIENCE, wait_for
from tests.upgrade import agents
from tests.upgrade.agents import CalledAgent, text, update

AT_REST = []
IN_FLIGHT = []


def at_rest(function):
    """It stays as it is until somebody acts, so it is also compared, as content is."""
    AT_REST.append(function)
    return function


def in_flight(function):
    """It moves on by itself, so it begins just before the stop, with agents of its own."""
    IN_FLIGHT.append(function)
    return function


def ask(site, *parts):
    """A called agent, and a task of its that waits with these parts."""
    remote = CalledAgent("input_required", *parts)
    agent = site.connect(remote)
    return remote, agent, site.api.wait_for_state(site.api.start(agent, "Begin"), "input_required")


def the_reply(site, remote, asked):
    """The one message that the agent got for the task, which that completed."""
    site.api.wait_for_state(asked, "completed")
    _, reply = remote.messages
    assert reply["taskId"] == asked["remoteId"]
    return reply


@at_rest
def question_of_a_called_agent(site):
    remote, agent, asked = ask(site, text("Which colour?"))
    site.expect("/inbox", "Which colour?")
    yield
    site.send(agent, "Teal", taskId=asked["id"])
    assert text_of(the_reply(site, remote, asked)) == "Teal"


@at_rest
def question_of_a_program(site):
    agent = site.program("Nightly build")
    asked = site.report(agent, update("input_required", text("Ship it?")))
    yield
    site.send(agent, "Yes", taskId=asked["id"])
    assert [text_of(each["message"]) for each in site.collect(agent)] == ["Yes"]
    assert site.report(agent, update("completed"))["id"] == asked["id"]
    site.api.wait_for_state(asked, "completed")


@in_flight
def uncollected_answer(site):
    agent = site.program("Slow reader")
    asked = site.report(agent, update("input_required", text("Go on?")))
    command = site.send(agent, "Go on", taskId=asked["id"])
    yield
    assert site.api.read(f"/api/commands/{command['id']}")["status"] == "pending"
    assert [text_of(each["message"]) for each in site.collect(agent)] == ["Go on"]
    assert site.api.settled(command)["status"] == "succeeded"
    site.api.wait_for_state(asked, "working")


@at_rest
def form(site):
    remote, _, asked = ask(site, agents.form("Scale the workers"))
    site.expect(asked, "Scale the workers")
    yield
    site.fill_in(asked, "Replicas", "12", "Submit")
    assert [part["data"] for part in the_reply(site, remote, asked)["parts"]] == [{"replicas": 12}]


@at_rest
def surface(site):
    remote, _, asked = ask(site, agents.surface("Guest", "Reserve"))
    site.expect(asked, "Guest", "Reserve")
    yield
    site.fill_in(asked, "Guest", "Ada", "Reserve")
    (part,) = the_reply(site, remote, asked)["parts"]
    assert [each["action"]["context"] for each in part["data"]] == [{"value": "Ada"}]


@at_rest
def component_tree(site):
    remote, _, asked = ask(site, agents.tree("Region", "Roll out"))
    site.expect(asked, "Region", "Roll out")
    yield
    site.fill_in(asked, "Region", "north", "Roll out")
    (part,) = the_reply(site, remote, asked)["parts"]
    assert (part["data"]["action"], part["data"]["values"]) == ("send", {"value": "north"})


@at_rest
def approval(site):
    remote, agent, asked = ask(site, agents.approval_request("Drop the index", "Drop it"))
    pending = site.approval_of(asked)
    site.expect(f"/approvals/{pending['id']}", "Drop the index")
    yield
    by_hand = {"text": "Drop it", "taskId": asked["id"]}
    held = site.api.post(f"/api/agents/{agent['id']}/commands", json=by_hand)
    assert body_of(held, 409)["error"]["code"] == "held"
    site.decide(asked, "approve")
    reply = the_reply(site, remote, asked)
    decision = reply["metadata"]["approval"]
    assert text_of(reply) == "Drop it"
    assert (decision["outcome"], decision["revisionDigest"]) == ("approved", pending["digest"])


@at_rest
def adk_confirmation_with_one_of_two_approvals(site):
    tool = {"originalFunctionCall": {"name": "refund", "args": {"amount": 40}}}
    call = agents.adk_call("adk_request_confirmation", tool, adk_is_long_running=True)
    remote, agent, asked = ask(site, call)
    site.api.grant(agent, "olga")
    site.post("/admin/approvals/policy/add/", agent=agent["id"], two_people="on")
    assert site.decide(asked, "approve", by="olga")["approval"]["status"] == "pending"
    yield
    assert site.decide(asked, "approve")["approval"]["status"] == "approved"
    (part,) = the_reply(site, remote, asked)["parts"]
    assert (part["data"]["id"], part["data"]["response"]) == ("call-1", {"confirmed": True})


@at_rest
def uncertain_send(site):
    remote = CalledAgent(mishaps=[lambda call: None])
    command = site.api.settled(site.send(site.connect(remote), "Pay the invoice"))
    assert command["status"] == "uncertain"
    yield
    assert len(remote.sends) == 1
    again = body_of(site.api.post(f"/api/commands/{command['id']}/send-again"), 202)
    assert site.api.settled(again)["status"] == "succeeded"
    assert remote.texts == ["Pay the invoice"]


@at_rest
def push_registration(site):
    remote, _, asked = ask(site, text("Waiting for the courier"))
    push = remote.sends[0].json["params"]["configuration"]["taskPushNotificationConfig"]
    yield
    event = {"task": remote.move(asked["remoteId"], "completed", text("Delivered."))}
    headers = {"X-A2A-Notification-Token": push["token"]}
    answer = httpx.post(push["url"], json=event, headers=headers, timeout=PATIENCE, trust_env=False)
    assert [each["id"] for each in body_of(answer)["tasks"]] == [asked["id"]]
    site.api.wait_for_state(asked, "completed")


@in_flight
def running_task(site):
    may_end = threading.Event()
    site.callback(may_end.set)

    def snapshot(state, words):
        return task(state, artifacts=[{"artifactId": "answer", "parts": [{"text": words}]}])

    def answer(call):
        match call.method:
            case "SendStreamingMessage":
                call.stream({"task": task()}, chunk("One"), chunk(", "))
                call.hang()
            case "SubscribeToTask":
                call.stream({"task": snapshot("working", "One, two, ")})
                may_end.wait()
                call.stream(chunk("three."), status_update("completed"))
            case "GetTask" if may_end.is_set():
                call.result(snapshot("completed", "One, two, three."))
            case "GetTask":
                call.result(snapshot("working", "One, two, "))

    remote = ScriptedAgent(answer)
    running = site.api.start(site.connect(remote), "Count to three")
    path = f"/api/tasks/{running['id']}"
    site.api.wait_until(path, lambda it: text_of(*it["artifacts"]) == "One, ")
    yield
    site.api.wait_until(path, lambda it: text_of(*it["artifacts"]) == "One, two, ")
    may_end.set()
    assert (
        text_of(*site.api.wait_for_state(running, "completed")["artifacts"]) == "One, two, three."
    )
    assert [call.method for call in remote.calls].count("SendStreamingMessage") == 1


@in_flight
def pending_command_behind_a_send_that_the_stop_cuts_off(site):
    remote = CalledAgent(mishaps=[Call.hang])
    agent = site.connect(remote)
    first = site.send(agent, "First")
    wait_for(lambda: remote.sends, "the first message")
    second = site.send(agent, "Second", conversationId=first["conversationId"])
    assert second["status"] == "pending"
    yield
    assert [site.api.settled(each)["status"] for each in (first, second)] == [
        "uncertain",
        "succeeded",
    ]
    assert (len(remote.sends), remote.texts) == (2, ["Second"])
