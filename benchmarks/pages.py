"""Pages beside a plain one, over a small store and a large one, and with large content."""

import time
from collections.abc import Iterator
from statistics import median
from typing import TypeVar

import httpx

from benchmarks.bench import MB, Bench, Figure, at_most, growth
from tests.support.sockets import signed_in

TASKS = 1_000, 10_000, 100_000
MESSAGES = 50, 500, 5_000
STATUSES = 200, 20_000
REQUESTS = 25

PAGES = {
    "Inbox": ("/inbox", 2),
    "Inbox, Mine": ("/inbox?view=mine", 2),
    "Task list": ("/tasks", 2),
    "Search": ("/search?q=invoice+overdue", 5),
    "Search for other people's private word": ("/search?q=salary", 5),
}
SECTION = (
    "## Finding {0}\n\nThe *invoice* of **week {0}** is [overdue](https://example.com/{0}), and"
    " `ledger.py` says why.\n\n- Ask the customer\n- Send it again\n\n"
)

K = TypeVar("K")
Page = tuple[httpx.Client, str]


def lists(bench: Bench) -> Iterator[Figure]:
    """As an operator, whose grants have to be applied, on eight of ten agents. Half is private."""
    clients, plain = {}, _plain_page(bench)
    for size in TASKS:
        server = bench.taskbay()
        server.create_user("operator", "operator")
        server.python(f"from benchmarks.sample_store import fill; fill({size})", timeout=900)
        clients[size] = signed_in(server.start(), "operator")
    for name in "Inbox", "Task list":
        yield _beside_plain(name, (clients[TASKS[0]], PAGES[name][0]), plain)
    for name, (path, limit) in PAGES.items():
        curve = _times({size: (client, path) for size, client in clients.items()})
        yield growth(limit, f"{name}, 100,000 tasks against 1,000", curve, "ms")


def conversation(bench: Bench) -> Iterator[Figure]:
    server, plain = bench.taskbay().start(), _plain_page(bench)
    agent, client, pages = server.api.connect(name="Talker"), signed_in(server), {}
    for size in MESSAGES:
        for start in range(0, size, 50):
            said = [
                f"Message {number}, with **a few** words." for number in range(start, start + 50)
            ]
            events = [{"message": {"taskId": str(size), "parts": [{"text": t}]}} for t in said]
            task = server.api.webhook(agent, events)["tasks"][0]
        pages[size] = client, f"/conversations/{task['conversationId']}"
    yield _beside_plain("A conversation of 50 messages", pages[50], plain)
    for number in range(25):
        task = server.api.webhook(agent, _status("talk", number, "INPUT_REQUIRED"))["tasks"][0]
        server.api.command(agent, text=f"Reply {number}", taskId=task["id"])
    talk = client, f"/conversations/{task['conversationId']}"
    yield _beside_plain("A conversation of 25 questions and 25 replies", talk, plain)
    yield growth(2, "A conversation of 5,000 messages against 50", _times(pages), "ms")


def long_answer(bench: Bench) -> Iterator[Figure]:
    server = bench.taskbay().start()
    agent, client = server.api.connect(name="Writer"), signed_in(server)
    text = "".join(map(SECTION.format, range(10_000)))[:900_000]
    event = {"message": {"taskId": "report", "parts": [{"text": text}]}}
    path = f"/conversations/{server.api.webhook(agent, event)['tasks'][0]['conversationId']}"
    client.get("/inbox")
    first = _time(client, path)
    assert "<strong>week 5000</strong>" in client.get(path).text
    later = median(_time(client, path) for _ in range(5))
    yield Figure("A 900 KB Markdown answer: later loads against the first", later, "ms", first)


def long_task(bench: Bench) -> Iterator[Figure]:
    """Each status has a message, which only the Markdown export leaves out."""
    server = bench.taskbay().start()
    agent, client, tasks = server.api.connect(name="Worker"), signed_in(server), {}
    for size in STATUSES:
        for start in range(0, size, 200):
            events = [_status(str(size), number) for number in range(start, start + 200)]
            tasks[size] = server.api.webhook(agent, events)["tasks"][0]
    export = "/conversations/{conversationId}/export"
    exports = {size: (client, f"{export}.md".format(**task)) for size, task in tasks.items()}
    yield growth(2, "A Markdown export, 20,000 statuses against 200", _times(exports), "ms")
    for name, route in ("The API's answer", "/api/tasks/{id}"), ("A JSON export", f"{export}.json"):
        path = route.format(**tasks[STATUSES[-1]])
        work = f"{name} with 20,000 statuses, {len(client.get(path).content) / MB:.1f} MB"
        yield Figure(work, median(_time(client, path) for _ in range(3)), "ms")


def _status(task: str, number: int, state: str = "WORKING") -> dict[str, object]:
    message = {"messageId": f"{task}-{number}", "parts": [{"text": f"Step {number}"}]}
    status = {"state": f"TASK_STATE_{state}", "message": message}
    return {"statusUpdate": {"taskId": task, "status": status}}


def _plain_page(bench: Bench) -> Page:
    url = f"http://127.0.0.1:{bench.floor()}"
    client = bench.enter_context(httpx.Client(base_url=url, timeout=60, trust_env=False))
    client.post("/begin").raise_for_status()
    assert client.get("/tickets").text.count("<a ") == 50
    return client, "/tickets"


def _beside_plain(name: str, page: Page, plain: Page) -> Figure:
    times = _times({"ours": page, "plain": plain})
    return at_most(3, f"{name} against a plain page", times["ours"], times["plain"], "ms")


def _times(pages: dict[K, Page]) -> dict[K, float]:
    """Median milliseconds, taking turns so that the machine's moods hit all alike."""
    times: dict[K, list[float]] = {key: [] for key in pages}
    for _ in range(REQUESTS):
        for key, page in pages.items():
            times[key].append(_time(*page))
    return {key: median(each) for key, each in times.items()}


def _time(client: httpx.Client, path: str) -> float:
    start = time.perf_counter()
    client.get(path).raise_for_status()
    return (time.perf_counter() - start) * 1000
