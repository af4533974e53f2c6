import re

import pytest

from console.inbox.rows import count
from taskbay.accounts.models import User
from taskbay.approvals.models import Approval, Policy, deciders
from taskbay.audit.models import Record
from taskbay.errors import Forbidden
from taskbay.search.queries import find
from taskbay.tasks import privacy
from tests.approvals.requests import ask, calls, rule
from tests.console.pages import main_of
from tests.test_access_walk import streamed


def who_decides(approval):
    """Their names, once every way of asking has agreed on them."""
    found = set(deciders(approval))
    for user in User.objects.all():
        assert Approval.objects.decidable_by(user).exists() == (user in found), user
        assert count(user) == (user in found), user
        may_read = user in found or user == approval.conversation.started_by
        assert Approval.objects.readable_by(user).exists() == may_read, user
    return sorted(user.username for user in found)


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        ({}, ["ann"]),
        ({"bar_starter": True}, ["admin", "bob", "cy"]),
        ({"two_people": True}, ["admin", "ann", "bob", "cy"]),
    ],
)
def test_outsiders_see_a_request_only_if_its_owner_cannot_settle_it(
    start, ledger, policy, expected
):
    start()
    Policy.objects.create(agent=ledger, **policy)
    assert who_decides(ask(ledger)) == expected


def test_a_team_is_called_only_if_the_owner_is_not_in_it(start, ledger, people):
    start()
    Policy.objects.create(agent=ledger, team=people.finance)
    approval = ask(ledger)
    assert who_decides(approval) == ["cy"]
    people.finance.members.add(people.ann)
    assert who_decides(approval) == ["ann"]
    with pytest.raises(Forbidden, match="private"):
        rule(people.cy, approval)


def test_an_outsider_who_must_decide_sees_the_request_and_nothing_else(
    start, ledger, people, client
):
    conversation = start()
    Policy.objects.create(agent=ledger, bar_starter=True)
    approval = ask(ledger)
    client.force_login(people.bob)
    showing = [
        "/inbox",
        approval.get_absolute_url(),
        "/api/approvals",
        f"/api/approvals/{approval.pk}",
    ]
    others = ["/inbox?view=active", "/inbox?view=mine", "/notifications", "/tasks", "/palette"]
    for path in showing + others:
        text = client.get(path).content.decode()
        assert ("Release" in text, "Salary" in text) == (path in showing, False), path
    for subject in conversation, approval.task:
        assert client.get(subject.get_absolute_url()).status_code == 404

    rule(people.bob, approval, "reject", rationale="Too early")
    page = main_of(client.get(approval.get_absolute_url()))
    assert ("Too early" in page.text, "Salary" in page.text) == (True, False)
    assert not Approval.objects.readable_by(people.cy).exists()
    assert [bool(find(each, "early").items) for each in (people.ann, people.bob)] == [True, False]


def test_a_stricter_policy_shows_nobody_the_earlier_requests(start, ledger, people):
    start()
    rule(people.ann, ask(ledger))
    Policy.objects.create(agent=ledger, two_people=True)
    assert not Approval.objects.readable_by(people.admin).exists()


def audit_pages(client):
    paths = "/audit", "/api/audit", "/admin/audit/record/"
    return [client.get(path).content for path in paths] + [streamed(client.get("/audit.csv"))]


def test_the_audit_log_never_gets_a_private_title_or_reason(start, ledger, people, client):
    conversation = start()
    rule(people.ann, ask(ledger), "reject", rationale="Too early")
    stored = str(list(Record.objects.values_list("action", "subject", "detail")))
    assert "approval.rejected" in stored
    assert [word for word in ("Salary", "Release", "early") if word in stored] == []
    client.force_login(people.ann)
    trail = client.get(f"{conversation.tasks.get().get_absolute_url()}/trail")
    assert "rejected “Release”" in trail.content.decode()


@pytest.mark.django_db(transaction=True)  # The export is read in another thread.
def test_what_the_log_had_before_is_withheld_even_after_pruning(
    start, ledger, people, admin_client
):
    conversation = start(private=False)
    rule(people.ann, ask(ledger), "reject", rationale="Too early")
    assert [b"Release" in page for page in audit_pages(admin_client)] == [True] * 4
    assert b"Too early" in admin_client.get("/audit").content

    privacy.set_private(people.ann, conversation, private=True)
    conversation.delete()
    for page in audit_pages(admin_client):
        assert (b"Release" in page, b"early" in page) == (False, False)
    assert admin_client.get("/api/audit?subject=Release").json()["items"] == []


def test_an_outsider_decides_in_the_inbox_and_sees_only_the_request(start, ledger, people, client):
    start()
    Policy.objects.create(agent=ledger, two_people=True)
    approval = ask(ledger, calls(("raise_pay", {})))
    pane, review = f"/inbox/{approval.task_id}/pane", f"/inbox/review?id={approval.pk}"
    client.force_login(people.bob)
    for path in pane, f"{pane}?seen=", review, "/inbox?tool=raise_pay", "/api/inbox":
        text = client.get(path).text
        assert ("Release" in text, "Salary" in text) == (True, False), path
    posted = {"seen": f"{approval.pk}:1", "outcome": "approve"}
    text = client.post("/inbox/review/decide", posted).text
    assert ("1 of 1 decided" in text, "Salary" in text) == (True, False)

    rule(people.ann, approval)
    client.force_login(people.admin)
    assert client.get(pane).status_code == 404
    for path in review, "/inbox?view=active&agent=", "/api/inbox?view=active&tool=raise_pay":
        assert not re.search("Release|Salary|raise_pay", client.get(path).text), path


def test_an_outsider_who_is_too_late_is_told_so_and_keeps_their_reason(
    start, ledger, people, client
):
    start()
    Policy.objects.create(agent=ledger, bar_starter=True)
    approval = ask(ledger)
    rule(people.cy, approval)
    client.force_login(people.bob)
    page = approval.get_absolute_url()
    posted = {"outcome": "reject", "revision": 1, "rationale": "Too early"}
    answers = [
        client.post(f"{page}/decide", posted),
        client.post("/inbox/review/decide", posted | {"seen": f"{approval.pk}:1"}),
        client.post(f"/inbox/{approval.pk}/decide", posted),
        client.get(page, {"seen": "earlier", "read": 1}),
    ]
    assert [each.status_code for each in answers] == [404, 200, 404, 404]
    assert all("no longer open to you" in each.text for each in answers)
    assert all("Too early" in each.text for each in answers[:2])
    assert not any(re.search("Release|Salary", each.text) for each in answers)


def test_an_outsider_claims_and_releases_a_request_and_has_it_under_mine(
    start, ledger, people, client
):
    start()
    Policy.objects.create(agent=ledger, two_people=True)
    row = f"/inbox/{ask(ledger).task_id}"
    for person in people.ann, people.bob:
        client.force_login(person)
        assert f"{row}/claim" in client.get("/inbox").text
        assert client.post(f"{row}/claim").status_code == 204
        mine = client.get("/inbox?view=mine").text
        assert (mine.count(f"{row}/release"), "Salary" in mine) == (1, person == people.ann)
        assert client.post(f"{row}/release").status_code == 204
    assert not main_of(client.get("/inbox?view=mine")).select(".inbox-row")
    assert client.get(f"{row}/people").status_code == 404  # That dialog names the task.
