"""Backups of real servers. On the cluster profile, they also cross between the two profiles."""

import functools
import io
import json
import tarfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace
from unittest import mock

import pytest

from tests.operations.values import digest_of, file_part, metrics_of
from tests.support import cluster
from tests.support.factors import code_of, secret_on
from tests.support.scripted import ScriptedAgent, chunk, status_update, task
from tests.support.sockets import signed_in
from tests.support.waiting import wait_for
from tests.tasks.events import artifact, status

KEY = "the key of the source"
APP = "/settings/security/app"
FILE = bytes(range(256)) * 9000
AWKWARD = "nul \x00, lone \ud800, backslash \\u0041, emoji \U0001f600"
PROFILES = ["embedded", "cluster"] if cluster.ENABLED else ["embedded"]
# From where to where. The embedded profile's own run moves from it to itself.
MOVES = [(a, b) for a in PROFILES for b in PROFILES if PROFILES[-1] in (a, b)]

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def empty(new_server):
    def new(profile=PROFILES[-1], **env):
        with mock.patch.object(cluster, "ENABLED", profile == "cluster"):
            server = new_server(empty=True, **{"SECRET_KEY": KEY} | env)
        server.profile = profile
        return server

    return new


@pytest.fixture
def source(new_server):
    with new_server(SECRET_KEY=KEY) as server:
        yield server


def started(server):
    with mock.patch.object(cluster, "ENABLED", server.profile == "cluster"):
        return server.start()


def succeeds(server, *arguments):
    result = server.run(*arguments)
    assert result.returncode == 0, result.stderr
    return result.stdout


def post(server, agent, *events):
    """httpx cannot encode a lone surrogate."""
    headers = {"Authorization": f"Bearer {agent['webhookToken']}"}
    path = f"/api/webhooks/a2a/{agent['id']}"
    response = server.api.post(path, content=json.dumps(events), headers=headers)
    assert response.status_code == 200, response.text
    return response.json()["tasks"][0]


def answers(api):
    paths = ["/api/me", "/api/agents", "/api/tasks", "/api/conversations", "/.well-known/jwks.json"]
    paths += [f"/api/artifacts/{digest_of(content)}" for content in (FILE, b"")]
    paths += [f"/api/agents/{each['id']}/grants" for each in api.read("/api/agents")["items"]]
    for each in api.read("/api/tasks")["items"]:
        paths += [f"/api/tasks/{each['id']}", f"/api/conversations/{each['conversationId']}"]
        if each["state"] == "TASK_STATE_COMPLETED":
            paths.append(f"/api/tasks/{each['id']}/events")
    return {path: api.get(path).raise_for_status().content for path in paths}


def linked_head(api):
    """The audit log's head, once the running server has linked every record."""
    count = len(api.read("/api/audit", limit=200)["items"])
    wait_for(lambda: api.read("/api/audit/head")["position"] >= count)
    return api.read("/api/audit/head")["digest"]


@pytest.fixture(scope="module")
def backup_of(empty, tmp_path_factory):
    with ExitStack() as stack:
        yield functools.cache(
            lambda profile: stack.enter_context(made_backup(empty, profile, tmp_path_factory))
        )


@pytest.fixture
def backup(backup_of):
    return backup_of(PROFILES[-1])


