"""MCP by hand, for tests that are not about a client."""

import json

from tests.support.api import body_of


class Caller:
    """One token's calls. No handshake comes first, since the server keeps no session."""

    def __init__(self, api, token):
        self._api = api
        self._headers = {
            "Authorization": f"Bearer {token}",
            "Accept": "application/json, text/event-stream",
        }

    def post(self, method="tools/list", params=None, headers=(), **options):
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params or {}}
        headers = {"Content-Type": "application/json", **self._headers, **dict(headers)}
        options.setdefault("content", json.dumps(message))
        return self._api.post("/mcp", headers=headers, **options)

    def tools(self):
        return {tool["name"]: tool for tool in body_of(self.post())["result"]["tools"]}

    def call(self, tool, **arguments):
        result = self._result(tool, arguments)
        assert not result["isError"], result
        assert json.loads(result["content"][0]["text"]) == result["structuredContent"]
        return result["structuredContent"]

    def refusal(self, tool, **arguments):
        result = self._result(tool, arguments)
        assert result["isError"], result
        return json.loads(result["content"][0]["text"])["error"]

    def _result(self, tool, arguments):
        return body_of(self.post("tools/call", {"name": tool, "arguments": arguments}))["result"]


def decide(api, task_id, outcome, **fields):
    (approval,) = api.read("/api/approvals", taskId=task_id)["items"]
    decision = {"outcome": outcome, "expectedRevision": 1, **fields}
    return body_of(api.post(f"/api/approvals/{approval['id']}/decisions", json=decision), 201)


def first_task(api, agent):
    path = f"/api/tasks?agentId={agent['id']}"
    return api.wait_until(path, lambda page: page["items"])["items"][0]
