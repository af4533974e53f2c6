"""The work of a fault run, and the a2a-sdk agent that does it and logs what it did."""

import asyncio
import hashlib
import itertools
import random
from dataclasses import dataclass, field

from a2a.server.agent_execution import AgentExecutor
from a2a.server.tasks import TaskUpdater
from a2a.types import Part, Task, TaskState, TaskStatus

CHUNK_SECONDS = 0.15


def file_of(name, size=20_000):
    return random.Random(name).randbytes(size)


def digest_of(content):
    return hashlib.sha256(content).hexdigest()


def chunks_of(job):
    """Numbered, so that a gap shows, and with equal neighbours, which must both be kept."""
    for number in itertools.count():
        if number >= 4 and job.stalls != "talking":
            return
        yield from (f"{job.name} é{number} ", "ha", "ha ")
        job.is_stalled |= job.stalls == "talking"


@dataclass
class Job:
    """One task. `state`, `chunks` and `files` are the agent's own log of it."""

    name: str
    by_webhook: bool = False
    ends_as: str = "TASK_STATE_COMPLETED"
    # Until this is cleared, it waits "before" its first answer or "midway", or keeps "talking".
    stalls: str = ""
    is_stalled: bool = False

    command_id: str = ""
    sent_files: list[str] = field(default_factory=list)
    # The digests of the files in each message that the agent got for this job.
    deliveries: list[list[str]] = field(default_factory=list)

    task_id: str = ""
    state: str = ""
    chunks: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)


class Worker(AgentExecutor):
    """A message's text names its job."""

    def __init__(self, jobs):
        self._jobs = jobs

    async def execute(self, context, event_queue):
        job = self._jobs[context.get_user_input()]
        job.deliveries.append([digest_of(part.raw) for part in context.message.parts if part.raw])
        await _stall(job, "before")
        working = TaskStatus(state=TaskState.TASK_STATE_WORKING)
        await event_queue.enqueue_event(
            Task(id=context.task_id, context_id=context.context_id, status=working)
        )
        updater = TaskUpdater(event_queue, context.task_id, context.context_id)
        for number, text in enumerate(chunks_of(job)):
            await updater.add_artifact([Part(text=text)], "answer", append=number > 0)
            job.chunks.append(text)
            await asyncio.sleep(CHUNK_SECONDS)
            if number == 4:
                await _stall(job, "midway")
        result = file_of(f"result of {job.name}")
        await updater.add_artifact([Part(raw=result, filename="result.bin")], "result")
        job.files.append(digest_of(result))
        await updater.update_status(TaskState.Value(job.ends_as))
        job.state = job.ends_as

    async def cancel(self, context, event_queue):
        raise NotImplementedError("The run cancels nothing.")


async def _stall(job, where):
    while job.stalls == where:
        job.is_stalled = True
        await asyncio.sleep(0.02)
