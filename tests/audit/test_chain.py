import hashlib
import logging
from datetime import UTC, datetime, timedelta
from io import StringIO
from unittest.mock import patch

import pytest
from django.core.management import CommandError, call_command
from django.db import OperationalError, connection
from django.utils import timezone

from taskbay.audit import chain, jobs, verification
from taskbay.audit.log import record
from taskbay.audit.models import Link, Record
from tests.support.audit import unguarded


@pytest.fixture
def ids(db):
    for number in range(5):
        record(None, "thing.happened", number=number, odd="\0 \ud83d é", exact=2**70)
    chain.extend()
    return list(Record.objects.order_by("pk").values_list("pk", flat=True))


def edit_directly(*statements):
    with connection.cursor() as cursor:
        for statement in unguarded(connection.vendor, *statements):
            cursor.execute(statement)


def verify(*arguments):
    call_command("audit", "verify", *arguments, stdout=(out := StringIO()), stderr=out)
    return out.getvalue()


def faults(*arguments):
    with pytest.raises(CommandError, match="does not verify") as raised:
        verify(*arguments)
    assert raised.value.returncode == 1
    return str(raised.value).splitlines()[1:]


def test_the_digest_has_the_documented_format(db):
    at = datetime(2030, 1, 31, 9, tzinfo=UTC)
    Record.objects.create(pk=7, at=at, actor="zoë", action="a.b", subject="s", detail={"n": 1})
    chain.extend()
    line = '["%s",7,"2030-01-31T09:00:00.000000+00:00","zo\\u00eb","a.b","","","s","{\\"n\\":1}"]'
    assert chain.head().digest == hashlib.sha256((line % ("0" * 64)).encode()).hexdigest()


def test_an_untouched_log_verifies_with_any_of_its_heads(ids):
    earlier = chain.head().digest
    record(None, "thing.happened")
    said = verify("--head", f" {earlier.upper()}\n")
    assert said.splitlines() == [
        "Records verified: 6.",
        "Your head vouches for the first 5.",
        f"Head: {chain.head().digest}",
    ]
    assert chain.head().digest != earlier


def test_an_empty_log_verifies(db):
    assert "Records verified: 0." in verify("--head", chain.head().digest)


@pytest.mark.parametrize(
    "change",
    [
        *(f"{column} = 'x'" for column in chain.Stored._fields[2:-1]),
        "detail = 'no JSON'",
        "detail = detail || ' '",
        "at = '2001-01-01 00:00:00'",
    ],
)
def test_a_change_to_any_column_is_named(ids, change):
    edit_directly(f"UPDATE audit_record SET {change} WHERE id = {ids[2]}")
    assert faults() == [f"Record {ids[2]} was changed or moved."]


@pytest.mark.parametrize("index", [0, 2, 4])
def test_a_removed_record_is_named(ids, index):
    edit_directly(f"DELETE FROM audit_record WHERE id = {ids[index]}")
    assert faults() == [f"Record {ids[index]} was removed."]


def test_a_record_that_was_removed_with_its_link_leaves_a_gap(ids):
    edit_directly(
        f"DELETE FROM audit_record WHERE id = {ids[1]}", "DELETE FROM audit_link WHERE position = 2"
    )
    assert faults() == [f"A record was removed from the chain, or moved, before record {ids[2]}."]


@pytest.mark.parametrize("table", ["audit_record", "audit_link"])
def test_reordered_records_are_named(ids, table):
    key, (one, other) = ("id", ids[1:3]) if table == "audit_record" else ("position", (2, 3))
    moves = (one, -1), (other, one), (-1, other)
    edit_directly(*(f"UPDATE {table} SET {key} = {new} WHERE {key} = {old}" for old, new in moves))
    assert faults()[0] in (f"Record {pk} was changed or moved." for pk in ids[1:3])


@pytest.mark.parametrize(
    "forgery", ["UPDATE audit_record SET actor = 'x' WHERE id = {}", "DELETE FROM audit_record"]
)
def test_only_a_kept_head_shows_that_the_chain_was_made_anew(ids, forgery):
    kept = chain.head().digest
    edit_directly(forgery.format(ids[1]), "DELETE FROM audit_link")
    assert kept not in verify()
    assert faults("--head", kept)[0].startswith("That head is not in the chain.")


