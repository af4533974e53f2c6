"""`taskbay doctor`, as a command, on real stores and beside real servers."""

import hashlib
import re
import socket
import threading
from socketserver import StreamRequestHandler, ThreadingTCPServer

import pytest

from tests.operations.values import digest_of, file_part
from tests.support import cluster
from tests.support.waiting import wait_for
from tests.tasks.events import artifact

SECRET = "hush-4f9a"

pytestmark = pytest.mark.slow


class Report:
    def __init__(self, store, *options, **env):
        usual, store.env = store.env, store.env | {name: str(it) for name, it in env.items()}
        try:
            result = store.run("doctor", *options)
        finally:
            store.env = usual
        assert result.stderr == ""
        self.text = result.stdout
        assert SECRET not in self.text
        found = re.findall(r"^PROBLEM +([^:]+): (.*)", self.text, re.MULTILINE)
        self.subjects = {subject for subject, _ in found}
        self.problems = "\n".join(text for _, text in found)
        assert result.returncode == (1 if found else 0)
        assert not re.search(r"^PROBLEM.*\n(?!PROBLEM| +What to do: \w)", self.text, re.MULTILINE)


class Smtp(StreamRequestHandler):
    """It repeats a wrong password, as a careless server might."""

    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            verb = line[:4].upper().decode()
            self.server.verbs.append(verb)
            if verb == "DATA":
                self.wfile.write(b"354 go on\r\n")
                list(iter(self.rfile.readline, b".\r\n"))
            auth = "235 welcome" if self.server.admits else f"535 {SECRET} is wrong"
            answers = {"EHLO": "250-hello\r\n250 AUTH PLAIN", "AUTH": auth, "QUIT": "221 bye"}
            self.wfile.write(f"{answers.get(verb, '250 ok')}\r\n".encode())


@pytest.fixture
def mail(cleanup):
    server = cleanup.enter_context(ThreadingTCPServer(("127.0.0.1", 0), Smtp))
    server.verbs, server.admits = [], True
    port = server.server_address[1]
    server.url = f"mailto://me:{SECRET}@127.0.0.1:{port}?from=taskbay@example.com"
    threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
    cleanup.callback(server.shutdown)
    return server


@pytest.fixture
def silent(cleanup):
    """The address of a server that takes connections and never says a word."""
    listener = cleanup.enter_context(socket.create_server(("127.0.0.1", 0)))
    return f"127.0.0.1:{listener.getsockname()[1]}"


@pytest.fixture
def store(new_server, cleanup):
    return cleanup.enter_context(new_server())


def knows_no_task(call):
    call.error(-32001, "Task not found")


def archive(server, *contents):
    """Returns each file's path in storage."""
    parts = [file_part(content, f"{content.decode()}.txt") for content in contents]
    server.api.webhook(server.api.connect(name="Script"), [artifact(*parts)])
    staged = "from artifacts.models import *; print(StagedPiece.objects.count())"
    wait_for(lambda: server.python(staged) == "0", "the files to be archived")
    return [server.data_dir / "blobs" / digest[:2] / digest for digest in map(digest_of, contents)]


def files_of(directory):
    paths = (path for path in directory.rglob("*") if path.is_file())
    return {path: hashlib.sha256(path.read_bytes()).hexdigest() for path in paths}


def test_a_sound_installation_passes_while_it_serves_and_nothing_is_sent(
    start_server, scripted_agent, mail
):
    server = start_server(TASKBAY_PUBLIC_URL="{url}", TASKBAY_MAIL_URL=mail.url)
    remote = scripted_agent(knows_no_task)
    server.api.connect(remote.url, credentials={"scheme": "bearer", "secret": SECRET})
    archive(server, b"one")
    report = Report(server)
    assert report.subjects == set()
    for said in "leads to a healthy Taskbay", "Scripted answers", "that it decrypts: 1":
        assert said in report.text
    assert [call.method for call in remote.calls] == ["GetTask"]
    assert mail.verbs == ["EHLO", "AUTH", "QUIT"]

    assert Report(server, "--mail-to", "ada@example.com").subjects == set()
    assert mail.verbs.count("DATA") == 1


