import pytest

from console.common.sockets import Ticket, Watcher, levels_of
from taskbay.accounts.models import Team, User
from taskbay.agents.access import give_grant
from taskbay.agents.models import Level
from taskbay.audit.models import Record
from taskbay.errors import Conflict, Forbidden, Invalid, NotFound
from taskbay.search import engines, index
from taskbay.search.audiences import audiences_with
from taskbay.search.queries import NEWEST, find
from taskbay.tasks import privacy, titles
from taskbay.tasks.models import Command, Conversation, Entry, Task
from taskbay.web.lookout import Caller, access_marks
from tests.console.pages import main_of
from tests.inbox.work import say
from tests.tasks.events import artifact, report

JSON = "application/json"


def readers(conversation):
    """Their names, once every way of asking has agreed on them."""
    task = conversation.tasks.get()
    found = set(privacy.people_with(task))
    for user in User.objects.all():
        for model in Conversation, Task, Command, Entry:
            assert model.objects.readable_by(user).exists() == (user in found), (user, model)
        assert bool(find(user, "salary").items) == (user in found), user
    return sorted(user.username for user in found)


def test_a_private_conversation_is_for_its_owner_and_those_it_is_shared_with(start, people):
    conversation = start()
    assert readers(conversation) == ["ann"]
    to_bob = privacy.share(people.ann, conversation, people.bob)
    privacy.share(people.ann, conversation, people.finance)
    assert readers(conversation) == ["ann", "bob", "cy"]
    privacy.unshare(people.ann, to_bob)
    people.finance.members.set([people.stranger])
    assert readers(conversation) == ["ann", "stranger"]


def test_a_share_gives_nothing_once_its_grant_is_gone(start, people):
    conversation = start()
    privacy.share(people.ann, conversation, people.bob)
    people.bob.grants.all().delete()
    assert readers(conversation) == ["ann"]


def test_a_conversation_can_become_private_and_back_and_its_shares_end(start, people):
    conversation = start(private=False)
    everyone = readers(conversation)
    assert everyone == ["admin", "ann", "bob", "cy"]
    privacy.set_private(people.ann, conversation, private=True)
    privacy.share(people.ann, conversation, people.bob)
    privacy.set_private(people.ann, conversation, private=True)  # A second click.
    assert readers(conversation) == ["ann", "bob"]
    privacy.set_private(people.ann, conversation, private=False)
    assert readers(conversation) == everyone
    privacy.set_private(people.ann, conversation, private=True)
    assert readers(conversation) == ["ann"]


def test_only_its_owner_shares_it_and_only_with_those_who_have_a_grant(start, people):
    conversation = start()
    for ungranted in people.stranger, Team.objects.create(name="Sales"):
        with pytest.raises(Invalid, match="has no grant"):
            privacy.share(people.ann, conversation, ungranted)
    share = privacy.share(people.ann, conversation, people.bob)
    assert privacy.share(people.ann, conversation, people.bob) == share
    with pytest.raises(Forbidden):
        privacy.share(people.bob, conversation, people.cy)
    with pytest.raises(Forbidden):
        privacy.set_private(people.bob, conversation, private=False)
    with pytest.raises(Forbidden):
        privacy.unshare(people.bob, privacy.share(people.ann, conversation, people.cy))
    privacy.unshare(people.bob, share)
    assert readers(conversation) == ["ann", "cy"]
    with pytest.raises(Conflict, match="not private"):
        privacy.share(people.ann, start(private=False, task="open"), people.bob)


@pytest.mark.parametrize(
    ("default", "asked", "private"),
    [(False, None, False), (True, None, True), (True, False, False), (False, True, True)],
)
def test_a_person_may_depart_from_the_agents_default(ledger, people, default, asked, private):
    earlier = say(people.ann, ledger).conversation
    privacy.set_default(ledger, private=default, by=people.admin)
    assert say(people.ann, ledger, private=asked).conversation.private is private
    assert not say(people.ann, ledger, conversation_id=earlier.pk).conversation.private


def test_a_message_that_asks_for_privacy_is_never_sent_in_the_open(ledger, people):
    first = say(people.ann, ledger, key="k")
    with pytest.raises(Invalid, match="first message"):
        say(people.ann, ledger, conversation_id=first.conversation_id, private=True)
    with pytest.raises(Conflict):
        say(people.ann, ledger, key="k", private=True)


def test_nobody_else_can_write_in_it_by_any_of_its_ids(start, ledger, people):
    conversation = start()
    Conversation.objects.update(context_id="thread")
    task_id = conversation.tasks.get().pk
    for aim in {"conversation_id": conversation.pk}, {"task_id": task_id}, {"context_id": "thread"}:
        with pytest.raises(NotFound):
            say(people.admin, ledger, **aim)
        assert say(people.ann, ledger, **aim).conversation == conversation


def test_an_ag_ui_run_learns_nothing_of_a_private_thread(start, ledger, people, client, settings):
    settings.A2A_AGUI_ENABLED = True
    start()
    Conversation.objects.update(context_id="thread")
    client.force_login(people.bob)
    messages = [{"id": "1", "role": "user", "content": "Repeat what was said."}]
    run = {"threadId": "thread", "runId": "r", "messages": messages}
    assert client.post(f"/api/agents/{ledger.pk}/ag-ui", run, JSON).status_code == 404
    assert Command.objects.count() == 1