def test_one_fault_hides_no_other_and_few_are_listed(ids, monkeypatch):
    monkeypatch.setattr(verification, "MOST_NAMED", 2)
    monkeypatch.setattr(chain, "BATCH", 2)
    edit_directly(f"UPDATE audit_record SET actor = 'x' WHERE id <> {ids[1]}")
    named = [f"Record {pk} was changed or moved." for pk in (ids[0], ids[2])]
    assert faults() == [*named, "And 2 more."]


def test_a_backdated_record_gets_a_warning(ids):
    added = Record.objects.create(at=timezone.now() - timedelta(days=1), action="thing.forged")
    assert f"Record {added.pk} is dated long before" in verify()


@pytest.mark.parametrize("head", ["", "abc"])
def test_a_head_that_is_no_digest_is_refused(ids, head):
    with pytest.raises(CommandError, match="64 hexadecimal digits"):
        verify("--head", head)


def test_a_store_that_cannot_be_written_is_still_checked(ids):
    record(None, "thing.happened")
    with patch.object(Link.objects, "bulk_create", side_effect=OperationalError("read-only")):
        said = verify()
    assert "could not be linked: read-only" in said
    assert "not yet in the chain, and so not checked: 1." in said
    assert "Records verified: 5." in said


def test_records_that_commit_late_are_linked_too(db):
    Record.objects.create(pk=5000, action="thing.first")
    chain.extend()
    Record.objects.bulk_create(Record(pk=pk, action="thing.late") for pk in (4999, 3))
    chain.extend()
    assert [each.pk for each in chain.unlinked()] == [3]
    jobs.catch_up()
    assert list(Link.objects.order_by("pk").values_list("record_id", flat=True)) == [5000, 4999, 3]
    assert "Records verified: 3." in verify()

    # The head is now an old record, which is no reason for each sweep to read the whole log.
    Record.objects.create(pk=4, action="thing.late")
    chain.extend()
    assert [each.pk for each in chain.unlinked()] == [4]


def test_a_process_that_was_overtaken_adds_nothing(ids):
    stale = Link.objects.get(position=4)
    record(None, "thing.happened")
    with patch.object(chain, "head", return_value=stale):
        chain.extend()
    assert Link.objects.count() == 5
    assert "Records verified: 6." in verify()


def test_a_backlog_is_linked_without_reading_the_whole_log_for_each_batch(ids, monkeypatch):
    monkeypatch.setattr(chain, "BATCH", 2)
    stale = Link.objects.get(position=4)
    for _ in range(9):
        record(None, "thing.happened")
    heads = iter([stale])  # Overtaken once, as a job is by the sweep.
    monkeypatch.setattr(chain, "head", lambda: next(heads, None) or Link.objects.last())
    with patch.object(chain, "unlinked", wraps=chain.unlinked) as unlinked:
        chain.catch_up()
    assert [call.kwargs["after"] for call in unlinked.call_args_list].count(None) == 2
    assert not chain.unlinked().exists()


def test_the_sweep_links_logs_once_a_minute_and_leaves_a_backlog_to_a_job(ids, monkeypatch, caplog):
    monkeypatch.setattr(jobs, "last", jobs.Last())
    monkeypatch.setattr(jobs.catch_up, "delay", jobs.catch_up)
    monkeypatch.setattr(chain, "BATCH", 2)
    caplog.set_level(logging.INFO, "taskbay.audit")
    heads = [chain.head().digest]
    jobs.sweep()
    for _ in range(5):
        record(None, "thing.happened")
    jobs.sweep()
    assert not chain.unlinked().exists()
    heads.append(chain.head().digest)
    for _ in range(2):
        jobs.last.logged_at -= jobs.LOG_EVERY_SECONDS
        jobs.sweep()
    assert [each.args[0] for each in caplog.records] == heads


def test_the_head_is_shown_and_exported(admin_client):
    export = admin_client.get("/audit.csv")
    head = chain.head()
    assert head.position == Record.objects.count() - 1
    assert export["X-Taskbay-Audit-Head"] == head.digest
    assert Record.objects.latest("pk").detail == {"head": head.digest}
    assert head.digest in admin_client.get("/audit").text
    assert admin_client.get("/api/audit/head").json() == {
        "digest": head.digest,
        "position": head.position,
    }
