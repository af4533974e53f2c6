import itertools
import os
import random
import signal
import socket
import subprocess
from pathlib import Path

from tests.support.waiting import PATIENCE, wait_for

ROOT = Path(__file__).resolve().parents[2]

# A port is bound some seconds after it is chosen, so no two test processes choose from the same.
_WORKER = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
_OWN_PORTS = range(15_000 + _WORKER, 32_000, int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", 1)))
_ports = itertools.cycle(random.SystemRandom().sample(_OWN_PORTS, len(_OWN_PORTS)))


def free_port():
    """Below the range of outgoing connections, so that it stays free across a restart."""
    while True:
        port = next(_ports)
        try:
            socket.create_server(("127.0.0.1", port)).close()
        except OSError:
            continue
        return port


def accepts(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Process:
    """A child whose output is appended to a file."""

    def __init__(self, command, log, *, env=None, cwd=ROOT, popen=subprocess.Popen):
        self._log = log
        with log.open("ab") as file, Path(os.devnull).open() as nothing:
            self._start = file.tell()
            self.popen = popen(command, stdin=nothing, stdout=file, stderr=file, env=env, cwd=cwd)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop(signal.SIGKILL)

    @property
    def output(self):
        return self._log.read_bytes()[self._start :].decode(errors="replace")

    def wait_until(self, condition, timeout=2 * PATIENCE):
        def check():
            assert self.popen.poll() is None, f"{self.popen.args} ended:\n{self.output}"
            return condition()

        return wait_for(check, lambda: f"{self.popen.args}:\n{self.output}", timeout=timeout)

    def stop(self, number=signal.SIGTERM):
        """Send a signal, and return the exit status."""
        self.popen.send_signal(number)
        try:
            return self.popen.wait(PATIENCE)
        finally:
            self.popen.kill()
