"""The ledger stores in proportion to what is new, and gives each original back exactly."""

import base64
import hashlib
import json
import random
from pathlib import Path

import pytest
from django.core.files.storage import default_storage
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from artifacts import jobs, store
from artifacts.models import Blob, Deposit, StagedPiece
from artifacts.storage import DurableFileSystemStorage
from console.rendering.originals import originals
from taskbay.api import downloads
from taskbay.errors import Conflict
from taskbay.protocol.events import Received, UnknownEvent
from taskbay.protocol.parser import read_batch
from taskbay.protocol.parts import RawPart, text_of
from taskbay.search.models import Document
from taskbay.tasks import files, webhook
from taskbay.tasks.changes import changing
from taskbay.tasks.commands.submit import Submission, submit
from taskbay.tasks.ingest import ingest
from taskbay.tasks.models import Event, Source, Task
from tests.tasks.events import artifact, report, shown, snapshot, status

TEXT = random.Random(0).randbytes(100_000).hex() + "报"
FILE = random.Random(1).randbytes(files.LARGE + 2)
ENCODED = base64.b64encode(FILE).decode()


def digest_of(content):
    return hashlib.sha256(content).hexdigest()


def stamped(number, *parts, id="a"):
    event = snapshot("working", artifacts={id: parts})
    event["task"]["status"]["timestamp"] = str(number)
    return event


def download(user, original, start=0, stop=None):
    file = downloads._find(user, digest_of(original), "")
    assert file.size == len(original)
    return b"".join(file.read(start, stop or file.size))


def in_ledger():
    return sum(len(f"{each.body}{each.translation}{each.pieces}") for each in Event.objects.all())


def in_storage():
    return [path.name for path in Path(default_storage.path("")).glob("*/*")]


@pytest.mark.parametrize(
    "parts",
    [
        lambda _: [TEXT],
        lambda number: [TEXT + "More. " * number],
        lambda number: [{"raw": ENCODED}, TEXT + "More. " * number],
        lambda number: [{"data": {"rows": [TEXT]}}, *({"data": each} for each in range(number))],
    ],
    ids=["restamped", "growing", "with a file", "with more parts"],
)
def test_a_snapshot_costs_what_it_changes(agent, admin, parts):
    events = [stamped(number, *parts(number)) for number in range(6)]
    first, stored = report(agent, events[0]), in_ledger()
    with CaptureQueriesContext(connection) as queries:
        report(agent, events[1])
        report(agent, events[2])
    task = report(agent, *events[3:])

    assert in_ledger() - stored < 3000
    assert task.received_bytes - first.received_bytes < 15_000
    assert max(len(each["sql"]) for each in queries) < 10_000
    for event, row in zip(events, task.events.order_by("number"), strict=True):
        original = json.dumps(event).encode()
        assert download(admin, original) == original
        sent = read_batch(json.dumps(event))[0].event
        assert row.read().status == sent.status
        assert row.read().artifacts[0].parts[-1] == sent.artifacts[0].parts[-1]
    assert shown(task) == [text_of(sent.artifacts[0].parts)]
    assert len(task.entries.get().content) == len(sent.artifacts[0].parts)


def test_a_long_artifact_that_is_changed_is_replaced(agent):
    report(agent, stamped(1, TEXT))
    assert shown(report(agent, stamped(2, f"!{TEXT}"))) == [f"!{TEXT}"]


def test_old_content_under_a_new_id_is_charged_again(agent):
    charged = [report(agent, stamped(1, TEXT, id=name)).received_bytes for name in "ab"]
    assert charged[1] - charged[0] > len(TEXT)


def test_a_read_counts_snapshots_at_their_whole_size(agent):
    task = report(agent, *(stamped(number, TEXT * 8) for number in range(4)))
    events, more = task.events.read_after(0, 200)
    assert (len(events), more) == (2, True)


def test_the_console_shows_the_start_of_a_snapshot_in_pieces(agent):
    events = [stamped(number, TEXT) for number in range(3)]
    listed = originals(report(agent, *events).events.order_by("number"), 10)
    assert [each.text for each in listed] == [f"{json.dumps(each)[:4000]}…" for each in events]


@pytest.mark.parametrize(
    "spelt",
    [
        ENCODED,
        ENCODED.rstrip("="),
        ENCODED.replace("=", r"\u003d"),
        ENCODED.replace("/", r"\/"),
        ENCODED.replace("+", r"\u002B"),
        base64.urlsafe_b64encode(FILE).decode(),
        base64.encodebytes(FILE).decode().replace("\n", r"\n"),
        base64.encodebytes(FILE).decode().replace("\n", r"\r\n"),
    ],
    ids=range(8),
)
def test_a_file_is_stored_once_however_it_is_spelt(agent, admin, spelt):
    original = json.dumps(artifact({"raw": "?"}, "报", {"raw": "?"}), ensure_ascii=False)
    original = original.replace("?", spelt).encode()
    webhook.receive(agent, read_batch(original.decode()))

    assert in_ledger() < 1000
    assert in_storage() == [digest_of(FILE)]
    assert not StagedPiece.objects.exists()
    assert len(FILE) < Task.objects.get().received_bytes < len(FILE) + 1000
    for start, stop in (0, None), (50, 5000), (len(spelt) + 7, len(original) - 9):
        assert download(admin, original, start, stop) == original[start:stop]
    (listed,) = originals(Event.objects.all(), 1)
    assert listed.text.count(f"/api/artifacts/{digest_of(FILE)}") == 2


