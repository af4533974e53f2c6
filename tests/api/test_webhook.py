import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from taskbay.protocol.extensions import A2UI, APPROVAL, APPROVAL_TYPE, FORM
from tests.api.wire import artifact, refusal
from tests.support.api import body_of, text_of
from tests.support.scripted import chunk, status_update, task
from tests.support.waiting import wait_for

ASK = status_update("input_required", "Ship?")


@pytest.mark.quick
def test_an_unknown_id_opens_a_task_in_either_version(api, hook):
    legacy = {"kind": "status-update", "taskId": "old", "status": {"state": "input-required"}}
    tasks = body_of(hook([ASK, legacy]))["tasks"]
    assert [each["remoteId"] for each in tasks] == ["t1", "old"]
    for each in tasks:
        found = api.read(f"/api/tasks/{each['id']}")
        assert found["state"] == "TASK_STATE_INPUT_REQUIRED"
        assert found["conversationId"] == each["conversationId"]


def test_only_the_agents_own_token_is_taken_in_either_header(api, program, hook):
    own = {"Authorization": "", "X-A2A-Notification-Token": program["webhookToken"]}
    body_of(hook(ASK, headers=own))
    for token in "wrong", api.token, api.connect(name="Other")["webhookToken"]:
        headers = {"Authorization": f"Bearer {token}"}
        refusal(hook(ASK, headers=headers), 401)
        refusal(api.get(f"/api/webhooks/a2a/{program['id']}/commands", headers=headers), 401)
    refusal(hook(ASK, headers={"Authorization": ""}), 401)
    refusal(api.get("/api/me", headers={"Authorization": f"Bearer {program['webhookToken']}"}), 401)


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (json.dumps([ASK, {"statusUpdate": {"taskId": "b"}}]), "[1].statusUpdate.status"),
        (json.dumps([ASK, {"hello": 1}]), "[1]"),
        (json.dumps([ASK] * 1001), "1,000"),
        (json.dumps(artifact({"data": "@"})).replace('"@"', "[" * 200 + "]" * 200), "128"),
        ("", "Not valid JSON"),
    ],
    ids=["field", "kind", "batch", "depth", "empty"],
)
def test_a_bad_batch_is_refused_whole(api, program, hook, content, said):
    assert said in refusal(hook(content=content), 400)
    assert api.read("/api/tasks", agentId=program["id"])["items"] == []


def test_a_body_past_the_limit_is_refused(client, transactional_db, agent, settings):
    settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 10
    headers = {"X-A2A-Notification-Token": agent.webhook_token}
    response = client.post(
        f"/api/webhooks/a2a/{agent.pk}", ASK, "application/json", headers=headers
    )
    assert (response.status_code, response.json()["error"]["code"]) == (413, "too_large")


def test_a_repeated_key_changes_nothing(api, hook):
    key = {"Idempotency-Key": "once"}
    first = body_of(hook(chunk("ha"), headers=key))
    assert body_of(hook(chunk("ha"), headers=key)) == first
    refusal(hook(chunk("ho"), headers=key), 409)
    hook(chunk("ha"))
    assert text_of(*api.read(f"/api/tasks/{first['tasks'][0]['id']}")["artifacts"]) == "haha"


def test_a_finished_task_cannot_ask_again(hook):
    body_of(hook(status_update("completed")))
    refusal(hook(ASK), 409)


def test_odd_strings_long_numbers_and_deep_values_come_back_exactly(api, hook):
    odd = "x\x00y \ud83d"
    data = {odd: odd, "invoice": 1234567890123456789, "deep": json.loads("[" * 120 + "]" * 120)}
    event = artifact({"data": data}, {"text": odd}, task_id=odd)
    event["artifactUpdate"]["artifact"] |= {"artifactId": odd, "name": odd}
    found = api.read(f"/api/tasks/{body_of(hook(content=json.dumps(event)))['tasks'][0]['id']}")
    (result,) = found["artifacts"]
    assert (found["remoteId"], result["artifactId"], result["name"]) == (odd, odd, odd)
    assert result["parts"] == [{"data": data}, {"text": odd}]


