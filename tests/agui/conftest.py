import json
import subprocess
from pathlib import Path

import pytest

from tests.agui.streams import Run, path_of

HERE = Path(__file__).parent


@pytest.fixture(scope="session")
def agui_server(new_server):
    with new_server(A2A_AGUI_ENABLED="true", TASKBAY_SENDS_PER_MINUTE=100_000) as server:
        yield server.start()


@pytest.fixture
def api(agui_server):
    return agui_server.api


class OfficialClient:
    """An HttpAgent on one thread. A run fails the test if the client throws, or even warns."""

    def __init__(self, process, connect):
        self._process, self._connect = process, connect

    def run(self, say=None, **parameters):
        order = {"connect": self._connect, "say": say, **parameters}
        print(json.dumps(order), file=self._process.stdin, flush=True)
        result = json.loads(self._process.stdout.readline())
        assert result["complaints"] == []
        self.state = result["state"]
        self.answers = [m["content"] for m in result["messages"] if m["role"] == "assistant"]
        return Run(result["events"])


@pytest.fixture
def official_client(node, cleanup):
    def start(api=None, agent=None):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
        process = cleanup.enter_context(subprocess.Popen([node, HERE / "client.js"], **pipes))
        cleanup.callback(process.kill)
        connect = api and {
            "url": str(api.base_url.join(path_of(agent))),
            "headers": {"Authorization": f"Bearer {api.token}"},
        }
        return OfficialClient(process, connect)

    return start
