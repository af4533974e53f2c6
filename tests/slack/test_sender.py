"""Messages reach Slack in order, within its limits, and in spite of its failures."""

from datetime import timedelta
from unittest.mock import patch

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from taskbay.slack import api, jobs, sender
from taskbay.slack.models import Installation, Message, Route
from tests.approvals.requests import ask, rule
from tests.slack.presses import buttons, words
from tests.tasks.events import artifact, report, status


def methods(slack):
    return [method for method, _ in slack.calls]


def test_a_channel_gets_one_new_message_in_each_interval(agent, slack, send, monkeypatch):
    slack.post_seconds = 0.2
    monkeypatch.setattr(sender, "POST_SECONDS", 0.2)
    for name in "abc":
        ask(agent, task=name)
        send()
    ask(agent, task="d"), ask(agent, task="e")
    send()
    assert (len(slack.messages), slack.refusals) == (5, [])


def test_nothing_is_sent_for_as_long_as_slack_asks(agent, slack, send):
    slack.retry_after = 120
    slack.faults["chat.postMessage"].append(429)
    ask(agent, task="a"), ask(agent, task="b")
    send()
    sender.send_due()
    assert methods(slack) == ["chat.postMessage"]
    assert Installation.objects.get().free_at > timezone.now() + timedelta(seconds=60)
    send()
    assert len(slack.messages) == 2


@pytest.mark.parametrize("fault", [0, 200, 503, "internal_error"])
def test_an_outage_costs_one_call_and_loses_nothing(agent, slack, send, fault):
    slack.faults["chat.postMessage"].append(fault)
    ask(agent, task="a"), ask(agent, task="b")
    send()
    assert methods(slack) == ["chat.postMessage"]
    send()
    assert len(slack.messages) == 2


def test_a_refusal_is_kept_for_the_admin_until_a_message_arrives(agent, slack, send):
    channel = slack.channels.pop()
    ask(agent)
    send()
    assert "/invite @Taskbay" in Route.objects.get().error
    slack.channels.add(channel)
    send()
    assert (len(slack.messages), Route.objects.get().error) == (1, "")


def test_a_decision_during_a_call_follows_it_and_never_overtakes_it(agent, admin, slack, send):
    approval, call = ask(agent), api.call

    def call_slowly(token, method, **arguments):
        if method == "chat.postMessage":
            rule(admin, approval)
            sender.send_due()  # Another worker's job.
            assert slack.calls == []
        return call(token, method, **arguments)

    with patch.object(api, "call", call_slowly):
        send()
    assert methods(slack) == ["chat.postMessage", "chat.update"]
    assert "Approved by admin" in words(slack.last)
    assert not buttons(slack.last)


def test_a_message_that_someone_deleted_is_let_go(agent, admin, slack, send):
    approval = ask(agent)
    send()
    slack.messages.clear()
    rule(admin, approval)
    send()
    assert slack.messages == {}
    assert not Message.objects.exclude(due_at=None)


def test_the_sweep_queues_a_job_only_when_one_has_work(agent, app, slack):
    with patch.object(jobs.send, "delay") as queued:
        jobs.sweep()
        assert queued.call_count == 0
        ask(agent)
        jobs.sweep(), jobs.sweep()
        assert queued.call_count == 1
        jobs.send()
        jobs.sweep()
    assert (queued.call_count, len(slack.messages)) == (1, 1)


def test_work_that_asks_nothing_costs_no_query_of_slacks_tables(agent, app):
    with CaptureQueriesContext(connection) as queries:
        report(agent, status("working"), artifact("One"))
        report(agent, artifact(" more", append=True))
        report(agent, status("completed"))
    assert [each for each in queries if "slack" in each["sql"]] == []


def test_without_an_app_nothing_is_stored(agent):
    ask(agent)
    assert not Message.objects.exists()
