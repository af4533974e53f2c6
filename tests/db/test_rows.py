import pytest

from taskbay.agents.models import Agent
from taskbay.db import rows
from taskbay.protocol.exactjson import dumps
from taskbay.protocol.parser import read_batch
from taskbay.tasks import changes, webhook
from taskbay.tasks.models import Conversation, Entry, Event, Task
from tests.support.scripted import chunk


def report(agent, *texts):
    return webhook.receive(agent, read_batch(dumps([chunk(text) for text in texts])))


def values(instance):
    return [getattr(instance, field.attname) for field in instance._meta.concrete_fields]


@pytest.mark.parametrize("model", [Agent, Conversation, Task, Entry, Event])
def test_a_row_reads_as_the_orm_reads_it(agent, model):
    report(agent, "One")
    expected = model.objects.get()
    assert values(rows.get(model, expected.pk)) == values(expected)


def test_conditions_may_be_sets_booleans_or_null(agent):
    report(agent, "One", "Two", "Three")

    def numbers(**where):
        return sorted(event.number for event in rows.select(Event, where, ("id", "number")))

    assert numbers(number={1, 3}, blob=None) == [1, 3]
    assert numbers(number=set()) == numbers(task=None) == []
    assert [len(rows.select(Task, {"id_reused": each})) for each in (False, True)] == [1, 0]


def test_a_report_on_a_known_task_wakes_its_conversation(agent, monkeypatch):
    report(agent, "One")
    monkeypatch.setattr(changes, "announce", (woken := []).append)
    report(agent, "Two")
    assert woken == [changes.group_of(Conversation.objects.get().pk)]
