import pytest

from taskbay.approvals.models import Policy
from taskbay.notifications.channels import add_channel
from taskbay.notifications.models import Dispatch
from taskbay.tasks import privacy
from tests.approvals.requests import ask
from tests.console.pages import main_of
from tests.inbox import work
from tests.notifications.worker import deliver, spread, told


def test_only_those_in_it_hear_of_it(start, ledger, people):
    conversation = start()
    privacy.share(people.ann, conversation, people.finance)
    work.ask(ledger)
    assert (told("share"), told("question"), told("unanswerable")) == (["cy"], ["ann", "cy"], [])
    privacy.share(people.ann, conversation, people.bob)
    assert told("share") == ["bob", "cy"]


def test_an_outsider_hears_of_the_request_alone(start, ledger, people, client):
    start()
    Policy.objects.create(agent=ledger, team=people.finance)
    ask(ledger)
    assert told("approval") == ["cy"]
    client.force_login(people.cy)
    text = main_of(client.get("/notifications")).text
    assert ("Release" in text, "Salary" in text) == (True, False)


@pytest.mark.parametrize("from_the_start", [True, False])
def test_a_team_channel_gets_nothing(start, ledger, people, from_the_start):
    channel = add_channel(people.admin, ledger, "http://127.0.0.1:1/hook", "http://testserver")
    conversation = start(private=from_the_start)
    work.ask(ledger)
    spread()
    assert Dispatch.objects.exists() != from_the_start
    privacy.set_private(people.ann, conversation, private=True)
    deliver()
    channel.refresh_from_db()
    assert channel.tried_at is None


def test_an_owner_learns_why_an_admin_opened_it_whatever_either_does(start, people, client):
    conversation = start()
    client.force_login(people.ann)
    client.post("/settings/notifications", {"zone": "UTC"})  # Every topic is turned off.
    privacy.share(people.ann, conversation, people.bob)
    privacy.unshare(people.admin, privacy.open_as_admin(people.admin, conversation, "Case 7"))
    work.ask(conversation.agent)
    assert (told("opening"), told("question")) == (["ann"], ["bob"])
    (link,) = main_of(client.get("/notifications")).select(".row-link")
    notice = main_of(client.get(link["href"], follow=True)).select_one(".notice").text
    assert notice.strip() == "admin opened this as an admin just now: Case 7"