@contextmanager
def made_backup(empty, profile, tmp_path_factory):
    remote = ScriptedAgent(
        lambda c: c.stream({"task": task()}, chunk("Hi"), status_update("completed"))
    )
    path = tmp_path_factory.mktemp("backup") / "taskbay.tar"
    # A card that fell due before the restore would be read again, and change the answers.
    with empty(profile, TASKBAY_CARD_REFRESH_SECONDS=86_400) as source:
        source.admin_token = source.create_user("admin", "admin")
        api = started(source).api
        source.create_user("operator", "operator")
        served = api.connect(remote.url, credentials={"scheme": "bearer", "secret": "hush-hush"})
        api.grant(served, "operator")
        api.wait_for_state(api.start(served, "Hello"), "completed")
        script = api.connect(name="Script")
        numbers = {"data": {"big": 10**30, "whole": 1.0, "z": 1, "a": AWKWARD}}
        parts = (AWKWARD, numbers, file_part(FILE), file_part(b"", "empty"))
        post(source, script, artifact(*parts, task="\\u0000"), status("completed", task="\\u0000"))
        post(source, script, status("input_required", "Ship?", task="open"))
        with signed_in(source, "operator") as browser:
            secret = secret_on(browser.get(APP).text)
            assert browser.post(APP, data={"code": code_of(secret)}).is_redirect
        head = linked_head(api)
        made = {"head": head, "answers": answers(api), "token": source.admin_token}
        made |= {"secret": secret, "said": succeeds(source, "backup", path)}
    yield SimpleNamespace(path=path, remote=remote, served=served, script=script, **made)
    remote.stop()


@pytest.mark.parametrize(("old", "new"), MOVES)
def test_a_restored_store_gives_the_same_answers_and_goes_on_working(backup_of, empty, old, new):
    backup = backup_of(old)
    with empty(new) as target:
        succeeds(target, "restore", backup.path)
        target.admin_token = backup.token
        assert answers(started(target).api) == backup.answers
        post(target, backup.script, status("completed", "Done", task="open"))
        target.api.wait_for_state(target.api.start(backup.served, "Again"), "completed")
        assert backup.remote.calls[-1].headers["Authorization"] == "Bearer hush-hush"
        with signed_in(target, "operator") as browser:
            assert browser.get("/api/me").status_code == 401
            browser.post("/login/second-factor", data={"code": code_of(backup.secret, 1)})
            assert browser.get("/api/me").status_code == 200
        assert target.run("restore", backup.path).returncode == 1
        assert "Your head vouches" in succeeds(target, "audit", "verify", "--head", backup.head)


def test_a_backup_is_private_and_leaves_the_key_out(backup):
    assert "key is not in the backup" in backup.said
    assert backup.path.stat().st_mode & 0o077 == 0
    assert [each.name for each in backup.path.parent.iterdir()] == [backup.path.name]
    assert KEY.encode() not in backup.path.read_bytes()


def rewritten(path, change):
    """The backup with each member's name and content put through `change`."""
    copy = io.BytesIO()
    with tarfile.open(path) as old, tarfile.open(fileobj=copy, mode="w") as new:
        for member in old:
            if changed := change(member.name, old.extractfile(member).read()):
                entry = tarfile.TarInfo(changed[0])
                entry.size = len(changed[1])
                new.addfile(entry, io.BytesIO(changed[1]))
    return copy.getvalue()


