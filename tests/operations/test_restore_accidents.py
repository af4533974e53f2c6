"""What happened after a backup was made, and what a killed backup leaves behind."""

import fcntl
import signal
from types import SimpleNamespace

import pytest
from bs4 import BeautifulSoup

from taskbay.protocol.extensions import APPROVAL
from tests.approvals.requests import approval_of, asking, post_decision
from tests.support import cluster
from tests.support.forks import Fork
from tests.support.processes import Process
from tests.support.sockets import signed_in
from tests.tasks.events import status

KEY = "the key of the source"
WARNING = "may already have been decided"

pytestmark = [pytest.mark.slow, pytest.mark.one_profile]


def poll(api, agent, **params):
    headers = {"Authorization": f"Bearer {agent['webhookToken']}"}
    path = f"/api/webhooks/a2a/{agent['id']}/commands"
    return api.get(path, headers=headers, params=params).json()


def report(api, agent, *events):
    return api.webhook(agent, list(events))["tasks"][0]


def restore(target, path, *options):
    result = target.run("restore", path, *options)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def past(new_server, tmp_path_factory):
    """A backup, and what the installation that made it went on to do."""
    path = tmp_path_factory.mktemp("backup") / "taskbay.tar"
    with new_server(SECRET_KEY=KEY) as source:
        api = source.start().api
        new, old, strict, deployer = (
            api.connect(name=name, extensions=[APPROVAL]) for name in ("New", "Old", "Strict", "CD")
        )
        source.python(
            "from taskbay.agents import registry\n"
            "from taskbay.agents.models import Agent\n"
            "from taskbay.approvals.models import Policy\n"
            "registry.change_credentials(Agent.objects.get(name='Old'), 'bearer', 'hush')\n"
            "Policy.objects.create(agent=Agent.objects.get(name='Strict'), every_reply=True)"
        )
        api.cancel(old, report(api, old, status("working", task="stopped")))
        api.command(strict, text="Yes", taskId=report(api, strict, asking("Ship?"))["id"])
        running = report(api, new, status("working", task="long"))
        approval = approval_of(api, report(api, deployer, asking()))
        assert source.run("backup", path).returncode == 0

        for agent in new, old:
            for name in "abc":
                api.command(
                    agent, text="Yes", taskId=report(api, agent, asking("?", task=name))["id"]
                )
        report(api, new, *(status("working", f"Step {n}", task="long") for n in range(5)))
        assert post_decision(api, approval).status_code == 201
        assert poll(api, deployer)["items"][0]["outcome"] == "approved"
        cursors = {agent["name"]: poll(api, agent)["next"] for agent in (new, old)}
    agents = {agent["name"]: agent for agent in (new, old, strict, deployer)}
    return SimpleNamespace(
        path=path,
        token=source.admin_token,
        agents=agents,
        cursors=cursors,
        running=running,
        approval=approval,
    )


@pytest.fixture(scope="module")
def restored(past, new_server):
    settings = "tests.support.server_settings"  # It can check the passwords of the source.
    with new_server(empty=True, SECRET_KEY=KEY, DJANGO_SETTINGS_MODULE=settings) as target:
        restore(target, past.path)
        target.admin_token = past.token
        yield target.start()


@pytest.mark.parametrize("name", ["New", "Old"])
def test_a_cursor_from_after_the_backup_gets_new_answers(past, restored, name):
    api, agent = restored.api, past.agents[name]
    task = report(api, agent, status("input-required", "Ship?", task="later"))
    answer = api.command(agent, text="After the restore", taskId=task["id"])
    for _ in range(2):
        items = poll(api, agent, after=past.cursors[name])["items"]
        assert [item["id"] for item in items] == [answer["id"]]


def test_a_last_event_id_from_after_the_backup_gets_new_events(past, restored):
    report(restored.api, past.agents["New"], status("completed", "All done", task="long"))
    path = f"/api/tasks/{past.running['id']}/events"
    assert "All done" in restored.api.get(path, headers={"Last-Event-ID": "6"}).text


def test_a_program_still_finds_that_its_task_was_canceled(past, restored):
    items = poll(restored.api, past.agents["Old"], remoteId="stopped")["items"]
    assert [item["action"] for item in items] == ["cancel"]


