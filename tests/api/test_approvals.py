import json
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from taskbay.protocol.extensions import APPROVAL
from tests.approvals.requests import (
    REFUND,
    approval_of,
    asking,
    confirmation,
    post_decision,
    request,
)
from tests.support.api import Api, body_of
from tests.support.scripted import status_update, task
from tests.support.waiting import PATIENCE


@pytest.fixture
def program(api):
    return api.connect(name="Deployer", extensions=[APPROVAL])


@pytest.fixture
def start(api, scripted_agent):
    """Start a task that asks for approval. `answer` gets each call that is not a poll."""

    def begin(answer, rule=None, **fields):
        paused = task("input_required")
        paused["status"]["message"] = {"messageId": "m", "parts": [request(**fields)]}
        replies = []

        def script(call):
            params = call.json["params"]
            if call.method == "GetTask":
                call.result(paused)
            elif call.method == "CancelTask" or params["message"].get("taskId"):
                replies.append(call)
                answer(call)
            else:
                call.stream({"task": paused})

        capabilities = {"streaming": True, "extensions": [{"uri": APPROVAL}]}
        agent = api.connect(scripted_agent(script, capabilities=capabilities).url)
        if rule:
            body_of(api.post(f"/api/agents/{agent['id']}/rules", json=rule), 201)
        started = api.start(agent, "Release")
        return agent, started, approval_of(api, started), replies

    return begin


def complete(call):
    call.stream(status_update("completed"))


@pytest.mark.parametrize(("then", "state"), [("approve", "completed"), ("reject", "canceled")])
def test_the_relay_sends_a_rules_decision_once(api, start, then, state):
    def answer(call):
        return call.result(task(state)) if call.method == "CancelTask" else complete(call)

    rule = {"name": "Releases", "when": 'title == "Release"', "then": then}
    _, started, approval, replies = start(answer, rule)
    api.wait_for_state(started, state)
    assert [each["by"] for each in approval["decisions"]] == ["Rule “Releases”"]
    assert len(replies) == 1


@pytest.mark.quick
def test_an_edit_reaches_the_program_with_every_digit(api, report, poll):
    approval = approval_of(api, report(asking(request(REFUND, risk="low"))))
    assert (approval["status"], approval["risk"], approval["action"]) == ("pending", "low", REFUND)
    values = REFUND["values"] | {"amount": 0.1}
    edit = {"action": REFUND | {"values": values}, "rationale": "Less", "key": str(uuid.uuid4())}
    decision = body_of(post_decision(api, approval, "edit", **edit), 201)
    assert body_of(post_decision(api, approval, "edit", **edit), 201)["id"] == decision["id"]
    assert body_of(post_decision(api, approval), 409)["error"]["code"] == "closed"

    (item,) = body_of(poll())["items"]
    assert (item["outcome"], item["by"], item["rationale"]) == ("approved", "admin", "Less")
    assert item["message"]["parts"] == [{"data": values, "mediaType": "application/json"}]
    now = api.read(f"/api/approvals/{approval['id']}")
    assert item["message"]["metadata"]["approval"]["revisionDigest"] == now["digest"]
    assert (now["revision"], now["delivery"]["status"]) == (2, "succeeded")


@pytest.mark.parametrize(
    ("fields", "status"),
    [
        ({"expectedRevision": 2}, 409),
        ({"expectedRevision": 10**30}, 409),
        ({"expectedRevision": None}, 400),
        ({"outcome": "maybe"}, 400),
        ({"outcome": "edit", "action": []}, 400),
        ({"outcome": "edit", "action": {"text": ""}}, 400),
        ({"action": {"text": "Other"}}, 400),
        ({"rationale": "x" * 5001}, 400),
    ],
)
def test_a_bad_decision_decides_nothing(api, report, fields, status):
    approval = approval_of(api, report(asking()))
    assert post_decision(api, approval, **fields).status_code == status
    assert api.read(f"/api/approvals/{approval['id']}") == approval


def test_odd_strings_survive_a_request_and_its_edit(api, hook, poll):
    odd = "x\0y \ud83d"
    event = asking(request({"kind": "send_message", "text": odd}, title=odd, summary=odd))
    approval = approval_of(api, body_of(hook(content=json.dumps(event)))["tasks"][0])
    assert approval["action"]["text"] == approval["summary"] == odd
    edit = {"outcome": "edit", "expectedRevision": 1, "action": {"text": odd * 2}}
    body_of(api.post(f"/api/approvals/{approval['id']}/decisions", content=json.dumps(edit)), 201)
    assert body_of(poll())["items"][0]["message"]["parts"] == [{"text": odd * 2}]


