"""The steps of `taskbay serve`, which `taskbay demo` shares."""

import argparse
import os
import socket
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from django.conf import settings
from django.core.management import CommandError
from django.db import connections
from filelock import Timeout

from taskbay.datadir import server_lock
from taskbay.db.postgresql.base import DatabaseWrapper as Postgresql
from taskbay.db.schema import ensure_migrated
from taskbay.server import worker
from taskbay.server.lifetime import Service
from taskbay.slack import listener as slack
from taskbay.tasks.relay import loop as relay

DEFAULT_HOST = "127.0.0.1"
DEFAULT_PORT = 8000

_BACKLOG = 1024
_OUTAGE_SECONDS = 3


def port(text: str) -> int:
    if not 0 <= (number := int(text)) <= 65535:
        raise argparse.ArgumentTypeError("a port is between 0 and 65535")
    return number


@contextmanager
def prepared(host: str, port: int) -> Iterator[socket.socket]:
    """Take the store and the port, and bring the store up to date."""
    with ExitStack() as stack:
        if settings.TASKBAY_EMBEDDED:
            try:
                stack.enter_context(server_lock(settings.TASKBAY_DATA_DIR))
            except Timeout:
                raise CommandError(
                    f"Another Taskbay is using {settings.TASKBAY_DATA_DIR}. "
                    "Stop it, or set TASKBAY_DATA_DIR to another directory."
                ) from None
        listener = stack.enter_context(_listen(host.strip("[]"), port))
        ensure_migrated()
        yield listener


def address_of(listener: socket.socket) -> str:
    """Where a browser on this machine reaches the listener."""
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def serve(listener: socket.socket, on_ready: Callable[[], None]) -> None:
    # Importing Daphne installs its reactor, which no other command should get.
    from taskbay.server.web import WebServer

    async def announce() -> None:
        on_ready()

    services: list[Service] = (
        [worker.run, relay.run, slack.run] if settings.TASKBAY_EMBEDDED else []
    )
    # A caller is better off with a 503 than with a long wait. A relay holds answers, so it waits.
    Postgresql.outage_seconds = _OUTAGE_SECONDS
    connections.close_all()
    WebServer(listener).serve([*services, announce])


def require_cluster(process: str) -> None:
    if settings.TASKBAY_EMBEDDED:
        raise CommandError(
            f"`taskbay serve` already runs the {process}. A separate one needs the cluster "
            "profile: set DATABASE_URL, REDIS_URL and SECRET_KEY."
        )
    ensure_migrated()
    connections.close_all()


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "Unknown host"
        raise CommandError(
            f"Cannot listen on {host} port {port}: {cause}. Choose another with --port or --host."
        ) from None
