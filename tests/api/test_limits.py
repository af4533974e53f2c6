"""Oversized input is refused by a server that has no memory to take it in."""

import json
import resource
from http.client import HTTPConnection

import psutil
import pytest

from taskbay.protocol.exactjson import MAX_BYTES
from tests.support.api import text_of
from tests.support.scripted import chunk, status_update, task
from tests.support.waiting import PATIENCE, wait_for

MIB = 2**20
HUGE = 300 * MIB
# Less than the huge body, but room for one event of the greatest size and for threads' stacks.
HEADROOM = 224 * MIB
DEEP = {
    "arrays": b"[" * 100_000 + b"]" * 100_000,
    "objects": b'{"a":' * 100_000 + b"1" + b"}" * 100_000,
}

pytestmark = pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="The cap needs Linux.")


@pytest.fixture(scope="module")
def server(new_server):
    with new_server() as server:
        yield server.start()


@pytest.fixture(autouse=True)
def _capped_and_still_working(server, scripted_agent):
    def answer(call):
        call.stream({"task": task()}, chunk("Fine"), status_update("completed"))

    def works():
        started = server.api.start(server.api.connect(scripted_agent(answer).url), "And now?")
        return text_of(*server.api.wait_for_state(started, "completed")["artifacts"]) == "Fine"

    assert works()
    for process in server.processes.values():
        cap = psutil.Process(process.popen.pid).memory_info().data + HEADROOM
        resource.prlimit(process.popen.pid, resource.RLIMIT_DATA, (cap, resource.RLIM_INFINITY))
    yield
    assert works()
    assert [name for name, each in server.processes.items() if each.popen.poll() is not None] == []


@pytest.fixture(params=["commands", "webhook"])
def route(request, api, program):
    if request.param == "webhook":
        path, token = f"/api/webhooks/a2a/{program['id']}", program["webhookToken"]
    else:
        path, token = f"/api/agents/{program['id']}/commands", api.token
    return path, {"Authorization": f"Bearer {token}"}


@pytest.mark.parametrize("length", [{"Content-Length": HUGE}, {}], ids=["declared", "chunked"])
def test_a_huge_body_is_refused(server, route, length):
    path, headers = route
    connection = HTTPConnection("127.0.0.1", server.port, timeout=PATIENCE)
    connection.request("POST", path, (b" " * MIB for _ in range(HUGE // MIB)), headers | length)
    with connection.getresponse() as response:
        assert (response.status, json.load(response)["error"]["code"]) == (413, "too_large")


@pytest.mark.parametrize("shape", DEEP)
def test_a_deeply_nested_body_is_refused(api, route, shape):
    path, headers = route
    response = api.post(path, content=DEEP[shape], headers=headers)
    assert response.status_code == 400
    assert "128 levels" in response.json()["error"]["message"]


@pytest.mark.parametrize("shape", DEEP)
def test_a_deeply_nested_answer_is_refused(api, scripted_agent, shape):
    remote = scripted_agent(lambda call: call.write(b"data: " + DEEP[shape] + b"\n\n"))
    command = api.settled(api.command(api.connect(remote.url), text="Hi"))
    assert command["status"] == "uncertain"
    assert "128 levels" in command["error"]


@pytest.mark.parametrize(
    ("media_type", "start"),
    [("text/event-stream", b"data: "), ("text/event-stream", b": "), ("application/json", b'"')],
    ids=["line", "comment", "document"],
)
def test_an_endless_answer_is_cut_off(api, scripted_agent, media_type, start):
    written = []

    def go_on(call):
        call.write(start, media_type)
        size = 0
        try:
            while size < 4 * HUGE:
                call.write(b"x" * MIB)
                size += MIB
        finally:
            written.append(size)

    command = api.settled(api.command(api.connect(scripted_agent(go_on).url), text="Hi"))
    assert command["status"] == "uncertain"
    assert "more than 64 MiB" in command["error"]
    assert wait_for(lambda: written)[0] < 2 * MAX_BYTES  # Sockets buffer a little.
