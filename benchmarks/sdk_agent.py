"""An agent on the official SDK's own server. It prints its URL.

It takes the orders of `benchmarks.agent`: it streams `chunks`, and then completes, or `asks`.
"""

import json
import signal

from a2a.server.agent_execution import AgentExecutor, RequestContext
from a2a.server.events import EventQueue
from a2a.server.tasks import TaskUpdater
from a2a.types import Part, Task, TaskState, TaskStatus

from tests.support.sdk import SdkAgent


class Executor(AgentExecutor):
    async def execute(self, context: RequestContext, event_queue: EventQueue) -> None:
        assert context.task_id
        assert context.context_id
        order = json.loads(context.get_user_input())
        submitted = TaskStatus(state=TaskState.TASK_STATE_SUBMITTED)
        await event_queue.enqueue_event(
            Task(id=context.task_id, context_id=context.context_id, status=submitted)
        )
        updater = TaskUpdater(event_queue, context.task_id, context.context_id)
        await updater.start_work()
        for number in range(order.get("chunks", 0)):
            await updater.add_artifact([Part(text=f"word{number} ")], "answer", append=number > 0)
        if question := order.get("asks"):
            await updater.requires_input(updater.new_agent_message([Part(text=question)]))
        else:
            await updater.complete()

    async def cancel(self, context: RequestContext, event_queue: EventQueue) -> None:
        raise NotImplementedError


if __name__ == "__main__":
    with SdkAgent(Executor()) as agent:
        print(agent.url, flush=True)
        signal.pause()
