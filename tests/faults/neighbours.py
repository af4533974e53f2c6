"""Agents and destinations that take all they can get."""

import socket
import time
from contextlib import contextmanager

from tests.support.scripted import ScriptedAgent, chunk, status_update, task
from tests.support.sockets import signed_in
from tests.support.waiting import PATIENCE

MB = 1024 * 1024


@contextmanager
def agent(script):
    server = ScriptedAgent(script)
    try:
        yield server
    finally:
        server.stop()


def drip(call):
    """A byte now and then, and never an event."""
    call.trickle(b":")


def never_stop(call, after=None):
    call.stream({"task": task(task_id=(name := str(time.monotonic_ns())))})
    if after:
        after.wait(PATIENCE)
    while True:  # Until Taskbay hangs up.
        call.stream(chunk("x" * (MB // 4), name))


def deaf_channel():
    """A socket that takes connections and reads nothing, and its URL."""
    listener = socket.create_server(("127.0.0.1", 0), backlog=256)
    return listener, f"http://127.0.0.1:{listener.getsockname()[1]}/hook"


def add_channel(server, agent, url):
    with signed_in(server) as client:
        assert client.post(f"/agents/{agent['id']}/channels", data={"url": url}).is_redirect


def questions(count):
    return [status_update("input_required", "Well?", f"question-{n}") for n in range(count)]
