"""What one more patch of a tree costs after 5,000, while someone watches."""

from collections.abc import Iterator

from benchmarks.bench import Bench, Figure, cpu_seconds, growth
from taskbay.protocol.extensions import A2UI, A2UI_TYPES
from tests.support.server import Server
from tests.support.sockets import frame_with, signed_in, watch

POINTS = 0, 5000
SAMPLE = 50
BATCH = 500
TRACKER = {
    "type": "container",
    "children": [
        {"type": "progress", "value": 0, "label": "Starting"},
        {"type": "list", "items": [{"text": f"Step {n}", "status": "pending"} for n in range(10)]},
    ],
}


def _status(task: str, data: object) -> object:
    message = {"role": "ROLE_AGENT", "parts": [{"data": data, "mediaType": A2UI_TYPES[0]}]}
    status = {"state": "TASK_STATE_WORKING", "message": message}
    return {"statusUpdate": {"taskId": task, "status": status}}


def _patch(task: str, label: str) -> object:
    return _status(task, {"update": {"path": "children[0].label", "value": label}})


def _sample(server: Server, earlier: int) -> tuple[float, float]:
    """The server's milliseconds, and the bytes that a viewer gets, for each further patch."""
    agent, task = server.api.connect(name="Load", extensions=[A2UI[0]]), f"after-{earlier}"
    conversation = server.api.webhook(agent, _status(task, TRACKER))["tasks"][0]["conversationId"]
    for start in range(0, earlier, BATCH):
        server.api.webhook(agent, [_patch(task, f"Row {start + n}") for n in range(BATCH)])
    with watch(signed_in(server), f"/conversations/{conversation}") as socket:
        server.api.webhook(agent, _patch(task, "Joined"))
        frame_with(socket, "Joined")
        before, size = cpu_seconds(server), 0
        for number in range(SAMPLE):
            server.api.webhook(agent, _patch(task, label := f"Sample {number:03}"))
            size += len(frame_with(socket, label))
        return (cpu_seconds(server) - before) / SAMPLE * 1000, size / SAMPLE


def measure(bench: Bench) -> Iterator[Figure]:
    server = bench.taskbay().start()
    _sample(server, 0)  # The first patches must not pay for loading templates.
    cpu, shown = dict[int, float](), dict[int, float]()
    for point in POINTS:
        cpu[point], shown[point] = _sample(server, point)
    yield growth(2, "A patch after 5,000 against the first: CPU", cpu, "ms")
    yield growth(2, "A patch after 5,000 against the first: sent to a page", shown, "B")
