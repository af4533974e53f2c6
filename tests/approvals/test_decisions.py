import pytest

from taskbay.accounts.models import Team
from taskbay.agents.access import give_grant
from taskbay.approvals.models import Approval, Decision, Policy, deciders
from taskbay.audit.models import Record
from taskbay.errors import Conflict, Forbidden, Invalid
from taskbay.protocol.parts import DataPart, TextPart
from taskbay.tasks.commands import outbox
from taskbay.tasks.models import Command, Task
from tests.approvals.requests import REFUND, SHIP, ask, confirmation, program, request, rule


@pytest.fixture
def agent(db):
    return program()


@pytest.fixture
def second(make_user, agent):
    user = make_user("second-operator")
    give_grant(agent, user, "operate")
    return user


def message_of(approval):
    return outbox.message_of(approval.command)


def waiting_for(approval, *users):
    """Who may decide, asked both ways round."""
    names = {user.username for user in users if Approval.objects.decidable_by(user).exists()}
    assert names == {user.username for user in deciders(approval)}
    return names


def test_approval_sends_the_text_with_its_data_and_its_record(agent, admin):
    approval = ask(agent, request(SHIP | {"data": {"build": 42}}))
    decision = rule(admin, approval)
    assert message_of(approval).parts == (TextPart("Ship build 42"),)
    assert message_of(approval).metadata == {
        "decision": {"build": 42},
        "approval": {
            "outcome": "approved",
            "requestId": str(approval.pk),
            "decisionId": str(decision.pk),
            "revision": 1,
            "revisionDigest": approval.latest.digest,
        },
    }
    record = Record.objects.get(action="approval.approved")
    assert (record.actor, record.subject_id) == ("admin", str(approval.pk))


def test_a_rejection_by_reply_carries_nothing_of_the_action(agent, admin):
    approval = ask(agent, request(SHIP | {"data": 1}, replyOnReject=True))
    rule(admin, approval, "reject", rationale="Frozen")
    assert message_of(approval).parts == (TextPart("The request was rejected: Frozen"),)
    assert list(message_of(approval).metadata) == ["approval"]


def test_an_edit_sends_the_new_values_with_every_digit(agent, admin):
    approval = ask(agent, request(REFUND))
    values = {"invoice": 1234567890123456789, "amount": 12.5}
    rule(admin, approval, "edit", action=REFUND | {"values": values})
    assert (approval.status, approval.revision) == ("approved", 2)
    assert message_of(approval).parts == (DataPart(values, media_type="application/json"),)
    assert approval.revisions.first().action == REFUND


@pytest.mark.parametrize(
    ("action", "complaint"),
    [
        (SHIP, "must stay send_data"),
        (REFUND | {"form": {"schema": {"type": "object", "properties": {}}}}, "pinned"),
        ({"values": {"invoice": 1, "amount": 501}}, "amount: Ensure"),
        ({"values": {"invoice": 1, "amount": 1, "payee": "me"}}, "payee is not a property"),
        (None, "An edit has an action"),
    ],
)
def test_only_the_values_of_a_form_can_be_edited(agent, admin, action, complaint):
    approval = ask(agent, request(REFUND))
    with pytest.raises(Invalid, match=complaint):
        rule(admin, approval, "edit", action=action)
    assert (approval.revisions.count(), Decision.objects.count()) == (1, 0)


def test_an_edit_of_tool_calls_only_unticks(agent, admin, second):
    Policy.objects.create(agent=agent, two_people=True)
    approval = ask(agent, confirmation("a", amount=1), confirmation("b", amount=2))
    first, other = approval.latest.action["calls"]
    for change in {"args": {"amount": 9}}, {"args": {"amount": True}}, {"id": "c"}, {"name": "x"}:
        with pytest.raises(Invalid, match="only untick"):
            rule(admin, approval, "edit", action={"calls": [first | change, other]})
    rule(admin, approval, "edit", action={"calls": [first]})
    with pytest.raises(Invalid, match="only untick"):
        rule(second, approval, "edit", 2, action={"calls": [first, other]})
    rule(second, approval, revision=2)
    answers = [part.data["response"]["confirmed"] for part in message_of(approval).parts]
    assert answers == [True, False]


def test_a_key_makes_a_decision_once(agent, admin):
    approval = ask(agent)
    assert rule(admin, approval, key="k") == rule(admin, approval, key="k")
    with pytest.raises(Conflict, match="other content"):
        rule(admin, approval, "reject", key="k")
    with pytest.raises(Conflict, match="already approved"):
        rule(admin, approval, key="other")
    assert Command.objects.count() == 1


