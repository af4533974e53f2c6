"""What both drivers need of httpx."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpx

from taskbay_client.flows import Dropped, Send
from taskbay_client.server import Server

_UNSENT = httpx.ConnectError, httpx.ConnectTimeout
_tls = functools.cache(httpx.create_ssl_context)


def client_options(server: Server) -> dict[str, Any]:
    """Each flow has its own client, so none is tied to a thread, a fork or an event loop."""
    return {"transport": server.transport, "verify": _tls(), "follow_redirects": False}


def request_for(client: httpx.Client | httpx.AsyncClient, step: Send) -> httpx.Request:
    return client.build_request(
        step.method, step.url, headers=step.headers, content=step.body, timeout=step.seconds
    )


@contextmanager
def dropping() -> Iterator[None]:
    try:
        yield
    except httpx.RequestError as error:
        reason = str(error) or type(error).__name__
        raise Dropped(reason, unsent=isinstance(error, _UNSENT)) from None
