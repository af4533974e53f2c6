import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from bs4 import BeautifulSoup

from taskbay.mcp.agent_tools import Lookup
from tests.api.wire import refusal
from tests.mcp.wire import Caller
from tests.support.api import body_of

LIST = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}


@pytest.fixture
def post(client, transactional_db, agent):
    def post(**headers):
        own = {"Authorization": f"Bearer {agent.webhook_token}", "Accept": "*/*"}
        return client.post("/mcp", LIST, "application/json", headers=own | headers)

    return post


def test_each_kind_of_token_has_its_own_tools(api, as_agent):
    own, persons = as_agent.tools(), Caller(api, api.token).tools()
    assert list(own) == ["ask_human", "request_approval", "get_answer", "report"]
    assert list(persons) == ["list_agents", "send_message", "get_task", "list_inbox", "search"]
    for name in list(own)[:3]:
        wait = own[name]["inputSchema"]["properties"]["waitSeconds"]
        assert (wait["default"], wait["maximum"]) == (25, 50)
        assert "`waiting`" in own[name]["description"]
    error = body_of(as_agent.post("tools/call", {"name": "list_agents"}))["error"]
    assert "no tool 'list_agents'" in error["message"]


def test_a_longer_wait_is_cut():
    assert Lookup(id="0" * 32, waitSeconds=3600).wait_seconds == 50


def test_only_a_token_lets_in(post, client, admin):
    client.force_login(admin)
    assert post().status_code == 200
    for header in "", "Bearer wrong":
        response = post(Authorization=header)
        assert (response.status_code, response["WWW-Authenticate"]) == (401, "Bearer")


@pytest.mark.parametrize(
    ("public", "host", "origin", "status"),
    [
        ("", "127.0.0.1:8000", "http://127.0.0.1:8000", 200),
        ("", "127.0.0.1:8000", "http://127.0.0.1:9000", 403),
        ("", "127.0.0.1:8000", "null", 403),
        ("", "rebound.example", "http://rebound.example", 403),
        ("http://taskbay.example", "taskbay.example", "http://taskbay.example", 200),
        ("http://taskbay.example", "taskbay.example", "http://other.example", 403),
    ],
)
def test_only_taskbays_own_origin_is_let_in(post, settings, public, host, origin, status):
    settings.TASKBAY_PUBLIC_URL, settings.ALLOWED_HOSTS = public, ["*"]
    assert post(Host=host, Origin=origin).status_code == status


def test_an_agent_has_one_rate_limit_for_mcp_and_the_webhook(post, client, agent, settings):
    settings.TASKBAY_WEBHOOKS_PER_MINUTE = 2
    bearer = {"Authorization": f"Bearer {agent.webhook_token}"}
    assert client.get(f"/api/webhooks/a2a/{agent.pk}/commands", headers=bearer).status_code == 200
    assert post().status_code == 200
    response = post()
    assert (response.status_code, response["Retry-After"]) == (429, "60")


def test_an_agent_that_taskbay_calls_is_told_what_to_do(api, scripted_agent):
    token = api.connect(scripted_agent().url)["webhookToken"]
    assert "Register a program" in refusal(Caller(api, token).post(), 409)


def test_what_is_no_message_is_refused_without_a_traceback(api, as_agent):
    deep, huge = "[" * 100_000, json.dumps(LIST | {"params": {"x": "x" * 2**20}})
    for content, status in ("{", 400), (b"\xff", 400), ("[]", 400), (deep, 400), (huge, 413):
        for version in "2025-11-25", "2026-07-28":
            headers = {"MCP-Protocol-Version": version, "X-Odd": b"\xe9"}
            assert as_agent.post(content=content, headers=headers).status_code == status
    for method in "GET", "DELETE":
        response = api.request(method, "/mcp")
        assert (response.status_code, response.headers["Allow"]) == (405, "POST")


def test_more_calls_wait_than_there_are_threads_or_connections(api, program, as_agent):
    count, path = 30, f"/api/tasks?agentId={program['id']}"
    with ThreadPoolExecutor(count) as pool:
        calls = [
            pool.submit(as_agent.call, "ask_human", question=f"Q{n}", waitSeconds=50)
            for n in range(count)
        ]
        for task in api.wait_until(path, lambda page: len(page["items"]) == count)["items"]:
            api.command(program, taskId=task["id"], text=task["title"])
        assert [call.result()["text"] for call in calls] == [f"Q{n}" for n in range(count)]


def test_an_admin_finds_the_snippet_on_the_agents_page_and_with_a_new_token(admin_client, agent):
    def server_in(response):
        snippet = BeautifulSoup(response.content, "html.parser").find(id="mcp-snippet")
        return json.loads(snippet.text)["mcpServers"]["taskbay"]

    shown = server_in(admin_client.get(agent.get_absolute_url()))
    assert shown["url"] == "http://testserver/mcp"
    assert shown["headers"] == {"Authorization": "Bearer WEBHOOK_TOKEN"}
    fresh = server_in(admin_client.post(f"/agents/{agent.pk}/token"))
    assert fresh["headers"]["Authorization"].startswith("Bearer tbw_")