def test_a_decision_that_cannot_be_queued_is_not_recorded(agent, admin, monkeypatch):
    approval = ask(agent)
    monkeypatch.setattr(outbox, "store", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        rule(admin, approval)
    assert (Approval.objects.get().status, Decision.objects.count()) == ("pending", 0)
    assert not Record.objects.filter(action="approval.approved").exists()


def test_a_disabled_agent_can_be_refused_but_not_approved(agent, admin):
    approval = ask(agent)
    agent.enabled = False
    agent.save()
    with pytest.raises(Conflict, match="disabled"):
        rule(admin, approval)
    rule(admin, approval, "reject")


def test_deciding_takes_an_operate_grant(agent, admin, operator, viewer, second):
    approval = ask(agent)
    give_grant(agent, operator, "read")
    give_grant(agent, viewer, "operate")
    for user in operator, viewer:
        with pytest.raises(Forbidden):
            rule(user, approval)
    assert waiting_for(approval, admin, operator, viewer, second) == {"admin", "second-operator"}


def test_a_named_team_binds_admins_and_grants_nothing(agent, admin, operator, second):
    team = Team.objects.create(name="Finance")
    team.members.add(operator, second)
    Policy.objects.create(agent=agent, team=team)
    approval = ask(agent)
    with pytest.raises(Forbidden, match="team Finance"):
        rule(admin, approval)
    assert waiting_for(approval, admin, operator, second) == {"second-operator"}


def test_whoever_started_the_task_can_be_barred(agent, admin, second):
    Policy.objects.create(agent=agent, bar_starter=True)
    assert waiting_for(ask(agent), admin, second) == {"admin", "second-operator"}
    Task.objects.update(started_by=admin)
    approval = Approval.objects.get()
    with pytest.raises(Forbidden, match="You started"):
        rule(admin, approval)
    assert waiting_for(approval, admin, second) == {"second-operator"}


def test_two_people_must_approve_the_same_revision_whatever_the_risk(agent, admin, second):
    Policy.objects.create(agent=agent, two_people=True)
    rule(admin, approval := ask(agent, request(risk="low")))
    assert waiting_for(approval, admin, second) == {"second-operator"}
    for again in {}, {"outcome": "edit", "action": SHIP}:
        with pytest.raises(Conflict, match="second person"):
            rule(admin, approval, **again)

    rule(second, approval, "edit", action={"text": "Ship build 43"})
    assert (approval.status, waiting_for(approval, admin, second)) == ("pending", {"admin"})
    with pytest.raises(Conflict, match="you read revision 1"):
        rule(admin, approval)
    assert not Command.objects.exists()
    rule(admin, approval, revision=2)
    assert message_of(approval).parts == (TextPart("Ship build 43"),)


def test_one_of_two_people_can_reject(agent, admin):
    Policy.objects.create(agent=agent, two_people=True)
    rule(admin, approval := ask(agent))
    rule(admin, approval, "reject")
    assert approval.status == "rejected"


def test_a_person_who_lost_their_say_no_longer_counts(agent, admin, second):
    Policy.objects.create(agent=agent, two_people=True)
    rule(second, approval := ask(agent))
    second.grants.all().delete()
    rule(admin, approval)
    assert approval.status == "pending"


@pytest.mark.parametrize("say", ["grant", "team", "role", "account", "starter"])
def test_approvals_that_count_again_wait_for_anyone_to_finish(agent, admin, second, say):
    team = Team.objects.create(name="Finance")
    team.members.add(admin, second)
    Policy.objects.create(agent=agent, two_people=True, team=team, bar_starter=True)
    rule(second, approval := ask(agent))

    def set_say(has):
        match say:
            case "grant":
                give_grant(agent, second, "operate" if has else "read")
            case "team":
                team.members.set([admin, second] if has else [admin])
            case "role":
                second.role = "operator" if has else "viewer"
            case "account":
                second.is_active = has
            case "starter":
                Task.objects.update(started_by=None if has else second)
        second.save()

    set_say(False)
    rule(admin, approval)
    assert waiting_for(approval, admin) == set()
    set_say(True)
    assert waiting_for(approval, admin, second) == {"admin", "second-operator"}
    assert not Command.objects.exists()
    rule(second, approval)
    assert (approval.status, Command.objects.count()) == ("approved", 1)


def test_an_admin_sets_the_policy_and_is_told_its_limits(agent, admin_client):
    page = "/admin/approvals/policy/add/"
    assert b"approval card in a component tree" in admin_client.get(page).content
    admin_client.post(page, {"agent": agent.pk, "two_people": "on"})
    assert Policy.of(agent.pk).two_people
    assert Record.objects.get(action="policy.added").detail["twoPeople"] is True
