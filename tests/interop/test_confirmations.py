"""ADK's tool confirmations and long-running tools, with the agent unchanged."""

import pytest

from tests.approvals.requests import approval_of, post_decision
from tests.support.api import body_of, text_of
from tests.support.browser import sign_in


@pytest.fixture
def api(server):
    return server.api


@pytest.fixture(params=[[], ["tuned"]], ids=["plain", "tuned"])
def adk(request, api, peer):
    return api.connect(peer("adk", *request.param).url)


def result_of(api, task):
    done = api.wait_for_state(task, "completed")
    answers = [each for each in done["messages"] if each["kind"] == "answer"]
    return text_of(*answers, *done["artifacts"])


def test_the_refund_runs_when_approved(api, adk):
    approval = approval_of(api, task := api.start(adk, "ask"))
    (call,) = approval["action"]["calls"]
    assert (call["name"], call["args"]) == ("refund", {"order": "A1", "amount": 40})
    body_of(post_decision(api, approval), 201)
    assert "'refunded': '40" in result_of(api, task)
    api.start(adk, "hello", conversationId=task["conversationId"])


def test_the_refund_does_not_run_when_rejected(api, adk):
    task = api.start(adk, "ask")
    body_of(post_decision(api, approval_of(api, task), "reject", rationale="No"), 201)
    result = result_of(api, task)
    assert ("rejected" in result, "refunded" in result) == (True, False)


def test_of_two_refunds_the_unticked_one_does_not_run(api, adk):
    approval = approval_of(api, task := api.start(adk, "two"))
    for call in approval["action"]["calls"]:
        call["confirmed"] = call["args"]["order"] == "B2"
    body_of(post_decision(api, approval, "edit", action=approval["action"]), 201)
    result = result_of(api, task)
    assert (result.count("refunded"), result.count("rejected")) == (1, 1)
    assert ("B2" in result, "A1" in result) == (True, False)


def test_a_confirmation_cannot_be_answered_from_a_new_task(api, adk):
    approval = approval_of(api, task := api.start(adk, "ask"))
    body_of(api.post(f"/api/tasks/{task['id']}/close"))
    (call,) = approval["action"]["calls"]
    data = {"id": call["id"], "name": "adk_request_confirmation", "response": {"confirmed": True}}
    part = {"data": data, "metadata": {"adk_type": "function_response"}}
    body = {"parts": [part], "conversationId": task["conversationId"]}
    refusal = body_of(api.post(f"/api/agents/{adk['id']}/commands", json=body), 400)
    assert refusal["error"]["code"] == "reserved"


def test_a_long_running_tools_result_is_supplied_from_the_conversation(server, api, peer, page):
    task = api.start(api.connect(peer("adk").url), "long")
    sign_in(page, server).goto(f"{server.url}/conversations/{task['conversationId']}")
    page.get_by_label("Result of ask_manager").fill('{"status": "granted"}')
    page.get_by_role("button", name="Send result").click()
    assert "ask_manager {'status': 'granted'}" in result_of(api, task)