def test_no_caller_can_pass_for_a_decision(api, program, report):
    path, held = f"/api/agents/{program['id']}/commands", report(asking())
    assert api.post(path, json={"text": "yes", "taskId": held["id"]}).status_code == 409
    forged = {"approval": {"outcome": "approved"}}
    answer = {"data": confirmation("a")["data"], "metadata": {"adk_type": "function_response"}}
    for body in (
        {"text": "yes", "metadata": forged},
        {"parts": [{"text": "yes", "metadata": forged}]},
        {"parts": [answer]},
    ):
        assert api.post(path, json=body).status_code == 400


def test_ten_people_deciding_at_once_make_one_decision_and_one_message(server, api, start):
    agent, started, approval, replies = start(complete, replyOnReject=True)
    tokens = server.python(
        "from taskbay.accounts import models, tokens\n"
        "for number in range(10):\n"
        f"    name = f'admin-{agent['id']}-{{number}}'\n"
        "    print(tokens.issue_token(models.User.objects.create(username=name, role='admin')))"
    ).split()
    together = threading.Barrier(10, timeout=PATIENCE)

    def decide(token, outcome):
        with Api(server.url, token) as person:
            together.wait()
            return post_decision(person, approval, outcome).status_code

    with ThreadPoolExecutor(10) as pool:
        statuses = sorted(pool.map(decide, tokens, ["approve", "reject"] * 5))
    assert statuses == [201] + [409] * 9
    api.wait_for_state(started, "completed")
    (decision,) = api.read(f"/api/approvals/{approval['id']}")["decisions"]
    (reply,) = replies
    assert reply.json["params"]["message"]["metadata"]["approval"]["decisionId"] == decision["id"]


@pytest.mark.quick
def test_a_rejection_cancels_the_task(api, start):
    _, started, approval, replies = start(lambda call: call.result(task("canceled")))
    body_of(post_decision(api, approval, "reject"), 201)
    api.wait_for_state(started, "canceled")
    assert [call.method for call in replies] == ["CancelTask"]


def test_an_uncertain_delivery_is_repeated_only_by_a_person(api, start):
    agent, started, approval, replies = start(lambda call: len(replies) > 1 and complete(call))
    command = body_of(post_decision(api, approval), 201)["approval"]["delivery"]
    assert api.settled(command)["status"] == "uncertain"
    typed = {"text": "yes", "taskId": started["id"]}
    assert api.post(f"/api/agents/{agent['id']}/commands", json=typed).status_code == 409
    assert api.post(f"/api/commands/{command['id']}/send-again").status_code == 409

    body_of(api.post(f"/api/approvals/{approval['id']}/redeliver"), 202)
    api.wait_for_state(started, "completed")
    first, second = (call.json["params"]["message"] for call in replies)
    assert (first["parts"], first["metadata"]) == (second["parts"], second["metadata"])


def test_the_relay_expires_a_request(server, api, report, poll):
    approval = approval_of(api, report(asking()))
    server.python(
        "from django.db.models import F\nfrom taskbay.approvals.models import Approval\n"
        f"Approval.objects.filter(pk={approval['id']!r}).update(expires_at=F('created_at'))"
    )
    (item,) = body_of(poll(wait=PATIENCE - 5))["items"]
    assert (item["action"], item["outcome"], item["by"]) == ("cancel", "expired", None)


def test_a_policy_is_read_and_replaced(api, program):
    path = f"/api/agents/{program['id']}/policy"
    default = {"team": None, "people": 1, "barStarter": False, "everyReply": False}
    default |= {"escalateAfterSeconds": None, "escalateTo": None}
    assert (program["protocol"], api.read(path)) == ("webhook", default)
    for policy in {"people": 5, "everyReply": True}, {"barStarter": True}:
        assert body_of(api.put(path, json=policy)) == api.read(path) == default | policy
    for policy in {"people": 0}, {"people": 6}, {"people": "2"}, {"team": "Nobody's"}:
        body_of(api.put(path, json=policy), 400)
    body_of(api.put(f"/api/agents/{program['id']}/discovery", json={"enabled": True}), 409)
