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


def post(server, size, *, declared):
    """As the plainest client does it: send everything, and only then read."""
    pieces = (b"x" * min(MIB, size - start) for start in range(0, size, MIB))
    connection = HTTPConnection("127.0.0.1", server.port, timeout=PATIENCE)
    connection.request("POST", "/nowhere", pieces, {"Content-Length": size} if declared else {})
    with connection.getresponse() as response:
        return response.status, response.read()


def peak_memory(server):
    status = Path(f"/proc/{server.processes['serve'].popen.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s+(\d+)", status)[1]) * 1024


@pytest.mark.parametrize("declared", [True, False])
def test_the_limit_is_exact(server, declared):
    assert post(server, MAX_BYTES, declared=declared)[0] == 404
    status, body = post(server, MAX_BYTES + 1, declared=declared)
    assert (status, json.loads(body)) == (413, REFUSAL)


@pytest.mark.skipif(not Path("/proc").is_dir(), reason="Memory is read from /proc.")
def test_a_huge_body_is_refused_in_flat_memory(start_server):
    server = start_server()
    post(server, 1, declared=True)
    before = peak_memory(server)
    for declared in True, False:
        assert post(server, 300 * MIB, declared=declared)[0] == 413
    assert peak_memory(server) - before < 32 * MIB


def test_a_declared_length_is_refused_before_any_of_the_body(server):
    with socket.create_connection(("127.0.0.1", server.port), PATIENCE) as client:
        client.sendall(
            b"POST /nowhere HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\n"
            b"Content-Length: 1000000000\r\n\r\n"
        )
        answer = client.recv(4096)
    assert answer.startswith(b"HTTP/1.1 413 ")
    assert json.loads(answer.partition(b"\r\n\r\n")[2]) == REFUSAL
