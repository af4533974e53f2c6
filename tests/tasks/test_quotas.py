import json

import pytest

from taskbay.audit.models import Record
from taskbay.operations import retention
from taskbay.protocol.events import State
from taskbay.protocol.parser import read_batch
from taskbay.tasks import quotas
from taskbay.tasks.models import Command, Quota, Source, Task
from taskbay.tasks.quotas import OverQuota
from taskbay.tasks.relay import claims, follower, sender
from tests.approvals.requests import say, served
from tests.tasks.events import artifact, message, report, shown, snapshot, status
from tests.tasks.relay.steps import answer, poll

HALF = "x" * 600_000


def limit(agent, admin, **limits):
    quotas.set_limits(agent, by=admin, **limits)


def used(agent):
    return Quota.of(agent.pk).used_bytes


def test_a_task_past_its_size_stops_and_keeps_what_was_acknowledged(agent, admin):
    limit(agent, admin, task_mb=1)
    other = report(agent, status("working", task="other"))
    task = report(agent, artifact(HALF))
    with pytest.raises(OverQuota, match="quota of 1 MB for one task") as refusal:
        report(agent, artifact(HALF, append=True))
    task.refresh_from_db()
    assert (task.state, task.problem, shown(task)) == (State.FAILED, str(refusal.value), [HALF])
    with pytest.raises(OverQuota):
        report(agent, artifact(HALF, id="late"))
    assert report(agent, artifact(HALF, task="other")).state == other.state


def test_a_full_agent_gets_no_more_until_its_quota_is_raised(agent, admin):
    limit(agent, admin, storage_mb=1)
    report(agent, artifact(HALF), status("completed"))
    for event in artifact(HALF, task="next"), {"message": message(HALF)}:
        with pytest.raises(OverQuota, match="storage quota of 1 MB"):
            report(agent, event)
    assert Task.objects.count() == 1
    limit(agent, admin, storage_mb=2)
    assert report(agent, artifact(HALF, task="next")).is_active
    assert Record.objects.filter(action="quota.changed").latest("pk").detail == {"storage_mb": 2}


def test_only_open_tasks_count_against_that_quota(agent, admin):
    limit(agent, admin, open_tasks=1)
    first = report(agent, status("input-required", "Well?"))
    with pytest.raises(OverQuota, match="quota of 1 open tasks"):
        report(agent, status("working", task="second"))
    report(agent, status("completed", task="done at once"))
    assert Task.objects.get(pk=first.pk).is_waiting
    report(agent, status("completed"))
    assert report(agent, status("working", task="second")).is_active
    Task.objects.update(forgotten=True)
    assert quotas.obstacle_to_new_work(agent.pk) == ""


def test_a_stream_past_its_size_stops_and_is_not_read_again(admin):
    limit(agent := served(), admin, task_mb=1)
    say(admin, agent)
    (command,) = claims.claim_due(0).commands
    task = sender._record_answer(command, read_batch(json.dumps(snapshot("working"))))

    def stream(text):
        batch = read_batch(json.dumps(artifact(text, append=True)))
        return follower.record(task, batch, Source.ANSWER)

    assert stream(HALF).is_active
    assert stream(HALF).state == State.FAILED
    follower.release(stream("More"))
    task.refresh_from_db()
    assert (shown(task), task.due_at) == (["yes", HALF * 2], None)
    assert "quota of 1 MB for one task" in task.problem


def test_new_work_is_refused_when_it_is_sent_and_again_as_it_leaves(admin):
    limit(agent := served(), admin, open_tasks=1)
    say(admin, agent)
    task = answer(snapshot("input-required", said=message("Well?")))
    with pytest.raises(OverQuota, match="open tasks"):
        say(admin, agent)
    limit(agent, admin, open_tasks=2)
    late = say(admin, agent)
    limit(agent, admin, open_tasks=1)
    reply = say(admin, agent, task_id=task.pk)
    assert claims.claim_due(0).commands == [reply]
    late = Command.objects.get(pk=late.pk)
    assert (late.status, "open tasks" in late.error) == ("failed", True)


def test_a_poll_that_finds_nothing_new_costs_nothing(admin):
    agent, same = served(), snapshot("working", artifacts={"a": [{"raw": "A" * 400_000}]})
    say(admin, agent)
    task, before = answer(same), used(agent)
    poll(task, same)
    assert 300_000 < used(agent) == before


def test_retention_frees_storage(agent):
    report(agent, status("working", task="stays"), {"message": message("Hello")})
    before = used(agent)
    report(agent, artifact(HALF), status("completed"))
    quotas.recount()
    assert used(agent) > before + len(HALF)
    long_ago = "2020-01-01 00:00Z"
    Task.objects.filter(remote_id="t").update(finished_at=long_ago, updated_at=long_ago)
    retention.prune(30)
    assert used(agent) == before == 2 * quotas.BLOCK
