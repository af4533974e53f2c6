"""Joining a running task: its text comes out exact, whatever happens where the stream begins."""

import threading

import pytest

from tests.support.api import text_of
from tests.support.scripted import chunk, status_update, task
from tests.support.waiting import wait_for


def holding(*texts, state="working"):
    parts = [{"text": text} for text in texts]
    return task(state, artifacts=[{"artifactId": "answer", "parts": parts}])


@pytest.fixture
def join(server, scripted_agent):
    """Starts a task whose first stream breaks at once, and returns the way to read it."""

    def start(*, get, subscribe):
        def script(call):
            match call.method:
                case "SendStreamingMessage":
                    call.stream({"task": task()})
                case "GetTask":
                    get(call)
                case "SubscribeToTask":
                    subscribe(call)

        started = server.api.start(server.api.connect(scripted_agent(script).url), "Hi")

        def read():
            now = server.api.read(f"/api/tasks/{started['id']}")
            return now["state"].removeprefix("TASK_STATE_").lower(), text_of(*now["artifacts"])

        return read

    return start


@pytest.mark.parametrize("said", ["ab", "abb"], ids=["sent again", "said twice"])
@pytest.mark.parametrize("between", [[], [status_update("working")]], ids=["first", "after status"])
def test_a_first_chunk_like_the_snapshots_last_counts_as_often_as_it_was_said(join, said, between):
    so_far = ["ab"]

    def subscribe(call):
        is_first = len(so_far) == 1
        snapshot = {"task": holding(*so_far[-1])}
        so_far.append(said)
        call.stream(snapshot, *([*between, chunk("b")] if is_first else []), chunk("c"))
        call.hang()

    read = join(get=lambda call: call.result(holding(*so_far[-1])), subscribe=subscribe)
    wait_for(lambda: read()[1].endswith("c"))
    assert read() == ("working", f"{said}c")
    assert len(so_far) == 3


def test_equal_chunks_further_on_need_no_second_subscription(join):
    subscriptions = []

    def subscribe(call):
        subscriptions.append(call)
        call.stream({"task": holding("a", "b")}, *map(chunk, "abbc"))
        call.hang()

    read = join(get=lambda call: call.result(holding("a", "b")), subscribe=subscribe)
    wait_for(lambda: read()[1].endswith("c"))
    assert (read(), len(subscriptions)) == (("working", "ababbc"), 1)


@pytest.mark.parametrize("state", ["completed", "input_required"])
@pytest.mark.parametrize("streamed", ["abcd", "d"], ids=["repeated", "lost"])
def test_a_task_is_never_seen_to_stop_with_other_text_than_its_agent_holds(join, state, streamed):
    ended, seen_meanwhile = threading.Event(), []
    can_read = threading.Event()

    def subscribe(call):
        ended.set()
        call.stream({"task": holding("a", "b")}, *map(chunk, streamed), status_update(state))

    def get(call):
        if not ended.is_set():
            return call.result(holding("a", "b"))
        can_read.wait()
        seen_meanwhile.append(read()[0])
        call.result(holding(*"abcd", state=state))

    read = join(get=get, subscribe=subscribe)
    can_read.set()
    assert wait_for(lambda: (now := read())[0] == state and now) == (state, "abcd")
    assert seen_meanwhile[0] == "working"


def test_the_end_of_a_subscription_is_kept_though_the_agent_then_forgets_the_task(join):
    ended = threading.Event()

    def subscribe(call):
        ended.set()
        call.stream({"task": holding("a")}, chunk("b"), status_update("completed"))

    def get(call):
        if ended.is_set():
            return call.error(-32001, "Task not found")
        call.result(holding("a"))

    read = join(get=get, subscribe=subscribe)
    assert wait_for(lambda: (now := read())[0] == "completed" and now) == ("completed", "ab")
