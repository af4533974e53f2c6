"""Agents on other people's servers, each run from a virtual environment of its own."""

import os
import re
import subprocess
import sys

from filelock import FileLock
from uv import find_uv_bin

from tests.support.processes import ROOT, Process, accepts, free_port
from tests.support.server import clean_environment


def python_with(name, requirements):
    """Build an environment of that name, unless it is there with these requirements."""
    cache = ROOT / os.environ.get("TASKBAY_TEST_PEERS", ".peers")
    cache.mkdir(parents=True, exist_ok=True)
    venv, uv = cache / name, find_uv_bin()
    built = venv / "requirements"
    with FileLock(cache / f"{name}.lock"):
        if not built.exists() or built.read_text().split() != requirements:
            subprocess.run([uv, "venv", "--clear", "--python", sys.executable, venv], check=True)
            subprocess.run([uv, "pip", "install", "--python", venv, *requirements], check=True)
            built.write_text(" ".join(requirements))
    return venv / "bin" / "python"


class Peer(Process):
    """`options` are those in the script's header."""

    def __init__(self, directory, script, *options):
        header = re.search(r"Requires:(.*)", script.read_text())[1]
        requirements = re.sub(r"\(.*?\)", "", header).split()
        python = python_with(script.stem.removesuffix("_agent"), requirements)
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        command = [python, script, str(self.port), *options]
        super().__init__(command, directory / "peer.log", env=clean_environment(), cwd=directory)
        self.wait_until(lambda: accepts(self.port))
