import re
import signal
import socket
import subprocess

import httpx
import pytest

from taskbay.datadir import server_lock
from tests.support import cluster
from tests.support.processes import accepts, free_port
from tests.support.scripted import task
from tests.support.server import PASSWORD, READY, TASKBAY, Store, clean_environment
from tests.support.waiting import PATIENCE

# Celery gives a SecurityWarning when it runs as root, as it does in CI.
COMPLAINT = re.compile("WARNING|ERROR|CRITICAL|(?<!Security)Warning")


@pytest.fixture
def embedded(tmp_path, subprocesses):
    """An empty embedded store, whichever profile the suite runs on."""
    with Store(tmp_path) as store:
        store.env = clean_environment(TASKBAY_DATA_DIR=store.data_dir)
        yield store


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_every_process_cleanly(start_server, number):
    server = start_server(forked=False)
    assert httpx.get(f"{server.url}/static/admin/css/base.css", trust_env=False).is_success
    with socket.create_connection(("127.0.0.1", server.port)) as unfinished:
        unfinished.sendall(b"POST /login HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n")
        assert set(server.stop(number).values()) == {0}
    assert not accepts(server.port)
    assert not COMPLAINT.search(server.log), server.log


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("name", READY if cluster.ENABLED else ["serve"])
def test_a_process_can_be_stopped_the_moment_it_says_that_it_runs(new_server, name, number):
    command = [*TASKBAY, name, *(["--port", "0"] if name == "serve" else [])]
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with new_server() as store, subprocess.Popen(command, env=store.env, **output) as process:
        try:
            assert any(READY[name] in line for line in process.stdout)
            process.send_signal(number)
            rest, _ = process.communicate(timeout=PATIENCE)
        finally:
            process.kill()
    assert process.returncode == 0, rest
    assert "Traceback" not in rest
    assert not COMPLAINT.search(rest), rest


def test_a_taken_port_is_a_clear_error(embedded):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = embedded.run("serve", "--port", port)
    assert result.returncode == 1
    assert f"port {port}: Address already in use" in result.stderr
    assert "Traceback" not in result.stderr


def test_one_server_at_a_time_uses_an_embedded_store(embedded):
    embedded.data_dir.mkdir()
    with server_lock(embedded.data_dir):
        result = embedded.run("serve", "--port", free_port())
    assert result.returncode == 1
    assert f"Another Taskbay is using {embedded.data_dir}" in result.stderr


@pytest.mark.parametrize("process", ["relay", "worker"])
def test_cluster_processes_refuse_an_embedded_store(embedded, process):
    result = embedded.run(process)
    assert result.returncode == 1
    assert f"`taskbay serve` already runs the {process}" in result.stderr


def test_half_a_cluster_configuration_is_a_clear_error(embedded):
    embedded.env["REDIS_URL"] = f"redis://127.0.0.1:{free_port()}"
    result = embedded.run("serve")
    assert result.returncode == 1
    assert "Set DATABASE_URL and SECRET_KEY" in result.stderr
    assert "Traceback" not in result.stderr


@pytest.mark.one_profile
def test_the_setup_link_is_printed_and_works_until_there_is_a_user(new_server):
    with new_server(empty=True) as server, httpx.Client(trust_env=False, timeout=60) as browser:
        if cluster.ENABLED:
            assert "Run `taskbay migrate` first" in server.run("serve", "--port", 0).stderr
            server.run("migrate")
        link = re.search(r"http\S+/setup\?token=\S+", server.start().log)[0]
        assert browser.get(link).status_code == 200
        form = {"username": "admin", "password1": PASSWORD, "password2": PASSWORD}
        form["csrfmiddlewaretoken"] = browser.cookies["csrftoken"]
        assert browser.post(link, data=form, follow_redirects=True).url.path == "/agents"
        assert browser.get(link).status_code == 403
        server.restart()
        assert server.log.count("/setup?token=") == 1


def test_a_signal_ends_open_streams_in_both_directions(start_server, scripted_agent):
    def never_finish(call):
        call.stream({"task": task()})
        call.hang()

    server = start_server(forked=False)
    working = server.api.start(server.api.connect(scripted_agent(never_finish).url), "Go")
    with server.api.stream("GET", f"/api/tasks/{working['id']}/events") as events:
        lines = events.iter_lines()
        assert next(lines) == "id: 1"
        assert set(server.stop(signal.SIGINT).values()) == {0}
    assert not COMPLAINT.search(server.log), server.log
