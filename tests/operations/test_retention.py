import io
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.core.files.storage import default_storage
from django.db import connection, transaction
from django.utils import timezone
from PIL import Image

from artifacts import jobs, store
from artifacts.models import Blob, Page
from taskbay.audit import chain
from taskbay.audit.models import Record
from taskbay.audit.verification import verify
from taskbay.operations import jobs as operations
from taskbay.operations.locks import housekeeping
from taskbay.operations.retention import Pruned, prune
from taskbay.tasks.models import Conversation, Event, Task
from tests.operations.values import digest_of, file_part
from tests.support.waiting import PATIENCE, wait_for
from tests.tasks.events import artifact, report, status


def finish(agent, name, content, state="completed"):
    task = report(agent, artifact(file_part(content), task=name), status(state, task=name))
    for digest in Blob.objects.values_list("pk", flat=True):
        jobs.archive(digest)
    return task


def age(days=31):
    then = timezone.now() - timedelta(days=days)
    Task.objects.exclude(finished_at=None).update(finished_at=then)
    Task.objects.update(updated_at=then)
    Conversation.objects.update(updated_at=then)


def is_stored(content):
    return default_storage.exists(Blob(digest=digest_of(content)).storage_name)


def in_thread(pool, function, *arguments):
    def run():
        try:
            return function(*arguments)
        finally:
            connection.close()

    return pool.submit(run)


def holds_someone_up():
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1 FROM pg_locks WHERE pg_backend_pid() = ANY(pg_blocking_pids(pid))")
        return cursor.fetchone()


def test_only_old_finished_tasks_go_and_only_their_own_files(agent):
    finish(agent, "old", b"only old")
    finish(agent, "old too", b"shared")
    finish(agent, "waiting", b"still needed", "input_required")
    age()
    finish(agent, "recent", b"shared")
    chain.extend()
    head = chain.head()
    assert prune(30) == Pruned(tasks=2, conversations=2, files=1)
    found = verify(head.digest)
    assert head.position > 0
    assert (found.faults.count, found.kept_head) == (0, head)
    assert {task.remote_id for task in Task.objects.all()} == {"waiting", "recent"}
    assert Event.objects.count() == 4
    assert list(map(is_stored, (b"only old", b"shared", b"still needed"))) == [False, True, True]
    assert Record.objects.latest("pk").action == "store.pruned"
    assert prune(30) == Pruned(0, 0, 0)


def test_the_images_of_pages_last_as_long_as_their_document(agent):
    Image.new("RGB", (50, 50)).save(pdf := io.BytesIO(), "PDF")
    finish(agent, "report", pdf.getvalue())
    jobs.draw_pages(digest_of(pdf.getvalue()))
    jobs.archive(Page.objects.get().image_id)
    assert prune(30).files == 0
    age()
    assert prune(30).files == 2
    assert not Blob.objects.exists()


def test_a_conversation_keeps_its_later_tasks(agent):
    events = [status("completed", "Hello", task=name) for name in ("first", "second")]
    for event in events:
        event["statusUpdate"]["contextId"] = "shared"
    report(agent, events[0])
    age()
    later = report(agent, events[1])
    assert prune(30) == Pruned(1, 0, 0)
    assert {entry.task for entry in later.conversation.entries.all()} == {later}


def test_bytes_that_come_again_before_their_file_is_deleted_are_kept(agent, monkeypatch):
    def fail(name):
        raise OSError("Storage is down.")

    finish(agent, "old", b"again")
    age()
    with monkeypatch.context() as outage:
        outage.setattr(default_storage, "delete", fail)
        with pytest.raises(OSError, match="down"):
            prune(30)
    finish(agent, "new", b"again")
    assert prune(30).files == 0
    assert store.read_all(digest_of(b"again")) == b"again"


def test_a_file_that_cannot_be_deleted_holds_up_no_other(agent, monkeypatch, caplog):
    contents = sorted([b"one", b"two"], key=digest_of)
    for content in contents:
        finish(agent, content.decode(), content)
    age()
    delete, stuck = default_storage.delete, digest_of(contents[0])
    with monkeypatch.context() as fault:
        fault.setattr(
            default_storage, "delete", lambda name: 1 / 0 if stuck in name else delete(name)
        )
        with pytest.raises(ZeroDivisionError):
            prune(30)
    assert [is_stored(content) for content in contents] == [True, False]
    assert stuck in caplog.text
    assert Record.objects.get(action="store.pruned").detail["tasks"] == 2
    assert prune(30) == Pruned(tasks=0, conversations=0, files=1)


def test_a_blob_that_is_being_referenced_again_is_kept(transactional_db, agent):
    staged, pruned = threading.Event(), threading.Event()

    def ingest_slowly():
        with transaction.atomic():
            store.stage(b"again")
            staged.set()
            # On SQLite, retention cannot even begin before this commits.
            assert connection.vendor == "sqlite" or pruned.wait(PATIENCE)
            report(agent, artifact(file_part(b"again"), task="new"))

    finish(agent, "old", b"again")
    age()
    with ThreadPoolExecutor() as pool:
        ingesting = in_thread(pool, ingest_slowly)
        assert staged.wait(PATIENCE)
        assert prune(30).tasks == 1
        pruned.set()
        ingesting.result()
    assert b"".join(store.read(Blob.objects.get(pk=digest_of(b"again")))) == b"again"


def test_an_event_for_a_task_that_is_being_deleted_opens_it_anew(transactional_db, agent):
    pruned = threading.Event()

    @transaction.atomic
    def prune_slowly():
        prune(30)
        pruned.set()
        # On SQLite, the event cannot even be looked at before this commits.
        if connection.vendor == "postgresql":
            wait_for(holds_someone_up)

    old = report(agent, status("completed", task="nightly"))
    age()
    with ThreadPoolExecutor() as pool:
        pruning = in_thread(pool, prune_slowly)
        assert pruned.wait(PATIENCE)
        new = report(agent, status("working", task="nightly"))
        pruning.result()
    assert list(Task.objects.all()) == [new] != [old]


def test_retention_stands_back_while_a_backup_runs(transactional_db, agent, settings):
    settings.TASKBAY_RETENTION_DAYS = 30
    finish(agent, "old", b"file")
    age()
    with ThreadPoolExecutor() as pool:
        with housekeeping(wait=True):
            in_thread(pool, operations.prune).result()
        assert is_stored(b"file")
        in_thread(pool, operations.prune).result()
        assert not is_stored(b"file")


def test_a_server_prunes_by_itself_only_if_asked_to(start_server):
    server = start_server()
    agent = server.api.connect(name="Script")
    server.api.webhook(agent, [artifact(file_part(b"file")), status("completed")])
    wait_for(lambda: len(list(server.data_dir.glob("blobs/*/" + "?" * 64))) == 1)
    assert "TASKBAY_RETENTION_DAYS" in server.run("prune").stderr
    assert server.api.read("/api/tasks")["items"]
    server.env["TASKBAY_RETENTION_DAYS"] = "0.000001"
    server.restart()
    wait_for(lambda: not list(server.data_dir.glob("blobs/*/*")))
    assert server.api.read("/api/tasks")["items"] == []
