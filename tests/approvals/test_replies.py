"""A policy that wants every reply approved, and one that wants more than two people."""

import pytest
from django.utils import timezone

from taskbay.accounts.models import Role, Team
from taskbay.approvals.decisions import expire
from taskbay.approvals.models import Approval, Policy
from taskbay.audit.models import Record
from taskbay.errors import Conflict, Invalid
from taskbay.inbox.models import Item
from taskbay.protocol.parts import TextPart
from taskbay.tasks.commands import cancellation, mailbox
from taskbay.tasks.commands.submit import Submission, send_again, submit
from taskbay.tasks.models import Action, Command
from taskbay.tasks.relay import claims
from tests.approvals.requests import ask, program, rule, say, served
from tests.console.pages import main_of, words
from tests.protocol.requests import shapes
from tests.tasks.events import report, status


@pytest.fixture(params=[served, program])
def agent(request, db):
    agent = request.param()
    Policy.objects.create(agent=agent, every_reply=True)
    return agent


@pytest.fixture
def task(agent):
    return report(agent, status("input-required", "Drop the table?"))


@pytest.fixture
def reply(admin, task):
    return say(admin, task.agent, task_id=task.pk)


def leaving(agent):
    return claims.claim_due(0).commands if agent.is_called else mailbox.collect(agent, 0)[0]


def test_a_reply_leaves_once_it_is_approved_and_is_no_decision(agent, admin, reply):
    approval = Approval.objects.get()
    assert approval.latest.action == {"kind": "send_reply", "parts": [{"text": "yes"}]}
    assert (approval.summary, leaving(agent)) == ("The agent asked: Drop the table?", [])
    assert Item.objects.get().summary == "Send admin's reply"
    with pytest.raises(Conflict):
        say(admin, agent, task_id=reply.task_id)
    with pytest.raises(Invalid, match="cannot be edited"):
        rule(admin, approval, "edit", action={"parts": [{"text": "no"}]})

    rule(admin, approval)
    (left,) = leaving(agent)
    assert (left, left.outcome, left.metadata) == (reply, "", {})
    assert (approval.conversation.hold, Item.objects.count()) == ("", 0)


def reject(admin, reply):
    rule(admin, Approval.objects.get(), "reject", rationale="Not today")


def let_expire(admin, reply):
    Approval.objects.update(expires_at=timezone.now())
    expire(Approval.objects.get())


@pytest.mark.parametrize(
    ("end", "outcome", "why"),
    [
        (reject, "rejected", "admin rejected it. Not today"),
        (let_expire, "expired", "Nobody approved it in time."),
        (cancellation.withdraw, "superseded", "admin withdrew it."),
    ],
)
def test_a_reply_that_is_not_approved_opens_the_question_again(
    agent, admin, task, reply, end, outcome, why
):
    end(admin, reply)
    reply.refresh_from_db()
    task.refresh_from_db()
    assert (reply.status, reply.error, Approval.objects.get().status) == ("failed", why, outcome)
    assert (task.is_waiting, Item.objects.get().summary) == (True, "Drop the table?")
    assert send_again(admin, reply).awaits_approval
    assert leaving(agent) == []


@pytest.mark.parametrize(
    "event", [status("input-required", "Drop the database?"), status("completed")]
)
def test_a_reply_goes_with_its_question(agent, reply, event):
    report(agent, event)
    reply.refresh_from_db()
    assert (reply.status, Approval.objects.get().status) == ("failed", "superseded")
    assert (Approval.objects.get().conversation.hold, leaving(agent)) == ("", [])


def test_cancelling_needs_no_approval(agent, admin, reply):
    cancel = submit(admin, Submission(agent=agent, action=Action.CANCEL, task_id=reply.task_id))
    assert (leaving(agent), Approval.objects.get().status) == ([cancel], "superseded")


def test_a_decision_needs_no_second_approval(agent, admin):
    rule(admin, approval := ask(agent))
    assert leaving(agent) == [approval.command]


def test_an_approved_answer_is_wrapped_and_shown_as_it_was_typed(agent, admin, admin_client):
    task = report(agent, status("input-required", shapes.interrupt("Go?")))
    reply = say(admin, agent, task_id=task.pk)
    waits = main_of(admin_client.get(task.conversation.get_absolute_url())).select_one(".delivery")
    assert words(main_of(admin_client.get(waits.a["href"])).select_one(".proposal")) == "Text yes"
    assert shapes.sent(reply) == [{"resume": {shapes.ID: "yes"}}]


@pytest.mark.parametrize("closed", [False, True])
def test_no_new_task_gets_round_a_question_that_the_agent_still_asks(db, admin, closed):
    Policy.objects.create(agent=(agent := served()), every_reply=True)
    task = report(agent, status("input-required", "Drop the table?"))
    if closed:
        cancellation.close_task(admin, task)
    with pytest.raises(Conflict, match="replies need approval"):
        say(admin, agent, conversation_id=task.conversation_id)
    assert not say(admin, agent).awaits_approval


def test_a_reply_from_before_the_policy_does_not_leave(db, admin):
    task = report(agent := served(), status("input-required", "Drop the table?"))
    say(admin, agent, task_id=task.pk)
    Policy.objects.create(agent=agent, every_reply=True)
    assert (leaving(agent), Command.objects.get().status) == ([], "failed")


def test_a_reply_too_long_to_read_is_refused(agent, admin, task):
    long = Submission(agent=agent, task_id=task.pk, parts=(TextPart("x" * 1_000_001),))
    with pytest.raises(Invalid, match="too long"):
        submit(admin, long)
    assert not Command.objects.exists()


def test_three_people_must_agree(db, make_user):
    Policy.objects.create(agent=(agent := served()), two_people=True, people=3)
    approval, people = ask(agent), [make_user(name, Role.ADMIN) for name in "abc"]
    for signed, user in enumerate(people):
        waits_for = [Approval.objects.decidable_by(each).exists() for each in people]
        assert (approval.status, waits_for) == ("pending", [n >= signed for n in range(3)])
        rule(user, approval)
    assert approval.status == "approved"


def test_the_policy_page_warns_until_a_request_is_recognised(db, admin_client):
    agent, team = served(), Team.objects.create(name="Data")
    url = f"/agents/{agent.pk}/policy"
    admin_client.post(url, {"team": team.pk, "people": 4, "bar_starter": "on"})
    policy = Policy.of(agent.pk)
    assert (policy.team, policy.people_needed, policy.bar_starter) == (team, 4, True)
    assert Record.objects.get(action="policy.added").detail["people"] == 4

    def warns():
        pages = (admin_client.get(each) for each in (url, agent.get_absolute_url()))
        return ["covered nothing" in page.text for page in pages]

    assert warns() == [True, True]
    ask(agent, shapes.strands())
    assert warns() == [False, False]
    listed = main_of(admin_client.get(url)).select_one("[aria-labelledby=recognised] li")
    assert words(listed).startswith("Strands 1 approval request")