def test_a_file_in_an_unknown_spelling_stays_in_its_original(agent, admin):
    event = artifact({"raw": f"{ENCODED[:999]} {ENCODED[999:]}"})
    report(agent, event)
    assert download(admin, json.dumps(event).encode()) == json.dumps(event).encode()


def test_an_original_that_an_earlier_release_kept_as_a_blob_is_still_given(agent, admin):
    blob = store.stage(original := json.dumps(artifact({"raw": ENCODED})).encode())
    report(agent, artifact({"url": "/api/artifacts/0"})).events.update(blob=blob, digest=blob.pk)
    assert download(admin, original) == original


def test_text_that_looks_like_a_gap_fetches_no_file(agent, admin):
    blob, task = store.stage(b"Someone else's"), report(agent, status("working"))
    original = f"\x01{blob.digest} plain 19\x01"
    with changing(task.conversation_id) as change:
        odd = Received(UnknownEvent(value={}), original, None)
        ingest(change, change.lock_task(task.pk), [odd], Source.WEBHOOK)
    assert download(admin, original.encode()) == original.encode()
    assert originals(task.events.filter(number=2), 1)[0].text == original


def test_a_snapshot_does_not_stage_its_files_again(agent):
    small = {"raw": ENCODED[:1000]}
    report(agent, stamped(1, small))
    jobs.archive(Blob.objects.get().digest)
    report(agent, stamped(2, small))
    assert not StagedPiece.objects.exists()


def test_a_large_file_that_is_sent_again_is_repaired(agent):
    report(agent, artifact({"raw": ENCODED}))
    Path(default_storage.path(Blob.objects.get().storage_name)).write_bytes(FILE[::-1])
    report(agent, artifact({"raw": ENCODED}))
    assert store.read_all(digest_of(FILE)) == FILE


def test_a_persons_large_file_passes_the_database_by(agent, admin):
    task = report(agent, status("input-required", "Which file?"))
    submit(admin, Submission(agent=agent, task_id=task.pk, parts=(RawPart(FILE),)))
    assert store.read_all(digest_of(FILE)) == FILE
    assert not StagedPiece.objects.exists()
    assert not Deposit.objects.exists()


def test_a_refused_file_is_not_left_in_storage(agent):
    report(agent, status("completed"))
    with pytest.raises(Conflict):
        report(agent, artifact({"raw": ENCODED}), status("working"))
    assert not in_storage()


def test_a_large_file_waits_in_the_database_while_storage_fails(agent, monkeypatch):
    def fail(*_):
        raise OSError

    monkeypatch.setattr(DurableFileSystemStorage, "save", fail)
    report(agent, artifact({"raw": ENCODED}))
    assert StagedPiece.objects.exists()
    assert store.read_all(digest_of(FILE)) == FILE


def test_a_deposit_that_was_deleted_meanwhile_is_staged(db):
    part = files.Deposits().add(RawPart(FILE))
    store.settle(Deposit.objects.get())
    assert not in_storage()
    assert store.read_all(files.archive(part).digest) == FILE


def test_the_sweep_deletes_only_deposits_without_a_blob(db, monkeypatch):
    monkeypatch.setattr(jobs.settle, "delay", jobs.settle)
    files.Deposits().add(RawPart(FILE[::-1]))
    files.archive(files.Deposits().add(RawPart(FILE)))
    jobs.sweep()
    assert len(in_storage()) == 2
    Deposit.objects.update(due_at=timezone.now())
    jobs.sweep()
    assert in_storage() == [digest_of(FILE)]
    assert not Deposit.objects.exists()


def test_a_poll_does_not_read_its_files_back_from_storage(agent, monkeypatch):
    report(agent, stamped(1, {"raw": ENCODED}))
    monkeypatch.setattr(DurableFileSystemStorage, "open", None)
    assert report(agent, stamped(2, {"raw": ENCODED})).events.count() == 2


def test_an_original_whose_file_is_lost_says_so_before_its_first_byte(agent, admin):
    event = report(agent, artifact({"raw": ENCODED})).events.get()
    default_storage.delete(Blob.objects.get().storage_name)
    file = downloads._find(admin, event.digest, "")
    with pytest.raises(store.Damaged):
        next(file.read(0, file.size))


def test_what_a_snapshot_adds_to_a_long_artifact_is_indexed(agent):
    report(agent, stamped(1, "word " * 4000))
    report(agent, stamped(2, "word " * 4000 + "zebra " + "word " * 8000))
    assert Document.objects.filter(terms__contains="zebra").exists()


def test_a_long_artifact_that_grows_under_another_type_is_replaced(agent):
    report(agent, stamped(1, {"text": TEXT, "mediaType": "text/plain"}))
    task = report(agent, stamped(2, {"text": f"{TEXT} more", "mediaType": "text/markdown"}))
    assert [part.media_type for part in task.entries.get().content] == ["text/markdown"]