def test_a_reply_that_awaited_approval_is_sent_once_it_is_approved(past, restored):
    api, agent = restored.api, past.agents["Strict"]
    [approval] = api.read("/api/approvals", agentId=agent["id"])["items"]
    assert WARNING in approval["warning"]
    assert poll(api, agent)["items"] == []
    assert post_decision(api, approval).status_code == 201
    assert [item["message"]["parts"] for item in poll(api, agent)["items"]] == [[{"text": "Yes"}]]


def test_an_approval_that_is_pending_again_warns_wherever_it_is_shown(past, restored):
    api, approval = restored.api, past.approval
    page, conversation = (
        f"/approvals/{approval['id']}",
        f"/conversations/{approval['conversationId']}",
    )
    assert (approval["warning"], approval["restoredFrom"]) == (None, None)
    again = api.read(f"/api{page}")
    assert again["status"] == "pending"
    assert WARNING in again["warning"]
    with signed_in(restored) as browser:

        def text(path, selector):
            return BeautifulSoup(browser.get(path).text, "html.parser").select_one(selector).text

        assert again["warning"] in text(page, "#approval")
        assert again["warning"] in text(conversation, ".approval-card")
        assert again["warning"] in browser.get(f"{conversation}/export.md").text

        decided = post_decision(api, again, "reject").json()["approval"]
        assert (decided["warning"], decided["restoredFrom"]) == (None, again["restoredFrom"])
        assert "restored from a backup" in text(page, "#history")
    later = approval_of(api, report(api, past.agents["CD"], asking(task="later")))
    assert later["warning"] is None


@pytest.mark.parametrize(
    "keys", [{"SECRET_KEY": KEY}, {"SECRET_KEY": "new", "SECRET_KEY_FALLBACKS": KEY}]
)
def test_a_restored_directory_needs_no_variable_to_read_its_credentials(
    past, new_server, monkeypatch, keys
):
    monkeypatch.setattr(cluster, "ENABLED", False)
    with new_server(empty=True) as target:
        assert "cannot decrypt" in target.run("restore", past.path).stderr
        key_file, plain = target.data_dir / "secret_key", target.env
        generated = key_file.read_text()
        target.env = plain | keys
        assert str(key_file) in restore(target, past.path)
        target.env = plain
        headers = target.python(
            "from taskbay.agents.credentials import Agent, credentials_of\n"
            "print(credentials_of(Agent.objects.get(name='Old')).headers)"
        )
        assert "Bearer hush" in headers
        assert key_file.stat().st_mode & 0o077 == 0
        assert (target.data_dir / "secret_key.replaced").read_text() == generated


_STALLED_BACKUP = """
import signal, time
from django.core.management import call_command
from taskbay.operations.backup import tables
signal.signal(signal.SIGHUP, signal.SIG_DFL)
tables.dump = lambda *_: (print("stalled", flush=True), time.sleep(120))
call_command("backup", {path!r})
"""


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_killed_backup_leaves_nothing_for_longer_than_the_next(new_server, tmp_path, number):
    (backups := tmp_path / "backups").mkdir()
    with new_server() as store:
        code = _STALLED_BACKUP.format(path=str(backups / "monday.tar"))
        (log := tmp_path / "log").touch()
        backup = Process(
            [*store.program, "shell", "--no-imports", "-c", code], log, env=store.env, popen=Fork
        )
        try:
            backup.wait_until(lambda: "stalled" in backup.output)
            assert list(backups.glob("*.part"))
        finally:
            assert backup.stop(number) != 0
        if number == signal.SIGKILL:
            assert store.run("backup", backups / "tuesday.tar").returncode == 0
            (backups / "tuesday.tar").unlink()
        assert list(backups.iterdir()) == []


def test_a_backup_removes_no_file_that_is_another_programs_or_still_being_written(
    new_server, tmp_path
):
    kept = [tmp_path / "film.mkv.part", tmp_path / "other.tar.x1y2z3_4.taskbay.part"]
    of_an_earlier_release = tmp_path / "taskbay.tar.x1y2z3_4.part"
    for path in *kept, of_an_earlier_release:
        path.write_text("half")
    with new_server() as store, kept[1].open() as being_written:
        fcntl.flock(being_written, fcntl.LOCK_EX)
        assert store.run("backup", tmp_path / "taskbay.tar").returncode == 0
    assert sorted(tmp_path.glob("*.part")) == kept
