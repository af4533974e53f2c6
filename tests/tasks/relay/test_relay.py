"""The relay of a real server, against agents that misbehave."""

import asyncio
import threading
import time

import pytest
from a2a.server.agent_execution import AgentExecutor
from a2a.server.tasks import TaskUpdater
from a2a.types import Part, Task, TaskState, TaskStatus

from tests.support.api import text_of
from tests.support.scripted import chunk, status_update, task
from tests.support.waiting import wait_for


def methods(agent):
    return [call.method for call in agent.calls]


@pytest.mark.parametrize(
    ("script", "status", "error"),
    [
        (lambda call: call.error(-32005, "No <b>thanks</b>"), "rejected", "No <b>thanks</b>"),
        (lambda call: call.reply({}, 401), "rejected", "401"),
        (lambda call: call.write(b"<html>", "text/html"), "uncertain", "not A2A"),
        (lambda call: call.result({"surprise": 1}), "uncertain", "neither a task nor a message"),
        (lambda call: call.reply({}, 502), "uncertain", "502"),
        (lambda call: None, "uncertain", "broke off"),
    ],
)
def test_a_bad_answer_is_a_clear_state_and_no_second_send(
    server, scripted_agent, script, status, error
):
    remote = scripted_agent(script)
    command = server.api.settled(server.api.command(server.api.connect(remote.url), text="Hi"))
    assert (command["status"], command["taskId"]) == (status, None)
    assert error in command["error"]
    assert len(remote.calls) == 1


def test_a_dead_agent_is_tried_again_and_a_slow_one_holds_up_nobody(start_server, scripted_agent):
    api = start_server(TASKBAY_AGENT_TIMEOUT_SECONDS=5).api
    dead, slow = scripted_agent(), scripted_agent(lambda call: call.hang())
    quick = scripted_agent(lambda call: call.result({"task": task("completed")}))
    dead_agent, slow_agent, quick_agent = (api.connect(each.url) for each in (dead, slow, quick))
    dead.stop()
    unsent, unanswered = api.command(dead_agent, text="Hi"), api.command(slow_agent, text="Hi")

    assert api.start(quick_agent, "Hi")["state"] == "TASK_STATE_COMPLETED"
    api.wait_until(
        f"/api/commands/{unsent['id']}", lambda it: it["error"] and it["status"] == "pending"
    )
    assert api.settled(unanswered)["status"] == "uncertain"
    assert api.settled(unsent)["status"] == "failed"


@pytest.mark.quick
def test_a_dropped_stream_is_settled_by_polling_and_resubscribing(server, scripted_agent):
    so_far = [{"artifactId": "answer", "parts": [{"text": "a"}, {"text": "b"}]}]

    def script(call):
        match call.method:
            case "SendStreamingMessage":
                call.stream({"task": task()}, chunk("a"))
            case "GetTask":
                call.result(task(artifacts=so_far))
            case "SubscribeToTask":
                call.stream(
                    {"task": task(artifacts=so_far)}, chunk("c"), status_update("completed")
                )

    agent = server.api.connect(scripted_agent(script).url)
    done = server.api.wait_for_state(server.api.start(agent, "Hi"), "completed")
    assert text_of(*done["artifacts"]) == "abc"


def test_the_old_question_after_a_reply_is_no_new_question(server, scripted_agent):
    asking = task() | {"status": status_update("input_required", "Sure?")["statusUpdate"]["status"]}
    polls_since_reply = []

    def script(call):
        sends = methods(remote).count("SendMessage")
        if call.method == "GetTask" and sends == 2:
            polls_since_reply.append(server.api.read(f"/api/tasks/{started['id']}")["state"])
        current = task("completed") if len(polls_since_reply) >= 3 else asking
        call.result(current if call.method == "GetTask" else {"task": current})

    remote = scripted_agent(script, streaming=False)
    agent = server.api.connect(remote.url)
    started = server.api.wait_for_state(server.api.start(agent, "Hi"), "input_required")
    server.api.command(agent, text="Yes", taskId=started["id"])
    done = server.api.wait_for_state(started, "completed")
    assert polls_since_reply == ["TASK_STATE_WORKING"] * 3
    assert [text_of(each) for each in done["messages"]] == ["Hi", "Sure?", "Yes"]


def test_a_paused_task_holds_no_stream(server, scripted_agent):
    hung_up = threading.Event()

    def script(call):
        if call.method != "SendStreamingMessage":
            return call.result(task("input_required"))
        call.stream({"task": task("input_required")})
        try:
            while not remote.stopping.wait(0.05):
                call.write(b": still here\n\n")
        except ConnectionError:
            hung_up.set()

    remote = scripted_agent(script)
    server.api.start(server.api.connect(remote.url), "Hi")
    assert wait_for(hung_up.is_set)


