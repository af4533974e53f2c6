"""One row that cannot be swept holds up no other."""

from collections import defaultdict
from datetime import timedelta
from types import SimpleNamespace

import pytest
from celery import current_app
from celery.exceptions import OperationalError as BrokerError
from django.db import OperationalError
from django.utils import timezone

from artifacts import jobs as artifacts
from artifacts import store
from artifacts.models import Blob, Document
from taskbay import background
from taskbay.accounts.models import User
from taskbay.agents import jobs as agents
from taskbay.agents.access import give_grant
from taskbay.agents.models import Agent
from taskbay.approvals import jobs as approvals
from taskbay.approvals.models import Approval, Revision
from taskbay.inbox import assignments
from taskbay.inbox.models import Assignment
from taskbay.notifications import jobs as notifications
from taskbay.notifications.models import Dispatch, Notice
from tests.approvals.requests import ask, program, served
from tests.tasks.events import report, status

pytestmark = pytest.mark.django_db

PAST = timezone.now() - timedelta(days=1)


@pytest.fixture(autouse=True)
def _nothing_rests(monkeypatch):
    monkeypatch.setattr(background, "_resting", defaultdict(dict))


@pytest.fixture
def overdue():
    """Two approvals. The one that is due first has lost its revision, so it cannot expire."""
    agent = program()
    broken, sound = ask(agent, task="broken"), ask(agent, task="sound")
    Revision.objects.filter(approval=broken).delete()
    Approval.objects.update(expires_at=PAST)
    Approval.objects.filter(pk=broken.pk).update(expires_at=PAST - timedelta(days=1))
    return broken, sound


def statuses(approvals):
    return [Approval.objects.get(pk=each.pk).status for each in approvals]


def test_an_approval_that_cannot_expire_blocks_no_other(overdue, caplog):
    approvals.sweep()
    assert statuses(overdue) == ["pending", "expired"]
    assert [str(overdue[0].pk) in each.message for each in caplog.records] == [True]


def test_rows_that_fail_cannot_fill_every_round(overdue, monkeypatch):
    monkeypatch.setattr(background, "ROUND", 1)
    approvals.sweep()
    approvals.sweep()
    assert statuses(overdue) == ["pending", "expired"]


def test_a_row_that_failed_is_tried_again_after_its_rest(overdue, monkeypatch):
    monkeypatch.setattr(background, "REST_SECONDS", 0)
    approvals.sweep()
    broken, sound = overdue
    broken.revisions.create(number=1, action=sound.latest.action, digest=sound.latest.digest)
    approvals.sweep()
    assert statuses(overdue) == ["expired", "expired"]


def due_cards():
    served(), served()
    Agent.objects.update(card_due_at=PAST)


def due_blobs():
    store.stage(b"one"), store.stage(b"two")
    Blob.objects.update(archive_due_at=PAST)


def due_documents():
    store.stage(b"%PDF-1.4 one"), store.stage(b"%PDF-1.4 two")
    Document.objects.update(due_at=PAST)


def due_notices():
    report(program(), status("failed", task="one"), status("failed", task="two"))
    Notice.objects.update(due_at=PAST)


def due_dispatches():
    report(program(), status("failed"))
    for name in "one", "two":
        user = User.objects.create(username=name)
        Dispatch.objects.create(notice=Notice.objects.get(), user=user, due_at=PAST)


QUEUED_BY_SWEEPS = [
    (due_cards, agents, "refresh_card"),
    (due_blobs, artifacts, "archive"),
    (due_documents, artifacts, "draw_pages"),
    (due_notices, notifications, "spread"),
    (due_dispatches, notifications, "deliver"),
]


@pytest.mark.parametrize(("make_due", "jobs", "name"), QUEUED_BY_SWEEPS)
def test_a_job_that_cannot_be_queued_blocks_no_other(monkeypatch, make_due, jobs, name):
    tried = []

    def fail_at_first(*arguments):
        tried.append(arguments)
        assert len(tried) > 1

    make_due()
    monkeypatch.setattr(getattr(jobs, name), "delay", fail_at_first)
    jobs.sweep()
    assert len(set(tried)) == 2


def test_a_broker_that_is_down_is_not_waited_for_row_by_row(monkeypatch):
    tried = []

    def fail(digest):
        tried.append(digest)
        raise BrokerError

    due_blobs()
    monkeypatch.setattr(artifacts.archive, "delay", fail)
    with pytest.raises(BrokerError):
        artifacts.sweep()
    assert len(tried) == 1


@pytest.mark.django_db(transaction=True)
def test_a_locked_database_ends_a_round_and_the_next_goes_on_with_other_rows(overdue, monkeypatch):
    clock, tried = [0], []

    def wait_in_vain(approval):
        tried.append(approval)
        clock[0] += 2 * background.REST_SECONDS
        raise OperationalError("database is locked")

    monkeypatch.setattr(background, "time", SimpleNamespace(monotonic=lambda: clock[0]))
    monkeypatch.setattr(approvals, "expire", wait_in_vain)
    for _ in overdue:
        with pytest.raises(OperationalError):
            approvals.sweep()
    assert tried == list(overdue)


def test_a_holder_who_cannot_be_relieved_blocks_no_other(agent, operator, monkeypatch):
    grant = give_grant(agent, operator, "operate")
    for name in "one", "two":
        assignments.claim(operator, report(agent, status("input-required", "Where?", task=name)))
    grant.delete()
    failures = iter([True, False])
    monkeypatch.setattr(assignments, "record", lambda *_, **__: next(failures) and 1 / 0)
    assignments.free_stranded()
    assert Assignment.objects.count() == 1


def test_jobs_keep_the_names_that_a_queue_may_hold():
    current_app.loader.import_default_modules()
    assert set(current_app.tasks) >= {
        "artifacts.jobs.archive",
        "artifacts.jobs.draw_pages",
        "taskbay.agents.jobs.refresh_card",
        "taskbay.inbox.jobs.free_stranded",
        "taskbay.notifications.jobs.deliver",
        "taskbay.notifications.jobs.spread",
        "taskbay.operations.jobs.prune",
    }
