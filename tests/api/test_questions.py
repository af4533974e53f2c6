"""A task's `question`, and a command's `questionId`."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.scripted import status_update, task
from tests.support.waiting import wait_for


@pytest.fixture
def agent(server):
    return server.api.connect(name="Script")


def ask(server, agent, words, task_id="t1"):
    event = status_update("input_required", words, task_id)
    (reported,) = server.api.webhook(agent, event)["tasks"]
    return server.api.read(f"/api/tasks/{reported['id']}")


def post(api, agent, **body):
    return api.post(f"/api/agents/{agent['id']}/commands", json={"text": "yes"} | body)


def collected(server, agent):
    headers = {"Authorization": f"Bearer {agent['webhookToken']}"}
    return server.api.get(f"/api/webhooks/a2a/{agent['id']}/commands", headers=headers).json()


@pytest.mark.quick
def test_a_task_names_its_question_until_that_is_answered(server, agent):
    asking = ask(server, agent, "Ship?")
    assert asking["question"]["text"] == "Ship?"
    (listed,) = server.api.read("/api/tasks", agentId=agent["id"])["items"]
    assert listed["question"] == asking["question"]
    command = server.api.command(agent, text="yes", questionId=asking["question"]["id"])
    assert command["taskId"] == asking["id"]
    assert server.api.read(f"/api/tasks/{asking['id']}")["question"] is None


def test_any_id_but_the_open_questions_sends_nothing(server, agent):
    old, other = ask(server, agent, "Staging?"), ask(server, agent, "Other?", "t2")
    now = ask(server, agent, "Production?")
    for wrong in old["question"]["id"], other["question"]["id"], f"{now['id']}:9", "x", "²:²":
        refused = post(server.api, agent, taskId=now["id"], questionId=wrong)
        assert (refused.status_code, refused.json()["error"]["code"]) == (409, "answered")
    assert collected(server, agent)["items"] == []


def test_of_two_who_answer_at_once_the_second_is_told_who_was_first(server, agent):
    names = [f"{each}-{agent['id'][:8]}" for each in ("first", "second")]
    people = [server.add_user(name, "admin") for name in names]
    with ThreadPoolExecutor(2) as pool:
        for race in range(50):
            asking = ask(server, agent, "Ship?", f"race-{race}")
            body = {"taskId": asking["id"], "questionId": asking["question"]["id"]}
            posts = [pool.submit(post, each, agent, **body) for each in people]
            responses = {each.result().status_code: n for n, each in enumerate(posts)}
            assert responses.keys() == {202, 409}
            assert f"answered by {names[responses[202]]}" in posts[responses[409]].result().text
    assert len(collected(server, agent)["items"]) == 50


def test_a_cancellation_does_not_wait_for_a_message_that_hangs(server, scripted_agent):
    state = "working"

    def script(call):
        nonlocal state
        if call.json["params"].get("message", {}).get("taskId"):
            return call.hang()
        state = "canceled" if call.method == "CancelTask" else state
        return call.result({"task": task(state)} if call.method == "SendMessage" else task(state))

    remote = scripted_agent(script, streaming=False)
    running = server.api.start(agent := server.api.connect(remote.url), "Go")
    stuck = server.api.command(agent, text="And this", taskId=running["id"])
    wait_for(lambda: any(b"And this" in call.body for call in remote.calls))
    waiting = server.api.command(agent, text="Next", conversationId=running["conversationId"])
    assert server.api.post(f"/api/commands/{waiting['id']}/withdraw").json()["status"] == "failed"

    server.api.cancel(agent, running)
    server.api.wait_for_state(running, "canceled")
    assert server.api.read(f"/api/commands/{stuck['id']}")["status"] == "dispatching"
    assert not any(b"Next" in call.body for call in remote.calls)
