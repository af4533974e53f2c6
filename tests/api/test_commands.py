import json
import uuid

import pytest

from tests.api.wire import refusal
from tests.support.api import body_of, text_of
from tests.support.scripted import chunk, status_update, task


@pytest.mark.quick
def test_a_message_becomes_a_task_with_its_answer(api, scripted_agent):
    events = [{"task": task()}, chunk("Inv"), chunk("oice"), status_update("completed")]
    agent = api.connect(scripted_agent(lambda call: call.stream(*events)).url)
    done = api.wait_for_state(api.start(agent, "Bill?"), "completed")
    assert done["remoteId"] == "t1"
    assert [(each["kind"], text_of(each)) for each in done["messages"]] == [("user", "Bill?")]
    assert done["artifacts"][0]["parts"] == [{"text": "Invoice"}]


def test_a_direct_message_is_found_in_the_conversation(api, scripted_agent):
    answer = {"message": {"messageId": "m", "role": "ROLE_AGENT", "parts": [{"text": "Hello"}]}}
    agent = api.connect(scripted_agent(lambda call: call.stream(answer)).url)
    command = api.settled(api.command(agent, text="Hi"))
    assert (command["status"], command["error"], command["taskId"]) == ("succeeded", None, None)
    conversation = api.read(f"/api/conversations/{command['conversationId']}")
    assert [text_of(each) for each in conversation["messages"]] == ["Hi", "Hello"]
    assert conversation["tasks"] == []


def test_a_refused_command_says_why_and_can_be_sent_again(api, scripted_agent):
    remote = scripted_agent(lambda call: call.error(-32602, "Not today"))
    first = api.settled(api.command(api.connect(remote.url), text="Hi"))
    assert first["status"] == "rejected"
    assert "Not today" in first["error"]
    remote.script = lambda call: call.stream({"task": task("completed")})
    second = api.settled(body_of(api.post(f"/api/commands/{first['id']}/send-again"), 202))
    assert second["status"] == "succeeded"
    refusal(api.post(f"/api/commands/{second['id']}/send-again"), 409)


def test_a_key_stands_for_one_command(api, program, report):
    asked = report(status_update("input_required", "Ship?"))
    path, key = f"/api/agents/{program['id']}/commands", str(uuid.uuid4())

    def send(text, key=key):
        body = {"text": text, "taskId": asked["id"]}
        return api.post(path, json=body, headers={"Idempotency-Key": key})

    assert body_of(send("Yes"), 202)["id"] == body_of(send("Yes"), 202)["id"]
    refusal(send("No"), 409)
    assert "idempotency key" in refusal(send("Yes", "k" * 401), 400)


def test_parts_reach_the_agent_exactly(api, program, report, poll):
    asked = report(status_update("input_required", "Which?"))
    data = '{"invoice":1234567890123456789,"rate":0.12345678901234567890123,"\\u0000":"\\ud83d"}'
    parts = f'[{{"data": {data}}}, {{"raw": "-_8", "filename": "a.bin"}}, {{"text": "\\ud83d"}}]'
    content = f'{{"taskId": "{asked["id"]}", "parts": {parts}}}'
    body_of(api.post(f"/api/agents/{program['id']}/commands", content=content), 202)
    collected = poll()
    assert data in collected.text
    assert data in api.get(f"/api/tasks/{asked['id']}").text
    _, file, text = collected.json()["items"][0]["message"]["parts"]
    assert (file["raw"], file["filename"], text["text"]) == ("+/8=", "a.bin", "\ud83d")


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ({}, "text or parts"),
        ({"text": "a", "parts": [{"text": "b"}]}, "text or parts"),
        ({"parts": ["a"]}, "parts[0]"),
        ({"parts": [{"text": "a"}, {}]}, "parts[1]"),
        ({"parts": [{"text": "a", "url": "b"}]}, "parts[0]"),
        ({"parts": [{"text": "a,b", "mimeType": "text/csv"}]}, "parts[0].mimeType is not known"),
        ({"parts": [{"text": "a", "file": {"bytes": "aGk="}}]}, "parts[0].file"),
        ({"parts": [{"text": 1}]}, "parts[0].text"),
        ({"parts": [{"url": ""}]}, "parts[0].url"),
        ({"parts": [{"raw": "!"}]}, "parts[0].raw"),
        ({"text": "a", "taskId": "\ud83d"}, "taskId"),
        ({"text": "a", "taskID": "b"}, "taskID"),
        ({"action": "cancel"}, "taskId"),
        ({"action": "pause"}, "action"),
    ],
)
def test_a_bad_command_is_refused_with_its_field(api, program, body, said):
    response = api.post(f"/api/agents/{program['id']}/commands", content=json.dumps(body))
    assert said in refusal(response, 400)


def test_sending_takes_an_operate_grant(api, member, program, report):
    body = {"text": "Yes", "taskId": report(status_update("input_required", "Ship?"))["id"]}
    path = f"/api/agents/{program['id']}/commands"
    refusal(member.post(path, json=body), 404)
    api.grant(program, member.username, "read")
    refusal(member.post(path, json=body), 403)
    api.grant(program, member.username, "operate")
    body_of(member.post(path, json=body), 202)


def test_past_a_rate_limit_the_caller_is_told_when_to_retry(start_server):
    api = start_server(TASKBAY_SENDS_PER_MINUTE=1, TASKBAY_WEBHOOKS_PER_MINUTE=1).api
    agent = api.connect(name="Build")
    asked = api.webhook(agent, [status_update("input_required", "?", id) for id in "ab"])["tasks"]
    api.command(agent, text="Yes", taskId=asked[0]["id"])
    for response in (
        api.post(
            f"/api/agents/{agent['id']}/commands", json={"text": "a", "taskId": asked[1]["id"]}
        ),
        api.post(
            f"/api/webhooks/a2a/{agent['id']}",
            json=status_update("working"),
            headers={"Authorization": f"Bearer {agent['webhookToken']}"},
        ),
    ):
        refusal(response, 429)
        assert response.headers["Retry-After"] == "60"
