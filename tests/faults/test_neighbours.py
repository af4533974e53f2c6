"""One bad neighbour, under a cap on memory, beside an agent whose work must keep flowing.

Nothing here is timed but by `PATIENCE`. The good agent has to finish while the bad one's backlog
still stands.
"""

import base64
import hashlib
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor, wait

import psutil
import pytest

from tests.faults import neighbours
from tests.faults.neighbours import MB
from tests.notifications.conftest import hook  # noqa: F401
from tests.support.api import text_of
from tests.support.scripted import status_update, task
from tests.support.sockets import signed_in, watch
from tests.support.waiting import wait_for

pytestmark = pytest.mark.slow

HEADROOM = 300 * MB


def finish(call):
    """Returns its message's text as a file."""
    text = text_of(call.json["params"]["message"])
    file = {"artifactId": "file", "parts": [{"raw": base64.b64encode(text.encode()).decode()}]}
    call.stream({"task": task("completed", uuid.uuid4().hex, artifacts=[file])})


class Street:
    """A server whose processes cannot grow by more than `HEADROOM`, and its good agent."""

    def __init__(self, server, good):
        self.server, self.api = server, server.api
        self._good = self.api.connect(good.url)
        self.check_flow()
        for process in server.processes.values():
            child = psutil.Process(process.popen.pid)
            # Threads start as they are needed, and each one's stack counts as data.
            cap = child.memory_info().data + HEADROOM + 40 * 8 * MB
            child.rlimit(psutil.RLIMIT_DATA, (cap, cap))

    def check_flow(self):
        """A message goes out, its task ends, and its file reaches storage."""
        text = uuid.uuid4().hex
        self.api.wait_for_state(self.api.start(self._good, text), "completed")
        digest = hashlib.sha256(text.encode()).hexdigest()
        wait_for((self.server.data_dir / "blobs" / digest[:2] / digest).exists)

    def beside(self, work):
        """Keep the good agent's work flowing for as long as `work` takes."""
        with ThreadPoolExecutor(1) as thread:
            result = thread.submit(work)
            while wait([result], timeout=0.5).not_done:
                self.check_flow()
        self.check_flow()
        return result.result()


@pytest.fixture
def street(start_server, scripted_agent, request):
    more = getattr(request, "param", {})
    server = start_server(TASKBAY_SENDS_PER_MINUTE=100_000, no_proxy="127.0.0.1", **more)
    return Street(server, scripted_agent(finish))


@pytest.mark.cluster_only
def test_a_task_of_huge_snapshots_is_read_to_its_end(street):
    api, hoarder = street.api, street.api.connect(name="Hoarder")

    def post_and_read():
        for number in range(50):
            artifacts = [{"artifactId": "a", "parts": [{"text": f"{number:05}" * MB}]}]
            (posted,) = api.webhook(hoarder, {"task": task(artifacts=artifacts)})["tasks"]
        api.webhook(hoarder, status_update("completed"))
        with api.stream("GET", f"/api/tasks/{posted['id']}/events") as response:
            return sum(map(len, response.iter_raw()))

    assert street.beside(post_and_read) > 250 * MB


@pytest.mark.one_profile
def test_an_endless_answer_can_be_watched_and_stops_at_its_quota(street, scripted_agent):
    watched = threading.Event()
    remote = scripted_agent(lambda call: neighbours.never_stop(call, after=watched))
    api, flooder = street.api, street.api.connect(remote.url)
    api.patch(f"/api/agents/{flooder['id']}/quota", json={"taskMb": 200})

    def watch_to_the_end():
        command = api.settled(api.command(flooder, text="Go"))
        page = f"/conversations/{command['conversationId']}"
        with signed_in(street.server) as client:
            with watch(client, page) as socket:
                watched.set()
                while "quota of 200 MB" not in socket.recv(60):
                    pass
            assert len(client.get(page).content) < MB
            assert len(client.get(f"{page}/export.md").content) < MB
            assert len(client.get(f"{page}/export.json").content) < MB
        stopped = api.read(f"/api/tasks/{command['taskId']}")
        with api.stream("GET", stopped["artifacts"][0]["download"]) as response:
            return stopped, sum(map(len, response.iter_raw()))

    stopped, size = street.beside(watch_to_the_end)
    assert stopped["state"] == "TASK_STATE_FAILED"
    assert 199 * MB < size < 210 * MB


def test_a_channel_that_never_answers_holds_up_no_other(street, hook, cleanup):  # noqa: F811
    api = street.api
    noisy, quiet = api.connect(name="Noisy"), api.connect(name="Quiet")
    listener, url = neighbours.deaf_channel()
    cleanup.enter_context(listener)
    neighbours.add_channel(street.server, noisy, url)
    neighbours.add_channel(street.server, quiet, f"http://{hook.address}/hook")
    api.webhook(noisy, neighbours.questions(100))
    api.webhook(quiet, neighbours.questions(1))
    wait_for(lambda: hook.received)
    street.check_flow()
    tried = street.server.python(
        "from taskbay.notifications.models import Dispatch as D\n"
        "print(D.objects.filter(attempts__gt=0).count(), D.objects.count())"
    )
    tried, queued = map(int, tried.split())
    assert (queued, tried < 30) == (101, True)


def test_a_send_does_not_wait_behind_another_agents_backlog(street, scripted_agent):
    crowded = street.api.connect((agent := scripted_agent(finish)).url)
    street.server.python(
        "from django.db import transaction\n"
        "from taskbay.accounts.models import User\n"
        "from taskbay.agents.models import Agent\n"
        "from taskbay.protocol.parts import TextPart\n"
        "from taskbay.tasks.commands.submit import Submission, submit\n"
        f"agent = Agent.objects.get(pk={crowded['id']!r})\n"
        "sent = Submission(agent=agent, parts=(TextPart('Go'),))\n"
        "with transaction.atomic():\n"
        "    [submit(User.objects.get(), sent) for _ in range(400)]"
    )
    wait_for(lambda: agent.calls)
    street.check_flow()
    assert len(agent.calls) < 400


@pytest.mark.one_profile
@pytest.mark.parametrize("street", [{"TASKBAY_AGENT_TIMEOUT_SECONDS": 3}], indirect=True)
def test_an_agent_that_only_drips_is_given_up_on(street, scripted_agent):
    api, dripper = street.api, street.api.connect(scripted_agent(neighbours.drip).url)

    def send_and_wait():
        commands = [api.command(dripper, text="Go") for _ in range(10)]
        return {(each["status"], each["error"]) for each in map(api.settled, commands)}

    ends = street.beside(send_and_wait)
    assert ends == {("uncertain", "The agent did not answer within 9 seconds.")}