@pytest.mark.quick
def test_a_reply_is_pending_until_polled_and_can_be_read_again(api, program, report, poll):
    asked = report(ASK)
    command = api.command(program, text="Yes", taskId=asked["id"])
    assert command["status"] == "pending"
    assert api.read(f"/api/tasks/{asked['id']}")["state"] == "TASK_STATE_WORKING"

    page = body_of(poll(after="", wait="", remoteId=""))
    assert body_of(poll()) == page
    assert body_of(poll(after=page["next"], wait=0.1))["items"] == []
    assert api.read(f"/api/commands/{command['id']}")["status"] == "succeeded"
    (item,) = page["items"]
    assert text_of(item.pop("message")) == "Yes"
    assert item == {"id": command["id"], "action": "send", "remoteId": "t1", "by": "admin"} | {
        "outcome": None,
        "rationale": None,
    }


def test_a_waiting_poll_gets_only_what_follows_its_cursor_for_its_task(api, program, hook, poll):
    first, second = body_of(hook([ASK, status_update("input_required", "And?", "t2")]))["tasks"]
    api.command(program, text="Old", taskId=first["id"])
    cursor = body_of(hook(status_update("input_required", "Really?")))["cursor"]
    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(poll, after=cursor, wait=10**6, remoteId="t1")
        api.command(program, text="Other", taskId=second["id"])
        api.cancel(program, first)
        (item,) = body_of(waiting.result())["items"]
    assert (item["action"], item["message"]) == ("cancel", None)
    assert api.read(f"/api/tasks/{first['id']}")["state"] == "TASK_STATE_CANCELED"


@pytest.mark.quick
def test_a_program_may_advertise_approvals_and_forms_by_itself(api, program, hook):
    request = {"title": "Ship", "action": {"kind": "send_message", "text": "Ship it"}}
    message = {"role": "ROLE_AGENT", "parts": [{"mediaType": APPROVAL_TYPE, "data": request}]}
    status = {"state": "TASK_STATE_INPUT_REQUIRED", "message": message}

    for name, named in ("silent", ""), ("declared", f"{APPROVAL},{A2UI[0]}, {FORM}"):
        hook(
            {"statusUpdate": {"taskId": name, "status": status}}, headers={"A2A-Extensions": named}
        )

    assert api.read(f"/api/agents/{program['id']}")["extensions"] == [APPROVAL, FORM]
    (approval,) = api.read(f"/api/approvals?agentId={program['id']}")["items"]
    assert api.read(f"/api/tasks/{approval['taskId']}")["remoteId"] == "declared"


def test_a_program_cannot_be_sent_new_work(api, program):
    refusal(api.post(f"/api/agents/{program['id']}/commands", json={"text": "Go"}), 409)


def test_bad_poll_parameters_are_named(poll):
    for name, value in ("after", "x"), ("after", 2**63), ("wait", "nan"), ("wait", -1):
        assert name in refusal(poll(**{name: value}), 400)
    assert body_of(poll(remoteId="\x00"))["items"] == []


def test_a_push_token_is_good_for_its_task_alone(start_server, scripted_agent):
    api = start_server(TASKBAY_PUBLIC_URL="{url}").api
    state = ["working"]

    def script(call):
        current = task(state[0])
        call.result({"task": current} if call.method == "SendMessage" else current)

    remote = scripted_agent(script, capabilities={"pushNotifications": True})
    agent = api.connect(remote.url)
    started = api.start(agent, "Go")
    token = wait_for(
        lambda: re.search(rb'"token": ?"([^"]+)"', b"".join(c.body for c in remote.calls))
    )
    headers = {"Authorization": "", "X-A2A-Notification-Token": token[1].decode()}
    path = f"/api/webhooks/a2a/{agent['id']}"

    refusal(api.post(path, json=status_update("working", task_id="t2"), headers=headers), 403)
    refusal(api.get(f"{path}/commands", headers=headers), 401)
    state[0] = "completed"
    body_of(api.post(path, content=json.dumps({"task": task("completed")}), headers=headers))
    api.wait_for_state(started, "completed")
