from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, time

import pytest
from django.db import connection
from django.utils import timezone

from taskbay.notifications import delivery, jobs
from taskbay.notifications.channels import add_channel
from taskbay.notifications.models import Dispatch, Preference, Topic
from tests.inbox.work import ask, say
from tests.notifications.worker import deliver, let_pass
from tests.tasks.events import report, status

CONSOLE = "https://taskbay.example.com"
WAITING = "Nightly build is waiting for an answer"


@pytest.fixture
def messages(admin, agent, hook):
    """What the admin's own channel gets."""
    add_channel(admin, admin, f"json://{hook.address}/", CONSOLE)
    Preference.objects.create(user=admin, unsent=["unanswerable"])

    def after(**passed):
        let_pass(**passed)
        hook.received.clear()
        deliver()
        return [[each["title"], *each["message"].splitlines()] for each in hook.received]

    return after


def choose_digest(client, at="08:00", zone="Asia/Tokyo"):
    sent = [each for each in Topic.values if each != "unanswerable"]
    return client.post("/settings/notifications", {"sent": sent, "digest_at": at, "zone": zone})


def test_the_first_goes_at_once_and_what_follows_is_gathered(messages, admin, agent):
    tasks = [ask(agent, f"confidential-{n}", "Confidential") for n in range(5)]
    report(agent, status("failed", task="other"))
    ((title, link),) = messages()
    assert (title, str(tasks[0].pk) in link) == (WAITING, True)
    say(admin, agent, task_id=tasks[1].pk)
    assert messages(seconds=20) == []
    assert messages(seconds=10) == [
        [
            "4 notifications from Taskbay",
            f"{WAITING} (3 times)",
            "A task of Nightly build failed",
            f"{CONSOLE}/notifications",
        ]
    ]
    assert messages(minutes=1) == []
    ask(agent, "later")
    assert [each[0] for each in messages()] == [WAITING]


def test_a_gathered_message_that_fails_is_repeated_whole(messages, agent, hook):
    for n in range(3):
        ask(agent, str(n))
    messages()
    hook.status = 500
    let_pass(minutes=1)
    jobs.deliver(Dispatch.objects.last().pk, 0)
    hook.status = 200
    assert [each[0] for each in messages(minutes=1)] == ["2 notifications from Taskbay"]


def test_a_digest_is_one_message_a_day_of_what_is_current(messages, admin_client, admin, agent):
    choose_digest(admin_client)
    first, second = ask(agent, "one"), ask(agent, "two")
    report(agent, status("failed", task="other"))
    assert messages() == []
    assert {each.leaves_at.time() for each in Dispatch.objects.all()} == {time(23)}
    say(admin, agent, task_id=first.pk)
    title, link = "Your daily digest from Taskbay", f"{CONSOLE}/notifications"
    assert messages(hours=25) == [[title, WAITING, "A task of Nightly build failed", link]]
    assert messages() == []
    assert messages(hours=25) == [[title, WAITING, link]]
    say(admin, agent, task_id=second.pk)
    assert messages(hours=25) == []


def test_turning_the_digest_off_sends_what_waited_for_it(messages, admin_client, agent):
    choose_digest(admin_client)
    ask(agent)
    assert messages() == []
    choose_digest(admin_client, "")
    assert (len(messages()), messages(hours=25)) == (1, [])


def test_of_several_workers_one_sends_a_digest(
    transactional_db, messages, admin, agent, hook, monkeypatch
):
    monkeypatch.setattr("taskbay.background.hurry", lambda *_: None)
    Preference.objects.update(digest_at=time(8))
    for n in range(4):
        ask(agent, str(n))
    let_pass(hours=25)

    def work(pk):
        try:
            delivery.deliver(pk, 0)
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, list(Dispatch.objects.values_list("pk", flat=True))))
    assert [each["message"].splitlines()[0] for each in hook.received] == [f"{WAITING} (4 times)"]


def test_a_digest_keeps_its_local_hour_when_the_clocks_change(monkeypatch):
    monkeypatch.setattr(timezone, "now", lambda: datetime(2027, 3, 27, 7, tzinfo=UTC))
    preference = Preference(digest_at=time(8), zone="Europe/Paris")
    assert preference.next_digest() == datetime(2027, 3, 28, 6, tzinfo=UTC)


@pytest.mark.parametrize("zone", ["Mars/Olympus", "../Paris", "Europe", "\0"])
def test_an_unknown_zone_is_refused(admin_client, zone):
    response = choose_digest(admin_client, zone=zone)
    assert (response.status_code, Preference.objects.exists()) == (200, False)
    assert 'value="08:00"' in response.text
