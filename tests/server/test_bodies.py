import base64
import json
import re
import socket
from http.client import HTTPConnection
from pathlib import Path

import pytest

from taskbay.protocol.exactjson import MAX_BYTES
from tests.support.waiting import PATIENCE

MIB = 2**20
REFUSAL = {"error": {"code": "too_large", "message": "A request may be at most 64 MiB."}}

needs_proc = pytest.mark.skipif(not Path("/proc").is_dir(), reason="Memory is read from /proc.")


def post(server, size, *, declared):
    """As the plainest client does it: send everything, and only then read."""
    pieces = (b"x" * min(MIB, size - start) for start in range(0, size, MIB))
    connection = HTTPConnection("127.0.0.1", server.port, timeout=PATIENCE)
    connection.request("POST", "/nowhere", pieces, {"Content-Length": size} if declared else {})
    with connection.getresponse() as response:
        return response.status, response.read()


def memory(server, kind):
    status = Path(f"/proc/{server.processes['serve'].popen.pid}/status").read_text()
    return int(re.search(rf"{kind}:\s+(\d+)", status)[1]) * 1024


@pytest.mark.parametrize("declared", [True, False])
def test_the_limit_is_exact(server, declared):
    assert post(server, MAX_BYTES, declared=declared)[0] == 404
    status, body = post(server, MAX_BYTES + 1, declared=declared)
    assert (status, json.loads(body)) == (413, REFUSAL)


@needs_proc
def test_a_huge_body_is_refused_in_flat_memory(start_server):
    server = start_server()
    post(server, 1, declared=True)
    before = memory(server, "VmHWM")
    for declared in True, False:
        assert post(server, 300 * MIB, declared=declared)[0] == 413
    assert post(server, 60 * MIB, declared=True)[0] == 404  # Nor is one within the limit held.
    assert memory(server, "VmHWM") - before < 32 * MIB


def test_a_declared_length_is_refused_before_any_of_the_body(server):
    with socket.create_connection(("127.0.0.1", server.port), PATIENCE) as client:
        client.sendall(
            b"POST /nowhere HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\n"
            b"Content-Length: 1000000000\r\n\r\n"
        )
        answer = client.recv(4096)
    assert answer.startswith(b"HTTP/1.1 413 ")
    assert json.loads(answer.partition(b"\r\n\r\n")[2]) == REFUSAL


@needs_proc
def test_downloads_that_nobody_reads_hold_little_memory(start_server, cleanup):
    server, content = start_server(), bytes(30 * MIB)
    artifact = {"artifactId": "a", "parts": [{"raw": base64.b64encode(content).decode()}]}
    event = {"artifactUpdate": {"taskId": "t", "artifact": artifact}}
    (task,) = server.api.webhook(server.api.connect(name="Large"), event)["tasks"]
    url = server.api.read(f"/api/tasks/{task['id']}")["artifacts"][0]["parts"][0]["url"]
    server.restart()  # To forget the memory that the upload took.
    assert server.api.get(url).content == content
    before = memory(server, "VmHWM")

    stalled = [cleanup.enter_context(server.api.stream("GET", url)) for _ in range(10)]
    assert server.api.get(url).content == content
    assert memory(server, "VmHWM") - before < 5 * len(content)
    assert stalled[0].read() == content
