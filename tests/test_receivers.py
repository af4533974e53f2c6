"""What may fail beside an agent's event, and what may not."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from taskbay.inbox.models import Item
from taskbay.notifications.models import Notice
from taskbay.search import index, queries
from taskbay.search.models import Document
from taskbay.tasks.models import Task
from tests.approvals.requests import ask, program, request, rule
from tests.tasks.events import artifact, report, status


@pytest.fixture
def refusing(db):
    """Have the database itself fail each insert into a model's table."""
    tables = set()

    def execute(run, sql, params, many, context):
        if any(sql.startswith(f'INSERT INTO "{table}"') for table in tables):
            return run("SELECT no_such_column", None, False, context)
        return run(sql, params, many, context)

    def refuse(*models):
        tables.clear()
        tables.update(model._meta.db_table for model in models)

    with connection.execute_wrapper(execute):
        yield refuse


@pytest.mark.parametrize(("broken", "other"), [(Document, Notice), (Notice, Document)])
def test_a_request_and_its_decision_outlast_search_or_notices(
    admin, refusing, caplog, broken, other
):
    refusing(broken)
    approval = ask(program(), "Please look", request())
    assert (Item.objects.get().task, approval.task.is_waiting) == (approval.task, True)
    assert (broken.objects.exists(), other.objects.exists()) == (False, True)
    assert {each.levelname for each in caplog.records} == {"ERROR"}
    rule(admin, approval)
    assert (approval.status, approval.command.status) == ("approved", "pending")


def test_a_rebuild_finds_what_could_not_be_indexed(admin, agent, refusing):
    refusing(Document)
    task = report(agent, status("completed", "Aardvark"))
    refusing()
    assert queries.find(admin, "aardvark").items == []
    index.rebuild()
    assert [hit.subject for hit in queries.find(admin, "aardvark").items] == [task]


def test_a_question_is_not_stored_without_its_place_in_the_inbox(agent, refusing):
    refusing(Item)
    with pytest.raises(Exception, match="no_such_column"):
        report(agent, status("input-required", "Where?"))
    assert not Task.objects.exists()


def test_a_streamed_chunk_pays_for_no_receivers_savepoint(agent):
    report(agent, artifact("One", append=True))
    with CaptureQueriesContext(connection) as statements:
        report(agent, artifact("Two", append=True))
    savepoints = [each for each in statements if each["sql"].startswith("SAVEPOINT")]
    assert len(savepoints) == 1  # The webhook's own transaction, inside this test's.
