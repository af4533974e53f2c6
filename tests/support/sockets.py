import re
from contextlib import contextmanager

import httpx
from websockets.sync.client import connect

from tests.support.server import PASSWORD
from tests.support.waiting import PATIENCE


class _Session(httpx.Client):
    def __enter__(self):
        return self  # Signing in has opened it already.


def signed_in(server, username="admin"):
    """An HTTP client with a session, which sends its CSRF token."""
    client = _Session(base_url=server.url, timeout=PATIENCE, trust_env=False)
    client.get("/login")
    client.headers["X-CSRFToken"] = client.cookies["csrftoken"]
    assert client.post("/login", data={"username": username, "password": PASSWORD}).is_redirect
    client.headers["X-CSRFToken"] = client.cookies["csrftoken"]
    return client


def socket_options(client, path):
    """The URL and the keywords with which `websockets` opens a socket as that client's page."""
    origin = str(client.base_url).rstrip("/")
    headers = {"Cookie": f"sessionid={client.cookies['sessionid']}"}
    options = {"origin": origin, "additional_headers": headers, "proxy": None, "max_size": None}
    return f"ws{origin.removeprefix('http')}{path}", options


def version_on(client, page):
    return re.search(r'id="live"[^>]* data-version="(\d+)"', client.get(page).text)[1]


@contextmanager
def watch(client, page):
    """Open a timeline's socket as its page would, and take the first frame."""
    url, options = socket_options(client, f"/ws{page}")
    with connect(url, open_timeout=PATIENCE, **options) as socket:
        socket.send(version_on(client, page))
        socket.recv(PATIENCE)
        yield socket


def frame_with(socket, text):
    while text not in (frame := socket.recv(PATIENCE)):
        pass
    return frame
