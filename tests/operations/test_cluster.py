"""What only several processes can show."""

import signal
import uuid

import psycopg
import pytest
import redis
from django.db import connection

from tests.operations.values import digest_of, file_part, metrics_of
from tests.support import cluster
from tests.support.api import Api
from tests.support.processes import Process, accepts, free_port
from tests.support.scripted import status_update, task
from tests.support.server import TASKBAY
from tests.support.waiting import wait_for
from tests.tasks.events import artifact

pytestmark = pytest.mark.cluster_only


@pytest.fixture
def another(cleanup, tmp_path):
    """One more process on a server's store."""

    def start(server, *command):
        log = tmp_path / f"{uuid.uuid4()}.log"
        return cleanup.enter_context(Process([*TASKBAY, *command], log, env=server.env))

    return start


@pytest.fixture
def another_api(another, cleanup):
    def start(server):
        port = free_port()
        another(server, "serve", "--port", str(port)).wait_until(lambda: accepts(port))
        return cleanup.enter_context(Api(f"http://127.0.0.1:{port}", server.admin_token))

    return start


def test_rate_limits_hold_across_web_processes(start_server, another_api, scripted_agent):
    server = start_server(TASKBAY_SENDS_PER_MINUTE=3, TASKBAY_WEBHOOKS_PER_MINUTE=3)
    apis = [server.api, another_api(server)] * 3
    agent = server.api.connect(scripted_agent().url)

    def send(api):
        headers = {"Idempotency-Key": str(uuid.uuid4())}
        return api.post(f"/api/agents/{agent['id']}/commands", json={"text": "Go"}, headers=headers)

    def report(api):
        headers = {"Authorization": f"Bearer {agent['webhookToken']}"}
        path = f"/api/webhooks/a2a/{agent['id']}"
        return api.post(path, json=status_update("working"), headers=headers)

    assert [send(api).status_code for api in apis] == [202] * 3 + [429] * 3
    assert [report(api).status_code for api in apis] == [200] * 3 + [429] * 3


def test_each_web_process_reports_the_streams_of_all(start_server, another_api):
    server = start_server()
    first, second = server.api, another_api(server)
    working = first.webhook(first.connect(name="Script"), status_update("working"))["tasks"][0]
    path = f"/api/tasks/{working['id']}/events"
    expected = {"open_streams sse": 2, "web_processes": 2, "events_ingested_total": 1}.items()
    with first.stream("GET", path), second.stream("GET", path):
        wait_for(lambda: all(expected <= metrics_of(api).items() for api in (first, second)))
        server.processes.pop("serve").stop(signal.SIGKILL)
        wait_for(lambda: metrics_of(second)["open_streams sse"] == 1)


def test_due_work_is_done_by_another_relay_and_worker(start_server, another, scripted_agent):
    server = start_server()
    api = server.api
    served = api.connect(scripted_agent(lambda call: call.stream({"task": task("completed")})).url)
    for name in "relay", "worker":
        server.processes.pop(name).stop(signal.SIGKILL)
    command = api.command(served, text="Go")
    api.webhook(served, artifact(file_part(b"file")))
    with redis.from_url(server.env["REDIS_URL"]) as broker:
        broker.flushdb()
    waiting = metrics_of(api)
    assert (waiting["commands_waiting relay"], waiting["staged_blobs"]) == (1, 1)

    another(server, "relay")
    another(server, "worker")
    assert api.settled(command)["status"] == "succeeded"
    wait_for(lambda: metrics_of(api)["staged_blobs"] == 0)
    assert next(server.data_dir.glob(f"blobs/*/{digest_of(b'file')}")).read_bytes() == b"file"


def test_a_paused_process_loses_its_conversations_lock(start_server, another):
    server = start_server(TASKBAY_LEASE_SECONDS=2)
    agent = server.api.connect(name="Script")
    working = server.api.webhook(agent, status_update("working"))["tasks"][0]
    code = (
        "import signal\n"
        "from taskbay.tasks.changes import changing\n"
        f"with changing({working['conversationId']!r}):\n"
        "    print('locked', flush=True)\n"
        "    signal.raise_signal(signal.SIGSTOP)"
    )
    paused = another(server, "shell", "--no-imports", "-c", code)
    paused.wait_until(lambda: "locked" in paused.output)
    server.api.webhook(agent, status_update("completed"))
    assert paused.popen.poll() is None


def test_a_pool_full_of_dead_connections_still_answers(transactional_db):
    connection.close()
    pool = connection.pool
    taken = [pool.getconn() for _ in range(8)]
    with psycopg.connect(cluster.DATABASE_URL, autocommit=True) as supervisor:
        for each in taken:
            pid = each.info.backend_pid
            pool.putconn(each)
            supervisor.execute("SELECT pg_terminate_backend(%s, 60000)", [pid])
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1")
        assert cursor.fetchone() == (1,)