def test_a_faulty_backup_is_refused_and_leaves_nothing_behind(backup, empty, tmp_path):
    whole, blob = backup.path.read_bytes(), f"blobs/{digest_of(FILE)}"

    def changing(target, change):
        return rewritten(backup.path, lambda n, c: change(n, c) if n == target else (n, c))

    table, later = "tables/tasks.event.jsonl.gz", (b'"version":1', b'"version":2')
    faults = [
        (b"some other file", "not a Taskbay backup"),
        (whole[: len(whole) // 2], "incomplete"),
        (changing(blob, lambda name, content: (name, content[:-1] + b"!")), "does not match"),
        (changing(blob, lambda name, content: None), "incomplete"),
        (changing(blob, lambda name, content: ("blobs/../../escaped", content)), "does not match"),
        (changing(table, lambda name, content: (name, content + b"!")), "does not match"),
        (
            changing("taskbay.json", lambda n, content: (n, content.replace(*later))),
            "later release",
        ),
    ]
    with empty() as target:
        for content, reason in faults:
            (tmp_path / "faulty.tar").write_bytes(content)
            result = target.run("restore", tmp_path / "faulty.tar")
            assert (result.returncode, reason in result.stderr) == (1, True), result.stderr
        target.env["SECRET_KEY"] = "another key"
        assert "cannot decrypt" in target.run("restore", backup.path).stderr
        assert not (target.data_dir / "blobs").exists()
        succeeds(target, "restore", backup.path, "--lose-secrets")
        assert "not empty" in target.run("restore", backup.path, "--lose-secrets").stderr


@pytest.mark.one_profile
def test_unsent_commands_come_back_uncertain_and_stay_unsent(
    source, empty, scripted_agent, tmp_path
):
    remote = scripted_agent(lambda call: call.hang())
    with empty() as target:
        target.admin_token = source.admin_token
        api = source.start().api
        served, script = api.connect(remote.url), api.connect(name="Script")
        leaving = api.command(served, text="On its way")
        queued = api.command(served, text="Next", conversationId=leaving["conversationId"])
        asking = post(source, script, status("input_required", "Ship?"))
        uncollected = api.command(script, text="Yes", taskId=asking["id"])
        wait_for(lambda: remote.calls)
        succeeds(source, "backup", tmp_path / "backup.tar")
        source.kill()

        assert "uncertain: 3" in succeeds(target, "restore", tmp_path / "backup.tar")
        api = started(target).api
        for command in leaving, queued, uncollected:
            assert api.read(f"/api/commands/{command['id']}")["status"] == "uncertain"
        headers = {"Authorization": f"Bearer {script['webhookToken']}"}
        mailbox = api.get(f"/api/webhooks/a2a/{script['id']}/commands", headers=headers)
        assert mailbox.json()["items"] == []
        api.command(served, text="Later", conversationId=leaving["conversationId"])
        wait_for(lambda: len(remote.calls) > 1)
        sent = [call.json["params"]["message"]["parts"][0]["text"] for call in remote.calls]
        assert sent == ["On its way", "Later"]


def test_a_backup_under_writes_is_of_one_moment(source, empty, tmp_path):
    def write():
        for number in range(5000):
            file = artifact(file_part(str(number).encode()), task=str(number))
            post(source, script, file, status("completed", task=str(number)))
            if enough.is_set():
                return

    with empty() as target, ThreadPoolExecutor() as pool:
        target.admin_token = source.admin_token
        script, enough = source.start().api.connect(name="Script"), threading.Event()
        writing = pool.submit(write)
        try:
            wait_for(lambda: source.api.read("/api/tasks")["items"])
            succeeds(source, "backup", tmp_path / "backup.tar")
        finally:
            enough.set()
        writing.result()
        source.kill()
        succeeds(target, "restore", tmp_path / "backup.tar")
        api = started(target).api
        latest = api.read("/api/tasks")["items"][0]
        assert api.get(f"/api/artifacts/{digest_of(latest['remoteId'].encode())}").is_success
        assert metrics_of(api)["events_ingested_total"] == 2 * (int(latest["remoteId"]) + 1)


@pytest.mark.one_profile
def test_a_backup_of_an_earlier_schema_is_migrated(source, empty, tmp_path):
    with empty() as target:
        source.python("from taskbay.accounts.models import Team; Team.objects.create(name='Old')")
        succeeds(source, "migrate", "accounts", "0001")
        succeeds(source, "backup", tmp_path / "backup.tar")
        succeeds(target, "migrate")
        succeeds(target, "restore", tmp_path / "backup.tar")
        code = "from taskbay.accounts.models import *; print(*Team.objects.filter(sso_group=''))"
        assert target.python(code) == "Old"


@pytest.mark.one_profile
def test_a_backup_that_lacks_a_file_is_kept_under_another_name(backup, empty, tmp_path):
    with empty() as store, empty() as target:
        assert "no store here" in store.run("backup", tmp_path / "backup.tar").stderr
        succeeds(store, "restore", backup.path)
        next(store.data_dir.glob(f"blobs/*/{digest_of(FILE)}")).unlink()
        result = store.run("backup", tmp_path / "backup.tar")
        assert (result.returncode, digest_of(FILE) in result.stderr) == (1, True)
        assert not (tmp_path / "backup.tar").exists()
        result = target.run("restore", tmp_path / "backup.tar.incomplete")
        assert (result.returncode, digest_of(FILE) in result.stderr) == (0, True)