def test_a_task_that_its_agent_forgot_says_so_and_is_left_alone(server, scripted_agent):
    def script(call):
        if call.method == "GetTask":
            return call.error(-32001, "Task not found")
        call.result({"task": task()})

    remote = scripted_agent(script, streaming=False)
    started = server.api.start(server.api.connect(remote.url), "Hi")
    server.api.wait_until(f"/api/tasks/{started['id']}", lambda it: it["problem"])
    found = server.python(
        "from taskbay.tasks.models import Task\n"
        f"task = Task.objects.get(pk='{started['id']}')\nprint(task.due_at, task.problem)"
    )
    assert found.startswith("None The agent no longer knows this task.")
    assert methods(remote) == ["SendMessage", "GetTask"]


def test_an_agent_that_gives_every_task_the_same_id_loses_no_answer(server, scripted_agent):
    def script(call):
        said = call.json["params"]["message"]["parts"]
        call.result({"task": task("completed", artifacts=[{"artifactId": "a", "parts": said}])})

    agent = server.api.connect(scripted_agent(script).url)
    tasks = [server.api.start(agent, text) for text in ("one", "two")]
    assert [text_of(*server.api.read(f"/api/tasks/{t['id']}")["artifacts"]) for t in tasks] == [
        "one",
        "two",
    ]


def test_an_error_in_mid_stream_is_shown_with_its_message(server, scripted_agent):
    def script(call):
        if call.method == "GetTask":
            return call.result(task("failed"))
        call.stream({"task": task()})
        call.write(b'data: {"jsonrpc": "2.0", "error": {"code": -32603, "message": "Oops"}}\n\n')

    command = server.api.command(server.api.connect(scripted_agent(script).url), text="Hi")
    command = server.api.wait_until(f"/api/commands/{command['id']}", lambda it: it["error"])
    assert (command["status"], command["error"]) == ("succeeded", "Oops")
    server.api.wait_for_state({"id": command["taskId"]}, "failed")


@pytest.mark.parametrize("polled", ["submitted", "refused", "working"])
def test_an_error_fails_a_task_unless_it_has_begun(server, scripted_agent, polled):
    def script(call):
        if call.method == "SendStreamingMessage":
            call.stream({"task": task("submitted")})
            call.write(b'data: {"error": {"code": -32603, "message": "Oops"}}\n\n')
        elif polled == "refused" or call.method != "GetTask":
            call.error(-32601, "No such method")
        else:
            call.result(task(polled))

    api = server.api
    command = api.command(api.connect(scripted_agent(script).url), text="Hi")
    command = api.wait_until(f"/api/commands/{command['id']}", lambda it: it["error"])
    found = api.read(f"/api/tasks/{command['taskId']}")
    assert found["state"] == f"TASK_STATE_{'WORKING' if polled == 'working' else 'FAILED'}"


class Counting(AgentExecutor):
    """Streams until told to stop, and keeps its own log of what it said."""

    def __init__(self):
        self.said, self.stop = [], threading.Event()

    async def execute(self, context, event_queue):
        ids = {"id": context.task_id, "context_id": context.context_id}
        submitted = TaskStatus(state=TaskState.TASK_STATE_SUBMITTED)
        await event_queue.enqueue_event(Task(**ids, status=submitted, history=[context.message]))
        updater = TaskUpdater(event_queue, context.task_id, context.context_id)
        await updater.start_work()
        while not self.stop.is_set():
            text = f"{len(self.said) // 2} "
            await updater.add_artifact([Part(text=text)], "answer", append=bool(self.said))
            self.said.append(text)
            await asyncio.sleep(0.05)
        await updater.complete()

    async def cancel(self, context, event_queue):
        self.stop.set()


@pytest.mark.parametrize("version", ["1.0", "0.3"])
def test_kill_9_in_mid_stream_loses_and_repeats_nothing(start_server, sdk_agent, version):
    server = start_server(TASKBAY_LEASE_SECONDS=3)
    remote = sdk_agent(counting := Counting(), version=version)
    started = server.api.start(server.api.connect(remote.url), "Count")
    script, acknowledged = server.api.connect(name="Script"), []

    def post_until_killed():
        while True:
            try:
                answer = server.api.webhook(script, chunk(f"{len(acknowledged)},"))
            except Exception:
                return
            acknowledged.append(answer["tasks"][0])
            time.sleep(0.01)

    def words():
        return len(text_of(*server.api.read(f"/api/tasks/{started['id']}")["artifacts"]).split())

    (poster := threading.Thread(target=post_until_killed)).start()
    wait_for(lambda: words() > 5 and len(acknowledged) > 5)
    server.kill()
    poster.join()
    server.start()
    at_restart = len(counting.said)
    wait_for(lambda: words() > at_restart + 5)
    counting.stop.set()

    done = server.api.wait_for_state(started, "completed")
    assert text_of(*done["artifacts"]) == "".join(counting.said)
    assert len(remote.messages) == 1
    stored = text_of(*server.api.read(f"/api/tasks/{acknowledged[0]['id']}")["artifacts"])
    assert stored.startswith("".join(f"{number}," for number in range(len(acknowledged))))
