"""Approvals ask a format to read and to reply, so a framework is one module and one line."""

from types import SimpleNamespace

import pytest

from taskbay.errors import Invalid
from taskbay.protocol.approvals import Call
from taskbay.protocol.parts import DataPart, from_stored
from taskbay.protocol.requests import FORMATS
from taskbay.protocol.requests.base import Reply, request_for
from taskbay.tasks.commands.submit import Submission, submit
from tests.approvals.requests import ask, confirmation, request, rule, served

WANTS = {"data": {"wants": {"pay": {"amount": 40}, "mail": {}}}}


def has(name):
    return lambda part: isinstance(part, DataPart) and name in part.data


def read(parts, card):
    calls = [Call(name, name, args) for name, args in parts[0].data["wants"].items()]
    return request_for(calls, editable=[call.id for call in calls])


def write_reply(result):
    calls = result.action.calls
    granted = {c.id: c.args if result.is_approved and c.confirmed else None for c in calls}
    return Reply([DataPart({"granted": granted})])


@pytest.fixture
def agent(db, monkeypatch):
    framework = SimpleNamespace(
        LABEL="Wishes",
        EXACT_ARGS=True,
        find=lambda parts: list(filter(has("wants"), parts)),
        read=read,
        write_reply=write_reply,
        is_reply=has("granted"),
    )
    monkeypatch.setitem(FORMATS, "wishes", framework)
    return served()


def sent(approval):
    return [from_stored(part).data for part in approval.command.parts]


@pytest.mark.parametrize(
    ("part", "name"), [(request(), "taskbay"), (confirmation("1"), "adk"), (WANTS, "wishes")]
)
def test_an_approval_stores_the_format_that_read_it_and_holds_its_conversation(agent, part, name):
    approval = ask(agent, part)
    assert (approval.format, approval.conversation.hold) == (name, str(approval.pk))


def test_the_format_writes_a_rejection(agent, admin):
    rule(admin, approval := ask(agent, WANTS), "reject")
    assert sent(approval) == [{"granted": {"pay": None, "mail": None}}]


def test_arguments_are_edited_only_where_the_format_honours_that(agent, admin):
    pay = {"id": "pay", "name": "pay", "args": {"amount": 4}}
    approval = ask(agent, WANTS)
    with pytest.raises(Invalid, match="only untick calls and change their arguments"):
        rule(admin, approval, "edit", action={"calls": [pay | {"name": "wire"}]})
    rule(admin, approval, "edit", action={"calls": [pay]})
    assert sent(approval) == [{"granted": {"pay": {"amount": 4}, "mail": None}}]

    fixed = ask(agent, confirmation("pay", amount=40), task="other")
    with pytest.raises(Invalid, match=r"only untick calls\."):
        rule(admin, fixed, "edit", action={"calls": [pay | {"name": "refund"}]})


def test_no_formats_reply_can_be_sent_by_hand(agent, admin):
    with pytest.raises(Invalid, match="Only a decision"):
        submit(admin, Submission(agent=agent, parts=(DataPart({"granted": {"pay": {}}}),)))
