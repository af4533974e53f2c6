"""On the cluster, each client's requests alternate between two web processes."""

import asyncio
import itertools
import json
import subprocess
from pathlib import Path

import pytest

from tests.mcp.wire import decide
from tests.support import cluster
from tests.support.processes import Process, free_port
from tests.support.server import READY
from tests.support.waiting import PATIENCE

HERE = Path(__file__).parent

# The handshake of the 2025 revisions, and the newest revision that both sides know.
pytestmark = pytest.mark.parametrize("mode", ["legacy", "auto"])


@pytest.fixture(scope="module")
def urls(server, tmp_path_factory):
    if not cluster.ENABLED:
        yield [f"{server.url}/mcp"]
        return
    port, log = free_port(), tmp_path_factory.mktemp("web") / "log"
    with Process([*server.program, "serve", "--port", str(port)], log, env=server.env) as second:
        second.wait_until(lambda: READY["serve"] in second.output)
        yield [f"{server.url}/mcp", f"http://127.0.0.1:{port}/mcp"]
    assert "Traceback" not in second.output


def test_the_python_client_gets_an_approval(api, program, urls, mode):
    import httpx2
    from mcp import Client
    from mcp.client.streamable_http import streamable_http_client

    turns = itertools.cycle(urls)

    async def balance(request):
        request.url = httpx2.URL(next(turns))

    async def ask():
        http = httpx2.AsyncClient(
            headers={"Authorization": f"Bearer {program['webhookToken']}"},
            event_hooks={"request": [balance]},
            timeout=PATIENCE,
            trust_env=False,
        )
        transport = streamable_http_client(urls[0], http_client=http)
        async with http, Client(transport, mode=mode) as client:
            assert (client.protocol_version >= "2026") is (mode == "auto")
            proposal = {"title": "Ship", "text": "Ship 42", "waitSeconds": 0}
            asked = (await client.call_tool("request_approval", proposal)).structured_content
            waits = [client.call_tool("get_answer", {"id": asked["id"]}) for _ in urls]
            *results, _ = await asyncio.gather(
                *waits, asyncio.to_thread(decide, api, asked["id"], "approve")
            )
            return [asked, *(each.structured_content for each in results)]

    asked, *answers = asyncio.run(ask())

    assert asked["status"] == "waiting"
    for answer in answers:
        assert (answer["status"], answer["text"], answer["by"]) == ("approved", "Ship 42", "admin")


def test_the_typescript_client_gets_an_approval(api, program, urls, mode, node, cleanup):
    command = [node, HERE / "client.js", mode, program["webhookToken"], *urls]
    client = cleanup.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
    cleanup.callback(client.kill)
    asked = json.loads(client.stdout.readline())
    assert asked["status"] == "waiting"

    decide(api, asked["id"], "approve")

    answer = json.loads(client.stdout.readline())
    assert (answer["status"], answer["text"], answer["by"]) == ("approved", "Ship 42", "admin")
    assert client.wait(PATIENCE) == 0
