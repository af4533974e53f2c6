"""Rows from before agents named their protocol, and approvals their format."""

import pytest
from django.core.management import call_command

from taskbay.agents.models import Agent
from taskbay.approvals.models import Approval, Tool
from tests.approvals.requests import SHIP, ask, confirmation, program, request, served


@pytest.mark.django_db(transaction=True)
def test_each_agent_gets_its_protocol_and_each_approval_its_format_and_tools():
    script, server = program(), served()
    ours = ask(script, request(SHIP | {"data": {"kind": "confirm_tools"}}))
    adks = ask(server, confirmation("1"))
    try:
        call_command("migrate", "approvals", "0001", verbosity=0)
        call_command("migrate", "agents", "0002", verbosity=0)
    finally:
        call_command("migrate", verbosity=0)
    protocols = dict(Agent.objects.values_list("pk", "protocol"))
    assert protocols == {script.pk: "webhook", server.pk: "a2a"}
    assert dict(Approval.objects.values_list("pk", "format")) == {
        ours.pk: "taskbay",
        adks.pk: "adk",
    }
    assert list(Tool.objects.values_list("approval", "name")) == [(adks.pk, "refund")]
