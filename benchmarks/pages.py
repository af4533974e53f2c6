"""Pages over a small store and a large one."""

import time
from collections.abc import Iterator
from statistics import median

import httpx

from benchmarks.bench import Bench, Figure, growth
from tests.support.sockets import signed_in

TASKS = 1_000, 10_000, 100_000
MESSAGES = 50, 500, 5_000
REQUESTS = 25

PAGES = {
    "Inbox": ("/inbox", 2),
    "Task list": ("/tasks", 2),
    "Search": ("/search?q=invoice+overdue", 5),
}


def lists(bench: Bench) -> Iterator[Figure]:
    """As an operator, whose grants have to be applied, on eight of ten agents."""
    clients = {}
    for size in TASKS:
        server = bench.taskbay()
        server.create_user("operator", "operator")
        server.python(f"from benchmarks.sample_store import fill; fill({size})", timeout=900)
        clients[size] = signed_in(server.start(), "operator")
    for name, (path, limit) in PAGES.items():
        curve = _times({size: (client, path) for size, client in clients.items()})
        yield growth(limit, f"{name}, 100,000 tasks against 1,000", curve, "ms")


def conversation(bench: Bench) -> Iterator[Figure]:
    server = bench.taskbay().start()
    agent, client, pages = server.api.connect(name="Talker"), signed_in(server), {}
    for size in MESSAGES:
        for start in range(0, size, 50):
            said = [
                f"Message {number}, with **a few** words." for number in range(start, start + 50)
            ]
            events = [{"message": {"taskId": str(size), "parts": [{"text": t}]}} for t in said]
            task = server.api.webhook(agent, events)["tasks"][0]
        pages[size] = client, f"/conversations/{task['conversationId']}"
    yield growth(2, "A conversation of 5,000 messages against 50", _times(pages), "ms")


def _times(pages: dict[int, tuple[httpx.Client, str]]) -> dict[int, float]:
    """Median milliseconds, taking turns so that the machine's moods hit all alike."""
    times: dict[int, list[float]] = {size: [] for size in pages}
    for _ in range(REQUESTS):
        for size, (client, path) in pages.items():
            start = time.perf_counter()
            client.get(path).raise_for_status()
            times[size].append((time.perf_counter() - start) * 1000)
    return {size: median(each) for size, each in times.items()}
