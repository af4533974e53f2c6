import signal

import httpx
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from tests.support.scripted import status_update
from tests.support.server import PASSWORD
from tests.support.waiting import PATIENCE


def open_socket(server):
    agent = server.api.connect(name="Watched")
    (task,) = server.api.webhook(agent, status_update("working"))["tasks"]
    with httpx.Client(base_url=server.url, trust_env=False, timeout=PATIENCE) as browser:
        token = browser.get("/login").cookies["csrftoken"]
        form = {"username": "admin", "password": PASSWORD, "csrfmiddlewaretoken": token}
        session = browser.post("/login", data=form).cookies["sessionid"]
    return connect(
        f"ws://127.0.0.1:{server.port}/ws/tasks/{task['id']}",
        origin=server.url,
        additional_headers={"Cookie": f"sessionid={session}"},
        open_timeout=PATIENCE,
        proxy=None,
    )


def closing_of(socket):
    try:
        while True:
            socket.recv(PATIENCE)
    except ConnectionClosed as closing:
        return closing


def test_a_message_past_the_limit_closes_the_socket(server):
    with open_socket(server) as socket:
        socket.send("x" * (64 * 1024 + 1))
        closing = closing_of(socket)
    assert closing.rcvd is None or closing.rcvd.code == 1009


def test_a_signal_stops_a_server_with_an_open_socket(start_server):
    server = start_server(forked=False)
    with open_socket(server) as socket:
        assert set(server.stop(signal.SIGINT).values()) == {0}
        closing_of(socket)
    assert "WARNING" not in server.log
