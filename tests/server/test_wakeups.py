"""Everything that waits also looks again every few seconds, which would hide a lost wake-up.

This server does not, so these tests pass only if each change is announced to those who wait.
"""

import json
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from websockets.sync.client import connect

from tests.agui.streams import path_of, run_input
from tests.support.scripted import chunk, status_update, task
from tests.support.sockets import frame_with, signed_in, socket_options, watch
from tests.support.waiting import PATIENCE
from tests.tasks.events import artifact, status

# The first look after subscribing may find a change unannounced. The later ones cannot.
WORDS = "first", "second", "third"


@pytest.fixture(scope="module")
def server(new_server):
    with new_server(A2A_AGUI_ENABLED="true", TASKBAY_AGUI_RUN_SECONDS=3600) as server:
        server.program = [sys.executable, "-m", "tests.support.unhurried"]
        assert "without fallbacks" in server.start().log
        yield server


def test_a_timeline_and_an_event_stream_hear_of_each_event(server):
    agent = server.api.connect(name="Script")
    (opened,) = server.api.webhook(agent, status("working"))["tasks"]
    with (
        signed_in(server) as client,
        watch(client, f"/conversations/{opened['conversationId']}") as socket,
        server.api.stream("GET", f"/api/tasks/{opened['id']}/events") as events,
    ):
        lines = events.iter_lines()
        for word in WORDS:
            server.api.webhook(agent, artifact(f"The {word} word", id=word))
            assert frame_with(socket, f"The {word} word")
            assert any(f"The {word} word" in line for line in lines)


def test_the_inbox_hears_of_each_question(server):
    agent = server.api.connect(name="Asker")
    with signed_in(server) as client:
        url, options = socket_options(client, "/ws/pulse")
        with connect(url, open_timeout=PATIENCE, **options) as socket:
            socket.send("inbox::")
            before = json.loads(socket.recv(PATIENCE))["inbox"]
            for count, word in enumerate(WORDS, before + 1):
                server.api.webhook(agent, status("input-required", "Go on?", task=word))
                assert frame_with(socket, f'"inbox": {count}')


def test_a_long_poll_hears_of_each_reply(server):
    agent = server.api.connect(name="Poller")
    path = f"/api/webhooks/a2a/{agent['id']}/commands"
    headers = {"Authorization": f"Bearer {agent['webhookToken']}"}
    with ThreadPoolExecutor() as pool:
        for word in WORDS:
            asked = server.api.webhook(agent, status("input-required", "Go on?", task=word))
            params = {"after": asked["cursor"], "wait": 60}
            # A poll looks once more when its time is up, so this one gives up before that.
            poll = pool.submit(server.api.get, path, params=params, headers=headers, timeout=50)
            server.api.command(agent, text=word, taskId=asked["tasks"][0]["id"])
            (reply,) = poll.result().json()["items"]
            assert reply["message"]["parts"] == [{"text": word}]


def test_the_relay_hears_of_each_command(server, scripted_agent):
    remote = scripted_agent(lambda call: call.stream({"task": task("completed")}))
    agent = server.api.connect(remote.url)
    for word in WORDS:
        assert server.api.settled(server.api.command(agent, text=word))["status"] == "succeeded"


def test_a_run_hears_of_each_chunk(server, scripted_agent):
    heard = threading.Semaphore(0)

    def speak_slowly(call):
        call.stream({"task": task()})
        for word in WORDS:
            call.stream(chunk(word))
            heard.acquire(timeout=2 * PATIENCE)
        call.stream(status_update("completed"))

    agent = server.api.connect(scripted_agent(speak_slowly).url)
    with server.api.stream("POST", path_of(agent), json=run_input()) as response:
        lines = response.iter_lines()
        for word in WORDS:
            assert any(f'"delta":"{word}"' in line for line in lines)
            heard.release()
        assert any("RUN_FINISHED" in line for line in lines)
