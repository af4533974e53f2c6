"""What every benchmark needs: servers of its own on loopback, and a way to state a figure."""

import sys
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from tests.support import cluster
from tests.support.processes import ROOT, Process, accepts, free_port
from tests.support.server import Server, Store

PROFILE = "cluster" if cluster.ENABLED else "embedded"
RESULTS = ROOT / "benchmarks" / "results"
MB = 1_000_000


@dataclass(frozen=True)
class Figure:
    work: str
    value: float
    unit: str
    baseline: float | None = None
    target: str = ""
    met: bool | None = None
    # How the value grows: the size of the work, and the value at that size.
    curve: dict[int, float] = field(default_factory=dict)

    def __str__(self) -> str:
        baseline = f"{_round(self.baseline)} {self.unit}" if self.baseline else ""
        ratio = f"{self.value / self.baseline:.2f}" if self.baseline else ""
        target = self.target + {True: ": met", False: ": **missed**", None: ""}[self.met]
        return (
            f"| {self.work} | {_round(self.value)} {self.unit} | {baseline} | {ratio} | {target} |"
        )


def at_most(limit: float, work: str, value: float, baseline: float, unit: str) -> Figure:
    return Figure(work, value, unit, baseline, f"≤ {limit:g}", value <= limit * baseline)


def growth(limit: float, work: str, curve: dict[int, float], unit: str) -> Figure:
    """The largest size against the smallest."""
    first, *_, last = curve.values()
    return Figure(work, last, unit, first, f"≤ {limit:g}", last <= limit * first, curve)


def _round(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


class Bench(ExitStack):
    def __init__(self) -> None:
        super().__init__()
        self._directory = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.processes: dict[int, psutil.Process] = {}  # Agents and floors, by port.

    def scratch(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._directory))

    def taskbay(self) -> Server:
        """Not yet started. Only its rate limits differ from the defaults."""
        limits = {"TASKBAY_SENDS_PER_MINUTE": 10**6, "TASKBAY_WEBHOOKS_PER_MINUTE": 10**6}
        server: Server = self.enter_context(Server(self.scratch(), **limits))
        server.admin_token = server.create_user("admin", "admin")
        return server

    def floor(self, module: str = "site") -> int:
        """Start an application of the plain Django project, and return its port."""
        store = self.enter_context(Store(self.scratch()))
        env = store.env | {"DJANGO_SETTINGS_MODULE": "benchmarks.floor.settings"}
        store.env = env
        assert store.run("migrate", "--run-syncdb").returncode == 0
        return self._serve(["daphne", "-v0", f"benchmarks.floor.{module}:application", "-p"], env)

    def agent(self) -> str:
        """Start the fast agent, and return its URL."""
        return f"http://127.0.0.1:{self._serve(['benchmarks.agent'], None)}"

    def _serve(self, module: list[str], env: dict[str, str] | None) -> int:
        port: int = free_port()
        command = [sys.executable, "-m", *module, str(port)]
        process = self.enter_context(Process(command, self.scratch() / "log", env=env))
        process.wait_until(lambda: accepts(port))
        self.processes[port] = psutil.Process(process.popen.pid)
        return port


def processes_of(server: Server) -> dict[str, psutil.Process]:
    return {name: psutil.Process(each.popen.pid) for name, each in server.processes.items()}


def cpu_seconds(server: Server) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in processes_of(server).values())


def peak_memory(process: psutil.Process, *, reset: bool = False) -> int:
    """The kernel's high-water mark, which no sampling could miss."""
    proc = Path("/proc", str(process.pid))
    if reset:
        (proc / "clear_refs").write_text("5")
    return int((proc / "status").read_text().partition("VmHWM:")[2].split()[0]) * 1024
