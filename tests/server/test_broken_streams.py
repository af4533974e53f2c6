"""A streamed response that raises ends at once, and cannot pass for a whole one."""

import socket

import httpx
import pytest

from tests.support.waiting import PATIENCE, wait_for


@pytest.fixture(scope="module")
def _server(new_server):
    with new_server(DJANGO_SETTINGS_MODULE="tests.server.broken_streams") as server:
        yield server.start()


@pytest.fixture
def server(_server):
    finished = _server.log.count("A request has finished.")
    yield _server
    wait_for(lambda: _server.log.count("A request has finished.") > finished)
    assert "A streamed response failed." in _server.unread_log()


def test_the_api_answers_500_if_nothing_was_sent(server):
    response = server.api.get("/api/stream?length=100")
    assert (response.status_code, response.json()["error"]["code"]) == (500, "internal")
    assert "Content-Disposition" not in response.headers


def test_an_outage_is_named_if_nothing_was_sent(server):
    response = server.api.get("/stream?full")
    assert (response.status_code, response.headers["Retry-After"]) == (503, "5")
    assert "cannot grow" in response.text


@pytest.mark.parametrize("query", ["pieces=2", "pieces=2&length=100"])
def test_the_connection_is_broken_off_once_the_body_has_begun(server, query):
    with pytest.raises((httpx.ReadError, httpx.RemoteProtocolError)):
        server.api.get(f"/api/stream?{query}")


def test_a_proxy_that_reads_until_the_close_gets_a_reset(server):
    with socket.create_connection(("127.0.0.1", server.port), PATIENCE) as client:
        client.sendall(b"GET /stream?pieces=2 HTTP/1.0\r\nHost: localhost\r\n\r\n")
        with pytest.raises(ConnectionResetError), client.makefile("rb") as answer:
            answer.read()
