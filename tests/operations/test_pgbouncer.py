"""A cluster that reaches PostgreSQL only through PgBouncer."""

import psycopg
import pytest

from taskbay.outages import Outage
from tests.operations.values import file_part, metrics_of
from tests.support import cluster
from tests.support.processes import Process
from tests.support.scripted import status_update, task
from tests.support.server import TASKBAY
from tests.support.services import pgbouncer
from tests.support.sockets import signed_in
from tests.support.waiting import wait_for
from tests.tasks.events import artifact

pytestmark = pytest.mark.cluster_only


@pytest.fixture
def pooled(new_server, find_program, cleanup):
    def new(mode="transaction", **options):
        server = cleanup.enter_context(new_server(**options))
        bouncer = pgbouncer(find_program("pgbouncer"), server.env["DATABASE_URL"], mode)
        server.env["DATABASE_URL"] = cleanup.enter_context(bouncer)
        cleanup.callback(server.kill)
        return server

    return new


@pytest.mark.parametrize("mode", ["transaction", "session"])
def test_work_is_sent_stored_exported_and_backed_up(pooled, mode, scripted_agent, tmp_path):
    server = pooled(mode).start()
    api = server.api
    agent = api.connect(scripted_agent(lambda call: call.stream({"task": task("completed")})).url)
    done = api.wait_for_state(api.start(agent, "Count the sheep"), "completed")
    api.webhook(api.connect(name="Script"), artifact(file_part(b"file")))
    wait_for(lambda: metrics_of(api)["staged_blobs"] == 0)
    assert api.get("/healthz").text == "ok\n"
    with signed_in(server) as admin:
        assert "sheep" in admin.get(f"/conversations/{done['conversationId']}/export.md").text
    for command in ("backup", tmp_path / "backup.tar"), ("prune", "--days", 1):
        result = server.run(*command)
        assert result.returncode == 0, result.stderr


def test_a_backup_is_restored_with_its_migrations(pooled, server, tmp_path):
    assert server.run("backup", tmp_path / "backup.tar").returncode == 0
    target = pooled(empty=True)
    result = target.run("restore", tmp_path / "backup.tar")
    assert result.returncode == 0, result.stderr


def test_nothing_relies_on_a_session(pooled):
    code = (
        "from taskbay.accounts.models import User\n"
        "from taskbay.operations.locks import housekeeping\n"
        "print({user.username for _ in range(10) for user in User.objects.iterator(1)})\n"
        "with housekeeping(wait=True), housekeeping(wait=False) as twice: print(twice)\n"
        "with housekeeping(wait=False) as afterwards: print(afterwards)"
    )
    assert pooled().python(code).split() == ["{'admin'}", "False", "True"]


def test_a_pooler_without_its_server_is_an_outage_that_passes(pooled):
    server = pooled().start()
    name = server.env["DATABASE_URL"].rpartition("/")[2]
    with psycopg.connect(cluster.DATABASE_URL, autocommit=True) as supervisor:
        supervisor.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
        supervisor.execute(
            "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE datname = %s",
            [name],
        )
        response = server.api.get("/api/tasks")
        supervisor.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
    assert (response.status_code, Outage.DATABASE in response.text) == (503, True)
    wait_for(lambda: server.api.get("/api/tasks").status_code == 200)
    server.kill()
    server.unread_log()


def test_a_paused_process_still_loses_its_conversations_lock(pooled, cleanup, tmp_path):
    server = pooled(TASKBAY_LEASE_SECONDS=2).start()
    agent = server.api.connect(name="Script")
    working = server.api.webhook(agent, status_update("working"))["tasks"][0]
    code = (
        "import signal\n"
        "from taskbay.tasks.changes import changing\n"
        f"with changing({working['conversationId']!r}):\n"
        "    print('locked', flush=True)\n"
        "    signal.raise_signal(signal.SIGSTOP)"
    )
    command = [*TASKBAY, "shell", "--no-imports", "-c", code]
    paused = cleanup.enter_context(Process(command, tmp_path / "paused.log", env=server.env))
    paused.wait_until(lambda: "locked" in paused.output)
    server.api.webhook(agent, status_update("completed"))
    assert paused.popen.poll() is None