def test_every_fault_is_found_in_one_run_and_nothing_is_changed(start_server, scripted_agent, mail):
    def refuses(call):
        call.write(f"\x1b[2J{call.headers['Authorization']}?".encode(), "text/plain", 401)

    server = start_server()
    scripts = {"Fine": knows_no_task, "Guarded": refuses, "Stuck": lambda call: call.hang()}
    remotes = {name: scripted_agent(scripts.get(name), name=name) for name in (*scripts, "Gone")}
    for remote in remotes.values():
        server.api.connect(remote.url, credentials={"scheme": "bearer", "secret": SECRET})
    missing, damaged, intact = archive(server, b"lost", b"cut", b"whole")
    server.stop()
    remotes["Gone"].stop()
    missing.unlink()
    damaged.write_bytes(b"c")
    mail.admits = False
    Report(server, "--timeout", "0.1")  # SQLite folds in the log that a server may have left.
    before = files_of(server.data_dir)

    env = {"TASKBAY_MAIL_URL": mail.url, "TASKBAY_PUBLIC_URL": remotes["Fine"].url, "DEBUG": "on"}
    report = Report(server, "--timeout", "5", **env)
    assert report.subjects == {"Settings", "Files", "Mail", "Public URL", "Agents"}
    for said in (
        f"{missing.name} is missing. It is lost.txt in /conversations/",
        f"{damaged.name} is damaged",
        "535",
        "not as a healthy Taskbay",
        "Guarded: The agent answered HTTP 401",
        "Stuck did not answer in 5 seconds",
        "Gone: Could not connect",
    ):
        assert said in report.problems
    assert ("Fine" in report.problems, intact.name in report.text) == (False, False)
    assert "\x1b" not in report.text

    report = Report(server, "--timeout", "5", SECRET_KEY=f"another {SECRET}")
    assert "does not decrypt the secret of the agent Fine" in report.problems
    assert files_of(server.data_dir) == before


def test_servers_that_say_nothing_cost_only_their_own_checks(store, silent):
    env = {
        "TASKBAY_MAIL_URL": f"mailto://{silent}?from=taskbay@example.com",
        "TASKBAY_PUBLIC_URL": f"http://{silent}",
        "TASKBAY_S3_BUCKET": "files",
        "TASKBAY_S3_ENDPOINT_URL": f"http://{silent}",
        "AWS_ACCESS_KEY_ID": "someone",
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_EC2_METADATA_DISABLED": "true",
        "no_proxy": "127.0.0.1",
    }
    report = Report(store, "--timeout", "4", **env)
    assert report.subjects == {"Mail", "Public URL", "Storage"}
    assert "did not finish in 4 seconds" in report.problems
    assert "ok       Agents" in report.text


def test_a_clusters_stores_are_each_reported_without_their_passwords(store, scripted_agent):
    (gone := scripted_agent()).stop()
    address = gone.url.removeprefix("http://")
    database, redis = f"postgres://me:{SECRET}@{address}/db", f"redis://:{SECRET}@{address}"
    report = Report(store, DATABASE_URL=database, REDIS_URL=redis, SECRET_KEY="a key")
    assert report.subjects == {"Database", "Redis"}
    assert report.problems.count("refused") >= 2
    assert "skipped  Agents" in report.text
    misread = f"redis://:{SECRET}/x@{address}"
    assert Report(store, DATABASE_URL=database, REDIS_URL=misread, SECRET_KEY="a key").subjects


@pytest.mark.parametrize(
    ("name", "value", "said"),
    [
        ("TASKBAY_LEASE_SECONDS", "soon", "TASKBAY_LEASE_SECONDS must be a number"),
        ("DATABASE_URL", f"mysql://me:{SECRET}@localhost/db", "DATABASE_URL"),
    ],
)
def test_a_bad_setting_is_explained(store, name, value, said):
    report = Report(store, **{name: value})
    assert (report.subjects, said in report.problems) == ({"Settings"}, True)


def test_missing_migrations_and_those_of_a_later_release_are_told_apart(store):
    assert store.run("migrate", "operations", "zero").returncode == 0
    assert "taskbay migrate" in Report(store).text
    store.python(
        "from django.db.migrations.recorder import MigrationRecorder\n"
        "MigrationRecorder.Migration.objects.create(app='tasks', name='9999_later')"
    )
    assert "later release" in Report(store).problems


def test_it_makes_no_store_and_no_key_where_there_is_none(new_server, monkeypatch):
    monkeypatch.setattr(cluster, "ENABLED", False)
    with new_server(empty=True) as store:
        assert f"no store in {store.data_dir}" in Report(store).problems
        assert not store.data_dir.exists()

        assert store.run("migrate").returncode == 0
        assert Report(store).subjects == set()
        (store.data_dir / "secret_key").unlink()
        assert Report(store).subjects == {"Secret key"}
        assert not (store.data_dir / "secret_key").exists()

        (store.data_dir / "taskbay.sqlite3").write_bytes(b"not a database" * 100)
        assert Report(store).subjects == {"Database"}


@pytest.mark.one_profile
def test_a_bucket_and_its_files_are_checked(start_server, s3):
    server = start_server(**(bucket := s3.new_bucket()))
    lost, _ = archive(server, b"lost", b"whole")
    assert Report(server).subjects == set()
    s3.client.delete_object(
        Bucket=bucket["TASKBAY_S3_BUCKET"], Key=f"{lost.parent.name}/{lost.name}"
    )
    assert f"{lost.name} is missing" in Report(server).problems
    assert Report(server, AWS_SECRET_ACCESS_KEY=SECRET).subjects == {"Storage"}
