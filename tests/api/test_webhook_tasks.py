"""What a program is told of its own task."""

import pytest
from django.test import Client

from taskbay.agents import registry
from taskbay.protocol.extensions import FORM_TYPE
from taskbay.tasks.commands.cancellation import close_task
from tests.approvals.requests import ask, program, request
from tests.tasks.events import report, status

pytestmark = pytest.mark.django_db(transaction=True)


def look(agent, remote_id="t", token=None):
    token = token or registry.rotate_webhook_token(agent, by=None)
    path, headers = f"/api/webhooks/a2a/{agent.pk}/task", {"Authorization": f"Bearer {token}"}
    return Client().get(path, {"remoteId": remote_id}, headers=headers)


def test_it_links_to_the_approval_at_the_public_url(settings):
    approval = ask(agent := program(), id="m1")
    assert look(agent).json()["url"] == f"http://testserver{approval.get_absolute_url()}"
    settings.TASKBAY_PUBLIC_URL = "https://taskbay.example.com"
    seen = look(agent).json()
    assert seen["url"] == f"https://taskbay.example.com{approval.get_absolute_url()}"
    assert (seen["messageId"], seen["problem"], seen["continued"]) == ("m1", None, False)
    report(agent, status("working", "Going on"))
    assert look(agent).json()["continued"]


@pytest.mark.parametrize("part", [request(), {"mediaType": FORM_TYPE, "data": {}}])
def test_it_says_why_a_question_is_only_data(agent, part):
    report(agent, status("input-required", part))
    assert "does not advertise" in look(agent).json()["problem"]


def test_only_the_programs_own_cancellation_is_a_withdrawal(agent, admin):
    report(agent, status("canceled", task="own"))
    close_task(admin, report(agent, status("working", task="closed")))
    seen = [look(agent, name).json() for name in ("own", "closed")]
    assert [(each["finished"], each["withdrawn"]) for each in seen] == [(True, True), (True, False)]


def test_no_other_program_sees_it(agent):
    report(other := program(), status("working"))
    assert look(other, token=agent.webhook_token).status_code == 401
    assert [look(agent, name).status_code for name in ("t", "\0", "")] == [404] * 3
