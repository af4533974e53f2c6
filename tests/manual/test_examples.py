"""The contributors' worked examples, as the manual prints them."""

import asyncio
import json
from types import SimpleNamespace

import pytest

from taskbay.agents import registry
from taskbay.agents.models import Agent
from taskbay.errors import Invalid
from taskbay.protocol.connectors import CONNECTORS
from taskbay.protocol.parts import DataPart, TextPart, from_stored
from taskbay.protocol.requests import FORMATS
from taskbay.tasks.commands.submit import Submission, submit
from taskbay.tasks.models import Task
from taskbay.tasks.relay import claims, sender
from tests.approvals.requests import ask, rule, served
from tests.manual.pages import blocks_of
from tests.support.processes import ROOT
from tests.tasks.events import shown


def module_of(slug):
    exec(blocks_of(slug, "python")[0], names := {})
    return SimpleNamespace(**names)


@pytest.mark.django_db(transaction=True)
def test_the_connector_gets_an_answer(admin, scripted_agent, monkeypatch):
    monkeypatch.setitem(CONNECTORS, "plain", module_of("add-connector").PlainConnector)
    remote = scripted_agent(lambda call: call.write(b"Hello, Ada", "text/plain"))
    registry.inspect(agent := Agent(protocol="plain"), remote.url)
    registry.connect(agent)

    submit(admin, Submission(agent=agent, parts=(TextPart("I am Ada"),)))
    asyncio.run(sender.dispatch(*claims.claim_due(0).commands))
    task = Task.objects.get()
    assert (task.state, shown(task)) == ("TASK_STATE_COMPLETED", ["I am Ada", "Hello, Ada"])


def test_the_request_format_carries_an_edit_and_a_rejection(db, admin, monkeypatch):
    monkeypatch.setitem(FORMATS, "wishes", module_of("add-request-format"))
    wants, granted = map(json.loads, blocks_of("add-request-format", "json"))
    edited, rejected = (ask(served(), {"data": wants}) for _ in range(2))

    pay = {"id": "pay", "name": "pay", "args": {"amount": 25}}
    rule(admin, edited, "edit", action={"calls": [pay]})
    rule(admin, rejected, "reject")
    replies = [from_stored(each.command.parts[0]).data for each in (edited, rejected)]
    assert replies == [granted, {"granted": {"pay": None, "mail": None}}]
    with pytest.raises(Invalid, match="Only a decision"):
        submit(admin, Submission(agent=served(), parts=(DataPart(granted),)))


def test_the_content_view_is_added_beside_lines_that_exist():
    source = "".join(path.read_text() for path in (ROOT / "console/rendering").glob("*.py"))
    beside = [block.splitlines()[0][1:] for block in blocks_of("add-content-view", "diff")]
    assert [source.count(f"\n{line}\n") for line in beside] == [1, 1, 1, 1]
    assert module_of("add-content-view").parse("a=1\n\nb=2=3") == [("a", "1"), ("b", "2=3")]
