import re
import signal
import subprocess
import sys

import httpx
import pytest
from uv import find_uv_bin

from tests.support.processes import ROOT, Process, free_port
from tests.support.server import clean_environment


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory, find_program):
    """The working tree as a commit, so that uncommitted changes are tested too."""
    if not (ROOT / ".git").exists():
        pytest.skip("This is not a git checkout.")
    copy = tmp_path_factory.mktemp("repository")
    author = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    git = [find_program("git"), *author, "-C", copy]
    run(*git, "init")
    run(*git, "--work-tree", ROOT, "add", "--all")
    run(*git, "commit", "--no-gpg-sign", "--message", "Snapshot")
    run(*git, "reset", "--hard")
    return copy


def install(directory, *requirement):
    uv, venv = find_uv_bin(), directory / "venv"
    run(uv, "venv", "--python", sys.executable, venv)
    run(uv, "pip", "install", "--python", venv, "-c", ROOT / "constraints.txt", *requirement)
    return venv / "bin"


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_taskbay_serves_its_pages_and_stops_cleanly(repository, tmp_path, source):
    requirement = f"git+{repository.as_uri()}"
    if source == "wheel":
        run(find_uv_bin(), "build", "--out-dir", tmp_path, repository)
        (requirement,) = tmp_path.glob("*.whl")
    taskbay = install(tmp_path, requirement) / "taskbay"
    port, env = free_port(), clean_environment(TASKBAY_DATA_DIR=tmp_path / "data")
    env.pop("PYTHONPATH", None)

    with (
        Process(
            [taskbay, "serve", f"--port={port}"], tmp_path / "log", env=env, cwd=tmp_path
        ) as it,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60) as client,
    ):
        it.wait_until(lambda: "/setup?token=" in it.output)
        login = client.get("/login")
        assert 'name="password"' in login.text
        assets = re.findall(r'"(/static/[^"]+)"', login.text)
        assert {client.get(asset).status_code for asset in assets} == {200}
        assert it.stop(signal.SIGINT) == 0
        assert "Traceback" not in it.output

    demo = subprocess.run([taskbay, "demo"], env=env, cwd=tmp_path, capture_output=True, text=True)
    assert demo.returncode == 1
    assert "taskbay[demo]" in demo.stderr


def test_an_editable_install_reads_templates_from_the_checkout(repository, tmp_path):
    """The build copies them into site-packages as well, where they would go stale."""
    python = install(tmp_path, "--editable", repository) / "python"
    code = "from taskbay import settings; print(settings.RESOURCE_DIR)"
    env = clean_environment(TASKBAY_DATA_DIR=tmp_path / "data")
    assert run(python, "-c", code, cwd=tmp_path, env=env).strip() == str(repository)
