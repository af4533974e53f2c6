import json

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from taskbay.api import webhook_reports
from taskbay.api.webhook_reports import Report, request_digest
from taskbay.errors import Conflict
from taskbay.protocol.parser import read_batch
from taskbay.tasks.models import Task
from tests.tasks.events import artifact, report, shown, status


def post(agent, task, text, key="", token=None):
    body = json.dumps(artifact(text, task=task, append=True))
    tokens = [token or agent.webhook_token]
    return Report(agent.pk, tokens, task, read_batch(body), key, request_digest(body, key))


def stored(*posts):
    return [bool(each.answer) for each in webhook_reports.store(posts)]


@pytest.fixture
def tasks(agent):
    return {name: report(agent, artifact("0", task=name, append=True)) for name in "abcdef"}


def test_many_requests_take_as_many_statements_as_one_and_each_has_its_own_answer(agent, tasks):
    counts = []
    for key, names in ("warm", tasks), ("one", "a"), ("many", tasks):
        posts = [post(agent, name, name, key + name) for name in names]
        with CaptureQueriesContext(connection) as queries:
            webhook_reports.store(posts)
        counts.append(len(queries))
    assert counts[1] == counts[2]
    assert [each.answer["tasks"][0]["id"] for each in posts] == [str(t.pk) for t in tasks.values()]


def test_a_request_that_cannot_be_appended_takes_no_other_with_it(agent, tasks):
    report(agent, status("completed", task="c"))
    Task.objects.filter(remote_id="d").update(followed=True)
    posts = [post(agent, name, "1") for name in ("a", "c", "d", "unknown", "e")]
    forged = post(agent, "b", "1", token="wrong")
    assert stored(forged, *posts) == [False, True, False, False, False, True]
    assert (forged.agent, shown(tasks["b"])) == (None, ["0"])
    assert all(each.agent for each in posts)


def test_a_disabled_agent_is_not_admitted(agent, tasks):
    agent.enabled = False
    agent.save()
    assert stored(post(agent, "a", "1")) == [False]


def test_the_rate_limit_counts_each_request(agent, tasks, settings):
    settings.TASKBAY_WEBHOOKS_PER_MINUTE = 3
    assert stored(post(agent, "a", "1"), post(agent, "b", "1")) == [True, True]
    late = post(agent, "b", "2")
    assert stored(post(agent, "a", "2"), late) == [True, False]
    assert not late.agent


def test_a_key_is_used_once_whether_its_twin_comes_with_it_or_later(agent, tasks):
    first, twin, later = (post(agent, "a", "1", "key") for _ in range(3))
    assert stored(first, twin) == [True, False]
    other = post(agent, "a", "2", "key")
    assert stored(later, other) == [False, False]
    assert twin.store_alone() == later.store_alone() == first.answer
    with pytest.raises(Conflict):
        other.store_alone()
    assert shown(tasks["a"]) == ["01"]
