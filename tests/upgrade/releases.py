"""Released versions, installed from git history with the pins that they were released with."""

import io
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile

import pytest
from filelock import FileLock
from uv import find_uv_bin

from tests.support.processes import ROOT

RELEASES = {
    1: "664abd0",
}


def install(commit):
    """Build the commit's environment, unless it is there, and return its `taskbay` command."""
    cache = ROOT / os.environ.get("TASKBAY_TEST_PEERS", ".peers")
    cache.mkdir(parents=True, exist_ok=True)
    venv = cache / f"taskbay-{commit}"
    built = venv / "built"
    with FileLock(cache / f"{venv.name}.lock"):
        if not built.exists():
            _build(_source_of(commit), venv)
            built.touch()
    # Celery imports from the working directory, which would lend it this checkout's modules.
    return ["sh", "-c", 'cd "$0" && PYTHONPATH= exec bin/taskbay "$@"', venv]


def _source_of(commit):
    git = shutil.which("git")
    archive = git and subprocess.run([git, "archive", commit], cwd=ROOT, capture_output=True).stdout
    if not archive:
        pytest.skip(f"There is no `git` on PATH, or this checkout's history lacks {commit}.")
    return io.BytesIO(archive)


def _build(source, venv):
    uv = find_uv_bin()
    with tempfile.TemporaryDirectory() as directory, tarfile.open(fileobj=source) as archive:
        archive.extractall(directory, filter="data")
        subprocess.run([uv, "venv", "--clear", "--python", sys.executable, venv], check=True)
        options = ["-q", "--compile-bytecode", "--constraint", f"{directory}/constraints.txt"]
        subprocess.run([uv, "pip", "install", "--python", venv, *options, directory], check=True)
