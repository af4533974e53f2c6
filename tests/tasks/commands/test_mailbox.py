"""A program's commands, when they are large or their files are gone."""

from django.core.files.storage import default_storage

from artifacts import jobs
from artifacts.models import Blob
from taskbay.db.budgets import READ_BYTES
from taskbay.protocol.parts import RawPart, TextPart
from taskbay.tasks.commands import mailbox
from taskbay.tasks.commands.submit import Submission, submit
from tests.tasks.events import report, status


def send(admin, agent, part):
    task = report(agent, status("working"))
    return submit(admin, Submission(agent=agent, task_id=task.pk, parts=(part,)))


def test_a_page_of_commands_ends_at_a_few_megabytes_of_files(agent, admin):
    sent = [send(admin, agent, RawPart(bytes([n]) * (READ_BYTES * 2 // 5))) for n in range(3)]
    first, cursor = mailbox.collect(agent, 0)
    second, end = mailbox.collect(agent, cursor)
    assert (first, second, end) == (sent[:2], sent[2:], mailbox.cursor_of(agent))


def test_a_lost_file_fails_its_message_and_holds_up_no_other(agent, admin):
    lost = send(admin, agent, RawPart(b"Soon to be lost"))
    jobs.archive((blob := Blob.objects.get()).digest)
    default_storage.delete(blob.storage_name)
    later = send(admin, agent, TextPart("Still here"))
    assert mailbox.collect(agent, 0) == ([later], later.cursor)
    lost.refresh_from_db()
    assert (lost.status, lost.error) == ("failed", mailbox.LOST_FILE)
