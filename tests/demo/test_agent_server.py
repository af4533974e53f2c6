import socket
from urllib.parse import urlsplit

import httpx

from taskbay.demo.agent_server import hosted
from taskbay.demo.agents.cost_analyst import SAMPLE
from tests.support.waiting import PATIENCE


def test_a_caller_that_leaves_in_the_middle_of_its_request_is_no_error(tmp_path, caplog):
    with hosted({"analyst": SAMPLE}, tmp_path) as urls:
        url = urlsplit(f"{urls['analyst']}/rpc")
        with socket.create_connection((url.hostname, url.port), PATIENCE) as caller:
            head = "Host: localhost\r\nContent-Length: 9\r\nExpect: 100-continue"
            caller.sendall(f"POST {url.path} HTTP/1.1\r\n{head}\r\n\r\n".encode())
            assert b"100 Continue" in caller.recv(100)  # The agent is now waiting for the body.
        card = httpx.get(f"{urls['analyst']}/.well-known/agent-card.json", trust_env=False)
        assert card.json()["name"] == "Cost analyst"
    assert [each.message for each in caplog.records if each.levelname == "ERROR"] == []
