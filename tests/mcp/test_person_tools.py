import threading
import uuid

import pytest

from tests.mcp.wire import Caller
from tests.support.api import body_of
from tests.support.scripted import chunk, status_update, task
from tests.support.waiting import PATIENCE, wait_for


@pytest.fixture
def as_admin(api):
    return Caller(api, api.token)


@pytest.fixture(scope="module")
def member(server):
    """An operator who has only the grants that a test gives."""
    name = f"operator-{uuid.uuid4().hex[:8]}"
    caller = Caller(server.api, server.create_user(name, "operator"))
    caller.username = name
    return caller


@pytest.fixture
def connect(api, scripted_agent):
    return lambda script: api.connect(scripted_agent(script).url, name=f"Agent {uuid.uuid4()}")


def said(result):
    return [(each["author"], each["text"]) for each in result["messages"]]


@pytest.mark.quick
def test_a_message_by_name_waits_for_the_result_and_is_audited(api, as_admin, connect):
    steps = status_update("working", "Thinking"), chunk("Hel"), chunk("lo")
    agent = connect(lambda call: call.stream({"task": task()}, *steps, status_update("completed")))

    result = as_admin.call("send_message", agent=agent["name"].upper(), text="Hi")

    assert (result["status"], said(result)) == ("completed", [("person", "Hi"), ("agent", "Hello")])
    assert as_admin.call("get_task", id=result["taskId"]) == result
    (record,) = (
        each
        for each in api.read("/api/audit", actor="admin")["items"]
        if each["detail"].get("agent") == agent["id"]
    )
    assert record["detail"]["via"] == "mcp"


def test_slow_work_returns_an_id_to_go_on_with(as_admin, connect):
    go = threading.Event()

    def answer(call):
        go.wait(PATIENCE)
        call.stream({"message": {"role": "ROLE_AGENT", "parts": [{"data": {"n": 2**70}}]}})

    sent = as_admin.call("send_message", agent=connect(answer)["id"], text="Hi", waitSeconds=0)
    assert (sent["status"], sent["taskId"]) == ("working", None)
    go.set()
    done = as_admin.call("get_task", id=sent["id"], waitSeconds=50)
    assert (done["status"], said(done)) == ("completed", [("agent", f'{{"n":{2**70}}}')])


def test_a_send_that_may_have_arrived_says_so(as_admin, connect):
    result = as_admin.call("send_message", agent=connect(lambda call: None)["id"], text="Hi")
    assert result["status"] == "uncertain"
    assert result["problem"]


def test_a_message_in_a_conversation_answers_its_question_once(program, as_admin, as_agent):
    asked = as_agent.call("ask_human", question="Which?", waitSeconds=0)
    found = as_admin.call("get_task", id=asked["id"])
    assert (found["status"], found["question"]["text"]) == ("needs_answer", "Which?")
    reply = {"agent": program["id"], "conversationId": found["conversationId"], "waitSeconds": 0}

    as_admin.call("send_message", text="This", **reply)

    late = as_admin.refusal(
        "send_message", text="That", questionId=found["question"]["id"], **reply
    )
    assert late["code"] == "answered"
    assert as_agent.call("get_answer", id=asked["id"])["text"] == "This"


def test_no_tool_gets_round_an_approval(api, program, as_admin, as_agent):
    asked = as_agent.call("request_approval", title="Go", text="go", waitSeconds=0)
    found = as_admin.call("get_task", id=asked["id"])
    (approval,) = api.read("/api/approvals", taskId=asked["id"])["items"]
    assert found["status"] == "needs_approval"
    assert found["url"].endswith(f"/approvals/{approval['id']}")
    reply = {"agent": program["id"], "conversationId": found["conversationId"], "text": "go"}
    assert as_admin.refusal("send_message", **reply)["code"] == "held"


def test_every_tool_goes_by_grants(api, program, as_agent, member):
    word = f"w{uuid.uuid4().hex}"
    asked = as_agent.call("ask_human", question=f"Is {word} right?", waitSeconds=0)
    wait_for(lambda: api.read("/api/search", q=word)["items"])

    def reach():
        return (
            program["id"] in [each["id"] for each in member.call("list_agents")["items"]],
            asked["id"] in [each["taskId"] for each in member.call("list_inbox")["items"]],
            asked["id"] in [each["taskId"] for each in member.call("search", query=word)["items"]],
        )

    assert reach() == (False, False, False)
    assert member.refusal("get_task", id=asked["id"])["code"] == "not_found"
    assert member.refusal("send_message", agent=program["id"], text="Hi")["code"] == "not_found"
    api.grant(program, member.username, "read")
    assert member.refusal("send_message", agent=program["id"], text="Hi")["code"] == "forbidden"
    api.grant(program, member.username, "operate")
    assert reach() == (True, True, True)


def test_a_private_conversation_is_kept_from_an_admins_client(api, as_admin, member, connect):
    agent = connect(lambda call: call.stream({"task": task("completed")}))
    api.grant(agent, member.username)
    body_of(api.put(f"/api/agents/{agent['id']}/privacy", json={"privateByDefault": True}))
    mine = member.call("send_message", agent=agent["id"], text="Classified")
    assert as_admin.refusal("get_task", id=mine["taskId"])["code"] == "not_found"


def test_an_ambiguous_name_sends_nothing(api, as_admin):
    name = f"Twin {uuid.uuid4()}"
    twins = [api.connect(name=name)["id"] for _ in "ab"]
    message = as_admin.refusal("send_message", agent=name, text="Hi")["message"]
    assert all(each in message for each in twins)


def test_a_huge_result_is_cut_and_says_where_the_rest_is(api, program, as_admin):
    events = [status_update("input_required", "Go?"), chunk("x" * 60_000), chunk("y")]
    found = as_admin.call("get_task", id=api.webhook(program, events)["tasks"][0]["id"])
    (message,) = found["messages"]
    assert (len(message["text"]), found["omitted"]) == (50_000, 1)
    assert message["download"].startswith(f"{api.base_url}/api/")
    assert api.get(message["download"]).text == "x" * 60_000 + "y"


@pytest.mark.quick
def test_a_narrow_token_has_only_the_tools_of_its_scopes(api, connect):
    def narrowed(*scopes):
        made = api.post("/api/me/tokens", json={"label": "Narrow", "scopes": scopes})
        return Caller(api, made.json()["token"])

    agent = connect(lambda call: call.stream({"task": task()}, status_update("completed")))
    message = {"agent": agent["id"], "text": "Hi"}
    assert narrowed("read").call("list_agents")["items"]
    assert narrowed("send").refusal("list_agents")["code"] == "insufficient_scope"
    for scope in "read", "send":
        assert narrowed(scope).refusal("send_message", **message)["code"] == "insufficient_scope"
    assert api.read("/api/tasks", agentId=agent["id"])["items"] == []
    assert narrowed("read", "send").call("send_message", **message)["status"] == "completed"
