"""A relay with nothing to do but poll tasks that have long been waiting on a person."""

import time
from collections.abc import Iterator

from benchmarks.bench import Bench, Figure, cpu_seconds
from benchmarks.sends import sdk_agent

TASKS, SECONDS = 2000, 40

# They are stored as the agent reports them, and then as if each had been given the longest wait at
# a moment of its own. Sending through the relay would take minutes of early polls to get there.
_PAUSE = """
import asyncio, uuid
from datetime import timedelta
from django.db import transaction
from django.utils import timezone
from taskbay.agents import models, registry
from taskbay.notifications.models import Notice
from taskbay.protocol.connectors.base import Outgoing
from taskbay.protocol.events import Message, Role
from taskbay.protocol.parts import TextPart
from taskbay.tasks import webhook
from taskbay.tasks.models import Task
from taskbay.tasks.relay import polls
connector = registry.connector_for(agent := models.Agent.objects.get())

async def pause():
    order = (TextPart('{{"asks": "Shall I go on?"}}'),)
    message = Message(message_id=str(uuid.uuid4()), role=Role.USER, parts=order)
    outgoing = Outgoing(message=message, output_modes=("text/plain",))
    *_, last = [each async for each in connector.send(outgoing, stream=True)]
    return await anext(connector.get(last.event.task_id))

async def pause_some():
    return await asyncio.gather(*(pause() for _ in range(50)))

for _ in range({count} // 50):
    batch = asyncio.run(pause_some())
    with transaction.atomic():
        webhook.receive(agent, batch)
        Notice.objects.exclude(due_at=None).update(due_at=None)
with transaction.atomic():
    Task.objects.update(followed=True, quiet_polls=100)
    tasks, start = list(Task.objects.all()), timezone.now() + timedelta(seconds=4)
    for number, task in enumerate(tasks):
        last_at = start - timedelta(seconds=polls.wait_for(task) * number / len(tasks))
        Task.objects.filter(pk=task.pk).update(due_at=polls.next_at(task, last_at))
"""

_POLLED = """
from taskbay.tasks.models import Task
assert not Task.objects.exclude(problem="").exists()
print(Task.objects.filter(quiet_polls__gt=100).count())
"""


def measure(bench: Bench) -> Iterator[Figure]:
    url, server = sdk_agent(bench), bench.taskbay().start()
    server.api.connect(url)
    server.python(_PAUSE.format(count=TASKS), timeout=600)
    time.sleep(4)
    polled, start, before = int(server.python(_POLLED)), time.monotonic(), cpu_seconds(server)
    time.sleep(SECONDS)
    polled = int(server.python(_POLLED)) - polled
    seconds = time.monotonic() - start
    used = (cpu_seconds(server) - before) / seconds * 100
    work = f"{TASKS:,} paused tasks at rest"
    yield Figure(work, used, "% of a core", target="≤ 5", met=used <= 5)
    yield Figure(f"{work}: polls", polled / seconds, "a second")
