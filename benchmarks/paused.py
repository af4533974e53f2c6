"""A relay with nothing to do but poll tasks that have long been waiting on a person."""

import time
from collections.abc import Iterator

from benchmarks.bench import Bench, Figure, cpu_seconds
from benchmarks.sends import deliver, sdk_agent

TASKS, SECONDS = 2000, 40

# As if each had been given the longest wait at a moment of its own, once it has had a quiet poll.
_SETTLE = """
import time
from datetime import timedelta
from django.db import transaction
from django.utils import timezone
from taskbay.notifications.models import Notice
from taskbay.tasks.models import Task
from taskbay.tasks.relay import polls
while Task.objects.filter(quiet_polls__lt=100).update(quiet_polls=100) or (
    Task.objects.filter(snapshot_digest="").exists() or Notice.objects.exclude(due_at=None).exists()
):
    time.sleep(1)
with transaction.atomic():
    tasks, start = list(Task.objects.all()), timezone.now() + timedelta(seconds=4)
    for number, task in enumerate(tasks):
        last_at = start - timedelta(seconds=polls.wait_for(task) * number / len(tasks))
        due_at = polls.next_at(task, last_at)
        Task.objects.filter(pk=task.pk).update(quiet_polls=100, lease=None, due_at=due_at)
"""

_POLLED = """
from taskbay.tasks.models import Task
assert not Task.objects.exclude(problem="").exists()
print(Task.objects.filter(quiet_polls__gt=100).count())
"""


def measure(bench: Bench) -> Iterator[Figure]:
    url, server = sdk_agent(bench), bench.taskbay().start()
    agent = server.api.connect(url)
    deliver(server, agent, TASKS, {"asks": "Shall I go on?"}, "TASK_STATE_INPUT_REQUIRED")
    server.python(_SETTLE)
    time.sleep(4)
    polled, start, before = int(server.python(_POLLED)), time.monotonic(), cpu_seconds(server)
    time.sleep(SECONDS)
    polled = int(server.python(_POLLED)) - polled
    seconds = time.monotonic() - start
    used = (cpu_seconds(server) - before) / seconds * 100
    work = f"{TASKS:,} paused tasks at rest"
    yield Figure(work, used, "% of a core", target="≤ 5", met=used <= 5)
    yield Figure(f"{work}: polls", polled / seconds, "a second")
