"""Where features meet, with a real AG-UI agent: MCP, narrow tokens, rules, privacy and Slack."""

import pytest

from tests.approvals.requests import approval_of, post_decision
from tests.interop.frameworks import FRAMEWORKS, answers_of
from tests.mcp.wire import Caller
from tests.slack.presses import APP_TOKEN, BOT_TOKEN, CHANNEL, buttons, pressing, typing, words
from tests.slack.server import Slack
from tests.support.api import Api, body_of
from tests.support.waiting import wait_for


@pytest.fixture
def slack(cleanup):
    return cleanup.enter_context(Slack())


@pytest.fixture
def server(start_server, slack):
    return start_server(TASKBAY_SLACK_API_URL=slack.url, no_proxy="127.0.0.1")


@pytest.fixture
def agent(server, slack, peer):
    api = server.api
    agent = FRAMEWORKS["pydantic-ai"].connect(api, peer)
    body_of(api.put("/api/slack", json={"botToken": BOT_TOKEN, "appToken": APP_TOKEN}))
    route = {"channel": CHANNEL, "showsContent": True}
    body_of(api.put(f"/api/agents/{agent['id']}/slack", json=route))
    wait_for(lambda: slack.sockets)
    return agent


@pytest.fixture
def people(server, slack, agent):
    """Each one's API, by a name that is also their id in Slack."""
    people = {name: server.add_user(name, "operator") for name in ("UANN", "UBOB", "UCY")}
    for name, api in people.items():
        server.api.grant(agent, name)
        command = api.post("/api/me/slack").json()["command"].removeprefix("/taskbay ")
        slack.deliver("slash_commands", typing(name, command))
    return people


def test_work_sent_over_mcp_needs_two_others_in_slack(server, slack, agent, people, cleanup):
    policy = {"people": 2, "barStarter": True}
    body_of(server.api.put(f"/api/agents/{agent['id']}/policy", json=policy))
    narrow = {"label": "Assistant", "scopes": ["read", "send"]}
    token = body_of(people["UANN"].post("/api/me/tokens", json=narrow), 201)["token"]
    assistant = Caller(server.api, token)

    task = assistant.call("send_message", agent=agent["id"], text="delete")
    assert task["status"] == "needs_approval"
    approval = approval_of(server.api, task)
    refused = post_decision(cleanup.enter_context(Api(server.url, token)), approval)
    assert body_of(refused, 403)["error"]["code"] == "insufficient_scope"
    again = {"agent": agent["id"], "conversationId": task["conversationId"], "text": "Yes"}
    assert "blocks this conversation" in assistant.refusal("send_message", **again)["message"]

    wait_for(lambda: "Approve" in buttons(slack.last))
    shown = slack.last
    for name in "UANN", "UBOB", "UBOB":
        slack.deliver("interactive", pressing(name, shown, "Approve"))
    wait_for(lambda: slack.whispers and "Approved so far" in words(slack.last))
    assert approval_of(server.api, task)["status"] == "pending"

    slack.deliver("interactive", pressing("UCY", shown, "Approve"))
    assert " ".join(answers_of(server.api, task)).count("RAN delete_rows") == 1
    assert assistant.call("get_task", id=task["id"])["status"] == "completed"
    wait_for(lambda: not buttons(slack.last).keys() & {"Approve", "Reject…"})


def test_rules_decide_private_work_and_slack_hears_nothing(server, slack, agent, people):
    rules, (ann, bob, _) = f"/api/agents/{agent['id']}/rules", people.values()
    for rule in (
        {"name": "Orders", "when": "args.table == 'orders'", "then": "approve"},
        {"name": "Others", "when": "true", "then": "ask", "people": 2},
    ):
        body_of(server.api.post(rules, json=rule), 201)
    wait_for(lambda: slack.messages)  # The channel's greeting.

    routine = ann.start(agent, "delete", private=True)
    assert "RAN delete_rows" in answers_of(ann, routine)[-1]
    for outsider in bob, server.api:
        assert outsider.read("/api/approvals")["items"] == []

    risky = ann.start(agent, "two", private=True)
    approval = approval_of(ann, risky)
    assert [each["id"] for each in bob.read("/api/approvals")["items"]] == [approval["id"]]
    for api in ann, bob:
        body_of(post_decision(api, approval), 201)
    assert answers_of(ann, risky)[-1].count("RAN delete_rows") == 2
    assert bob.get(f"/api/tasks/{risky['id']}").status_code == 404

    # Messages reach Slack in order, so one about private work would come before this one.
    ann.start(agent, "two")
    wait_for(lambda: "Approve" in buttons(slack.last))
    assert len(slack.messages) == 2
