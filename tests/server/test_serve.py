import re
import signal
import socket

import httpx
import pytest

from taskbay.datadir import server_lock
from tests.support.processes import accepts, free_port
from tests.support.server import Store, clean_environment


@pytest.fixture
def embedded(tmp_path):
    """An empty embedded store, whichever profile the suite runs on."""
    with Store(tmp_path) as store:
        store.env = clean_environment(TASKBAY_DATA_DIR=store.data_dir)
        yield store


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_every_process_cleanly(start_server, number):
    server = start_server()
    assert httpx.get(f"{server.url}/static/admin/css/base.css", trust_env=False).is_success
    with socket.create_connection(("127.0.0.1", server.port)) as unfinished:
        unfinished.sendall(b"POST /login HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n")
        assert set(server.stop(number).values()) == {0}
    assert not accepts(server.port)
    assert not re.search("WARNING|ERROR|CRITICAL|Warning", server.log)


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
