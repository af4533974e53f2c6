import uuid

import pytest
from websockets.exceptions import ConnectionClosed

from console.common.sockets import DISMISSED
from tests.support.scripted import chunk, status_update
from tests.support.sockets import frame_with, signed_in, watch


@pytest.fixture
def script(server):
    agent = server.api.connect(name="Script")
    task = server.api.webhook(agent, chunk("Start "))["tasks"][0]
    return agent | {"page": f"/conversations/{task['conversationId']}"}


@pytest.mark.quick
def test_streamed_text_costs_bytes_in_proportion_to_what_was_added(server, script):
    with signed_in(server) as client, watch(client, script["page"]) as socket:
        server.api.webhook(script, chunk("filler " * 20_000 + "long"))
        frame_with(socket, "long")
        server.api.webhook(script, chunk("<b>short"))
        frame = frame_with(socket, "short")
    assert "&lt;b&gt;short" in frame
    assert len(frame) < 500


def test_a_browser_that_was_away_gets_what_changed_since_its_version(server, script):
    with signed_in(server) as client, watch(client, script["page"]) as socket:
        server.api.webhook(script, status_update("working", "Earlier"))
        version = frame_with(socket, "Earlier").rpartition('data-version="')[2].partition('"')[0]
        server.api.webhook(script, chunk("later"))
        frame_with(socket, "later")
        socket.send(version)
        assert "Earlier" not in frame_with(socket, "Start later")


@pytest.mark.parametrize("what", ["grant", "session"])
def test_a_socket_stops_when_its_grant_or_session_ends(server, script, what):
    server.add_user(name := f"viewer-{uuid.uuid4().hex}", "viewer")
    grant = server.api.grant(script, name, "read")
    with signed_in(server, name) as client, watch(client, script["page"]) as socket:
        if what == "grant":
            server.api.delete(f"/api/agents/{script['id']}/grants/{grant['id']}")
        else:
            client.post("/logout")
        server.api.webhook(script, chunk("private"))
        with pytest.raises(ConnectionClosed) as closed:
            frame_with(socket, "private")
    assert closed.value.rcvd.code == DISMISSED
