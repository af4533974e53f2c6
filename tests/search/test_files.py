import base64
from datetime import timedelta

import pytest
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from artifacts import documents, store
from taskbay.agents.access import give_grant
from taskbay.protocol.parts import RawPart, TextPart
from taskbay.search import files, index, jobs
from taskbay.search.models import Document, FileHolder
from taskbay.search.queries import find
from tests.console.pages import main_of, words
from tests.inbox.work import say, served_agent
from tests.search.test_search import found
from tests.support.sockets import signed_in
from tests.support.waiting import wait_for
from tests.tasks.events import artifact, report, status


def file(text, name="notes.txt"):
    return {"raw": base64.b64encode(text.encode()).decode(), "filename": name}


@pytest.fixture
def sweep(monkeypatch):
    """A sweep at which all is due, as if every job had been lost. Its own jobs run at once."""
    monkeypatch.setattr(jobs.read_files, "delay", files.read)

    def run():
        FileHolder.objects.exclude(due_at=None).update(due_at=timezone.now() - timedelta(hours=1))
        jobs.sweep()

    return run


def test_a_hit_leads_to_the_entry_with_the_file(admin_client, agent, sweep):
    sent = file("# Herd\n\nOne **zebra** left", "herd.md"), file("A lion")
    task = report(agent, status("working", "Counting"), artifact("Counted", *sent))
    sweep()
    row = main_of(admin_client.get("/search", {"q": "zebra"})).select_one(".row")
    assert row.a["href"] == f"{task.get_absolute_url()}#entry-{task.entries.last().position}"
    assert words(row.p).endswith("· herd.md · Herd One zebra left")
    assert row.mark.text == "zebra"
    assert FileHolder.objects.get().due_at is None


@pytest.mark.parametrize(
    ("name", "source", "present", "absent"),
    [
        ("a.json", r'{"city": "\u5317\u4eac \ud800", "cut": "off\u53', "北京", "u5317"),
        ("a.jsonl", '{"a": 1}\n{"b": "line\\nwalrus"}', "walrus", "nwalrus"),
        ("a.json", r'["C:\\new"]', "new", "ew"),
        ("a.html", "<section><b>ba</b>dger</section><p>set<a href='cut", "badger", "section"),
        ("a.html", "<![x]><td>one<td>caf&eacute;<script>hidden()</script>", "café", "hidden"),
        ("a.html", f"<p>early</p>&#{'1' * 5000};", "early", "p"),
        ("a.txt", r"<section>\u5317", "section", "北"),
    ],
    ids=range(7),
)
def test_a_file_is_found_by_its_words_and_not_its_syntax(
    admin, agent, sweep, name, source, present, absent
):
    report(agent, artifact(file(source, name)))
    sweep()
    assert (found(admin, present), found(admin, absent)) == (["t"], [])


def test_only_an_agents_message_loses_its_marks(admin, admin_client, agent):
    say(admin, served_agent(), parts=(TextPart("Count"), TextPart("**one** zebra")))
    report(agent, artifact("**two** zebra", lastChunk=True))
    rows = main_of(admin_client.get("/search", {"q": "zebra"})).select(".row p")
    assert [words(row).split()[-2] for row in rows] == ["two", "**one**"]


def test_what_a_person_attached_is_found_within_grants(admin, viewer, sweep):
    served = served_agent()
    for skill in "refunds", "payroll":
        parts = (RawPart(b"A zebra", filename=f"{skill}.txt"),)
        say(admin, served, parts=parts, skill_id=skill)
    sweep()
    give_grant(served, viewer, "read", "refunds")
    assert [hit.filename for hit in find(viewer, "zebra").items] == ["refunds.txt"]


def test_a_file_that_follows_a_long_text_is_found(admin, agent, sweep):
    report(agent, artifact("word " * index.MOST_CHARACTERS))
    report(agent, artifact(file("A zebra"), append=True, lastChunk=True))
    sweep()
    assert found(admin, "zebra") == ["t"]


@pytest.mark.parametrize("replacement", [file("A lion"), "A lion"])
def test_a_replaced_file_is_no_longer_found(admin, agent, sweep, replacement):
    for part in file("A zebra"), replacement:
        report(agent, artifact(part))
        sweep()
    assert (found(admin, "zebra"), found(admin, "lion")) == ([], ["t"])


def test_a_file_in_a_hidden_entry_is_not_found(admin, agent, sweep):
    task = report(agent, artifact(file("A zebra")))
    sweep()
    task.entries.update(place="hidden")
    assert found(admin, "zebra") == []


def test_the_words_go_with_their_conversation(agent, sweep):
    task = report(agent, artifact(file("A zebra")))
    sweep()
    task.conversation.delete()
    assert not Document.objects.exists()


def test_an_outage_of_storage_only_delays_it(admin, agent, sweep, monkeypatch):
    def fail(*_):
        raise OSError("Storage is away.")

    report(agent, artifact(file("A zebra")))
    with monkeypatch.context() as outage:
        outage.setattr(store, "read", fail)
        sweep()
    assert found(admin, "zebra") == []
    sweep()
    assert found(admin, "zebra") == ["t"]


def test_a_document_is_indexed_as_soon_as_it_has_been_read(admin, agent, monkeypatch):
    entry = report(agent, artifact(file("%PDF-1.4", "a.pdf"), file("A lion"))).entries.get()
    files.read(entry.pk)
    assert (found(admin, "zebra"), found(admin, "lion")) == ([], ["t"])
    monkeypatch.setattr(documents.child, "read", lambda *_: ({"words": "A zebra"}, []))
    monkeypatch.setattr(files, "hurry", lambda _, pk: files.read(pk))
    documents.read(entry.content[0].digest)
    assert found(admin, "zebra") == ["t"]
    assert FileHolder.objects.get().files.count() == 2


def test_an_entry_without_files_costs_no_statement(agent):
    with CaptureQueriesContext(connection) as queries:
        report(agent, artifact("Text", {"data": {"filename": "a.txt"}}), status("completed"))
    assert not [each for each in queries if "search_file" in each["sql"]]


def test_a_rebuild_reads_files_again_a_few_at_a_time(admin, agent, sweep, monkeypatch):
    monkeypatch.setattr(jobs, "AT_ONCE", 2)
    for name in "abc":
        report(agent, artifact("See", task=name))
        report(agent, artifact(file("A zebra"), task=name, append=True))
    index.rebuild()
    for count in 2, 3:
        sweep()
        assert len(found(admin, "zebra")) == count


@pytest.mark.django_db(transaction=True)
def test_what_was_stored_before_the_upgrade_is_found(admin, agent, sweep):
    report(agent, artifact(file("A zebra")), artifact("See", id="b"))
    report(agent, artifact(file("A lion"), id="b", append=True))
    task = report(agent, artifact({"data": {"filename": "a.txt"}}, id="c"))
    coloured = Document.objects.filter(entry=task.entries.last())
    coloured.update(text="\x1b[31mError", terms="t 31merror")
    try:
        MigrationExecutor(connection).migrate([("search", None)])
    finally:
        call_command("migrate", verbosity=0)
    sweep()
    assert [found(admin, word) for word in ("zebra", "lion", "error")] == [["t"]] * 3
    assert FileHolder.objects.count() == 2


def test_the_worker_indexes_a_file_soon_after_it_arrives(server):
    agent = server.api.connect(name="Keeper")
    server.api.webhook(agent, [artifact(file("An okapi", "zoo.log"))])
    with signed_in(server) as client:
        wait_for(lambda: "<mark>okapi</mark>" in client.get("/search?q=okap").text)
