"""A full deployment on the lowest version of each dependency that pyproject.toml allows."""

import json
import re
import subprocess
import sys

import pytest
from uv import find_uv_bin

from taskbay.demo import media
from tests.operations.values import digest_of, file_part, metrics_of
from tests.support.processes import ROOT
from tests.support.provider import Provider
from tests.support.scripted import chunk, status_update, task
from tests.support.services import RealProvider
from tests.support.sockets import frame_with, signed_in, watch
from tests.support.visitor import Visitor
from tests.support.waiting import wait_for
from tests.tasks.events import artifact

# The cluster uses more of the dependencies than the embedded profile does.
pytestmark = [pytest.mark.slow, pytest.mark.cluster_only]

PAGES = "inbox", "conversations", "tasks", "agents", "audit", "settings", "help", "admin/"


@pytest.fixture(scope="module")
def lowest_python(tmp_path_factory, subprocesses):
    uv, venv = find_uv_bin(), tmp_path_factory.mktemp("lowest")
    install = ["pip", "install", "--python", venv, "--resolution", "lowest-direct"]
    for arguments in (
        ["venv", "--python", sys.executable, venv],
        # Only what is asked for by name counts as direct, so the project itself comes afterwards.
        [*install, "--requirements", ROOT / "pyproject.toml"],
        [*install, "--no-deps", "--editable", ROOT],
    ):
        result = subprocess.run([uv, *arguments], capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
    return venv / "bin/python"


@pytest.fixture(scope="module")
def provider(tmp_path_factory):
    with RealProvider(tmp_path_factory.mktemp("provider")) as provider:
        yield provider


@pytest.fixture(scope="module")
def server(new_server, lowest_python, provider, s3):
    env = s3.new_bucket() | {"TASKBAY_LOG_FORMAT": "json", "TASKBAY_LOG_REQUESTS": "true"}
    with new_server(forked=False, **env) as server:
        server.program = [lowest_python, "-m", "taskbay"]
        server.env |= provider.register(server)
        result = server.run("migrate")
        assert result.returncode == 0, result.stderr
        yield server.start()


def test_pages_and_their_files_are_served_and_logged_as_json(server):
    with signed_in(server) as admin:
        pages = [admin.get(f"/{page}", follow_redirects=True) for page in PAGES]
        assert [page.status_code for page in pages] == [200] * len(PAGES)
        assets = set(re.findall(r'"(/static/[^"]+)"', pages[0].text))
        assert {admin.get(asset).status_code for asset in assets} == {200}
    assert "/api/agents" in server.api.read("/api/openapi.json")["paths"]
    assert server.api.get("/healthz").text == "ok\n"
    lines = [json.loads(line) for line in server.log.splitlines() if line.startswith("{")]
    assert "GET /inbox 200" in [line["message"] for line in lines]


def test_an_answer_is_fetched_and_drawn(server, scripted_agent):
    def answer(call):
        call.stream({"task": task()}, chunk("**Done**"), status_update("completed"))

    agent = server.api.connect(scripted_agent(answer).url)
    done = server.api.wait_for_state(server.api.start(agent, "Go"), "completed")
    with signed_in(server) as admin:
        assert "<strong>Done</strong>" in admin.get(f"/conversations/{done['conversationId']}").text


def test_files_reach_an_open_page_and_the_bucket(server, s3):
    agent, pdf = server.api.connect(name="Script"), media.pdf()
    working = server.api.webhook(agent, status_update("working", task_id="t"))["tasks"][0]
    parts = file_part(pdf, "report.pdf"), file_part(b"<p style='color: red'>Hi</p>", "page.html")
    page = f"/conversations/{working['conversationId']}"
    with signed_in(server) as admin, watch(admin, page) as socket:
        server.api.webhook(agent, artifact(*parts, task="t"))
        frame_with(socket, "report.pdf")
    wait_for(lambda: metrics_of(server.api)["staged_blobs"] == 0)
    assert f"{digest_of(pdf)[:2]}/{digest_of(pdf)}" in s3.keys(server.env)
    assert server.api.get(f"/api/artifacts/{digest_of(pdf)}").content == pdf


def test_single_sign_on_works_with_user_info(server, provider):
    with Visitor(server) as visitor:
        provider.sign_in(visitor, "1", preferred_username="ada")
        assert visitor.get("/api/me").json()["username"] == "ada"


def test_single_sign_on_works_without_user_info(server, cleanup):
    provider = Provider()
    cleanup.callback(provider.stop)
    provider.claims, provider.metadata = {"sub": "2"}, {"userinfo_endpoint": None}
    server.env |= provider.environment
    server.restart()
    with Visitor(server) as visitor:
        assert visitor.get("/sso/login", follow_redirects=True).url.path == "/inbox"
