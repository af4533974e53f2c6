"""Agents and destinations that take all they can get."""

import socket
import time

from tests.support.scripted import chunk, status_update, task

MB = 1024 * 1024


def drip(call):
    """A byte now and then, and never an event."""
    while not call._handler.server.stopping.wait(0.2):
        call.write(b":")


def never_stop(call):
    call.stream({"task": task(task_id=(name := str(time.monotonic_ns())))})
    while not call._handler.server.stopping.is_set():
        call.stream(chunk("x" * (MB // 4), name))


def deaf_channel():
    """A socket that takes connections and reads nothing, and its URL."""
    listener = socket.create_server(("127.0.0.1", 0), backlog=256)
    return listener, f"http://127.0.0.1:{listener.getsockname()[1]}/hook"


def questions(count):
    return [status_update("input_required", "Well?", f"question-{n}") for n in range(count)]