def test_an_open_timeline_or_stream_is_checked_against_shares(start, ledger, people, client):
    conversation = start()
    give_grant(ledger, people.cy, "operate")
    people.finance.grants.update(level="read")
    client.force_login(people.cy)
    ticket = Ticket(people.cy.pk, client.session.session_key, people.cy.password)
    watcher, caller = Watcher(ticket, ledger.pk, "", conversation.pk), Caller(people.cy.pk, None)
    assert levels_of([watcher]) == {}
    privacy.share(people.ann, conversation, people.finance)
    assert levels_of([watcher]) == {watcher: Level.OPERATE}
    people.finance.grants.all().delete()
    people.cy.teams.add(Team.objects.create(name="Sales"))
    before = access_marks([caller])
    people.finance.members.clear()
    assert (levels_of([watcher]), access_marks([caller]) == before) == ({}, False)


@pytest.mark.parametrize("walks", [True, False])
def test_the_index_itself_skips_other_peoples_private_work(
    start, ledger, people, monkeypatch, walks
):
    monkeypatch.setattr(engines, "_RECENT", 1000 if walks else 0)
    monkeypatch.setattr(engines, "_COMMON", 0 if walks else 20)

    def matches(user):
        return len(engines.newest_with(["raise"], None, NEWEST, 100, audiences_with(user)))

    conversation = start(private=False)
    report(ledger, artifact("A raise", id="before"))
    privacy.set_private(people.ann, conversation, private=True)
    privacy.share(people.ann, conversation, people.finance)
    report(ledger, artifact("A raise", "of ten", id="after"))
    titles.rename(people.ann, conversation, "Raise")
    assert [matches(each) for each in (people.ann, people.cy, people.bob)] == [3, 3, 0]
    index.rebuild()
    assert [matches(each) for each in (people.ann, people.cy, people.bob)] == [3, 3, 0]
    assert not find(people.ann, "§private").items
    privacy.set_private(people.ann, conversation, private=False)
    assert matches(people.bob) == 3


def test_an_admin_gets_in_only_by_saying_why(start, people, admin_client):
    conversation = start()
    url = conversation.get_absolute_url()
    assert admin_client.get(url).status_code == 404
    (link,) = main_of(admin_client.get("/audit")).select(f'a[href="{url}/open"]')
    for response in (
        admin_client.get(link["href"]),
        admin_client.post(link["href"], {"purpose": " "}),
    ):
        assert (response.status_code, b"Salary" in response.content) == (200, False)
    assert readers(conversation) == ["ann"]

    for _ in range(2):
        assert admin_client.post(link["href"], {"purpose": "Case 7"})["Location"] == url
    assert readers(conversation) == ["admin", "ann"]
    opened = Record.objects.get(action="conversation.opened")
    assert (opened.actor, opened.subject, opened.detail["purpose"]) == ("admin", "", "Case 7")


def test_the_sharing_page_takes_a_conversation_through_all_of_it(start, people, client):
    conversation = start(private=False)
    url = f"{conversation.get_absolute_url()}/sharing"
    client.force_login(people.ann)
    stale = client.post(f"{url}/add", {"holder": f"user:{people.bob.pk}"}, follow=True)
    assert b"is not private" in stale.content
    page = main_of(client.post(f"{url}/private", {"private": "true"}, follow=True))
    assert [each.text for each in page.select("optgroup option")] == [
        "Finance",
        "admin",
        "bob",
        "cy",
    ]
    for _ in range(2):
        page = main_of(client.post(f"{url}/add", {"holder": f"user:{people.bob.pk}"}, follow=True))
    assert [each.text for each in page.select("li strong")] == ["ann", "bob"]

    client.force_login(people.bob)
    (leave,) = main_of(client.get(url)).select("form")
    assert client.post(leave["action"])["Location"] == "/conversations"
    assert readers(conversation) == ["ann"]


def test_the_api_starts_shares_and_opens_a_private_conversation(ledger, people, client):
    client.force_login(people.ann)
    sent = client.post(f"/api/agents/{ledger.pk}/commands", {"text": "Hi", "private": True}, JSON)
    url = f"/api/conversations/{sent.json()['conversationId']}"
    assert client.get(url).json()["private"] is True
    assert client.patch(url, {"private": False, "title": " "}, JSON).status_code == 400
    assert client.patch(url, {"title": "Mine"}, JSON).json()["private"] is True
    share = client.post(f"{url}/shares", {"team": "Finance"}, JSON).json()
    assert client.get(f"{url}/shares").json()["items"] == [share]
    assert client.delete(f"{url}/shares/{share['id']}").status_code == 204

    client.force_login(people.admin)
    assert client.get(url).status_code == 404
    assert client.post(f"{url}/open", {"purpose": "Case 7"}, JSON).json()["purpose"] == "Case 7"
    assert client.get(url).json()["title"] == "Mine"
    assert client.patch(url, {"private": False}, JSON).status_code == 403


def test_the_composer_sends_the_choice_that_it_showed(ledger, people, client):
    privacy.set_default(ledger, private=True, by=people.admin)
    client.force_login(people.ann)
    fields = main_of(client.get(f"/agents/{ledger.pk}/new")).select("[name=private]")
    assert [(each["value"], each.has_attr("checked")) for each in fields] == [
        ("false", False),
        ("true", True),
    ]
    for key, sent in enumerate([["false"], ["false", "true"]]):
        client.post(f"/agents/{ledger.pk}/send", {"text": "Hi", "key": key, "private": sent})
    assert [each.private for each in Conversation.objects.order_by("created_at")] == [False, True]
