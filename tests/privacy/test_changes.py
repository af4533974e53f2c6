"""What happens round a private conversation when people, shares and grants change."""

from datetime import timedelta

import pytest
from django.db.models import F

from console.inbox.rows import count
from taskbay.approvals.models import Policy
from taskbay.inbox import assignments, escalations, items
from taskbay.inbox.models import Item
from taskbay.tasks import privacy
from taskbay.tasks.models import Delivery
from tests.approvals.requests import ask, rule
from tests.console.pages import main_of
from tests.inbox import work
from tests.notifications.worker import told


def test_deleting_a_user_shows_an_admin_nothing_of_their_work(start, ledger, people, admin_client):
    privacy.share(people.ann, start(), people.bob)
    assignments.claim(people.bob, work.ask(ledger))
    path = f"/admin/accounts/user/{people.bob.pk}/delete/"
    page = admin_client.get(path).content.decode()
    assert [word for word in ("Salary", "Shared", "Notices", "Grants") if word in page] == [
        "Grants"
    ]
    assert admin_client.post(path, {"post": "yes"}).status_code == 302


@pytest.mark.parametrize("was_shared", [False, True])
def test_work_comes_back_at_once_from_whoever_is_shut_out(start, ledger, people, was_shared):
    conversation = start(private=was_shared)
    share = was_shared and privacy.share(people.ann, conversation, people.bob)
    task = work.ask(ledger)
    assignments.assign(people.ann, task, "bob")
    if share:
        privacy.unshare(people.ann, share)
    else:
        privacy.set_private(people.ann, conversation, private=True)
    assert (assignments.holder_of(task), count(people.ann)) == (None, 1)


def test_an_outsider_keeps_a_request_only_until_it_is_settled(start, ledger, people):
    conversation = start(private=False)
    Policy.objects.create(agent=ledger, bar_starter=True)
    approval = ask(ledger)
    assignments.assign(people.ann, approval.task, "bob")
    privacy.set_private(people.ann, conversation, private=True)
    assert assignments.holder_of(approval.task) == people.bob
    rule(people.bob, approval)
    assert assignments.holder_of(approval.task) is None


def test_open_inboxes_hear_that_a_conversation_became_private(start, people, monkeypatch):
    conversation, woken = start(private=False), []
    monkeypatch.setattr(items, "announce", woken.append)
    privacy.set_private(people.ann, conversation, private=True)
    assert woken == [items.INBOX_GROUP]


def test_an_outsider_hears_that_their_decision_did_not_arrive(start, ledger, people, client):
    """The owner is barred from delivering it again."""
    start()
    Policy.objects.create(agent=ledger, bar_starter=True)
    rule(people.bob, approval := ask(ledger))
    work.settle(approval.command, Delivery.UNCERTAIN)
    assert told("failure") == ["ann", "bob"]
    client.force_login(people.bob)
    lines = main_of(client.get("/notifications"))
    assert ("may not have arrived" in lines.text, "Salary" in lines.text) == (True, False)
    page = client.get(lines.select_one(".row-link")["href"], follow=True)
    assert "Deliver again" in main_of(page).text


def test_an_owner_without_a_grant_still_hears_of_an_opening(start, ledger, people, client):
    conversation = start()
    ledger.grants.filter(user=people.ann).delete()
    privacy.open_as_admin(people.admin, conversation, "Case 7")
    assert told("opening") == ["ann"]
    client.force_login(people.ann)
    text = main_of(client.get("/notifications")).text
    assert ("An admin opened" in text, "Salary" in text) == (True, False)


@pytest.mark.parametrize("way_in", ["share", "policy"])
def test_nothing_is_escalated_to_a_team_that_is_shut_out(start, ledger, people, way_in):
    conversation = start()
    Policy.objects.create(agent=ledger, escalate_to=people.finance, escalate_after_seconds=60)
    ask(ledger)
    Item.objects.update(created_at=F("created_at") - timedelta(minutes=2))
    assert not escalations.due().exists()
    if way_in == "share":
        privacy.share(people.ann, conversation, people.cy)
    else:
        Policy.objects.update(two_people=True)
    escalations.escalate(escalations.due().get())
    assert told("escalation") == ["cy"]


def test_an_admin_can_ask_to_open_it_from_the_record_of_a_request(
    start, ledger, people, admin_client
):
    conversation = start()
    approval = ask(ledger)
    (link,) = main_of(admin_client.get(f"/audit?subject={approval.pk}")).select("a.badge")
    opened = admin_client.post(link["href"], {"purpose": "Case 7"})
    assert opened.url == conversation.get_absolute_url()
