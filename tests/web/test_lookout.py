import asyncio
from datetime import timedelta
from unittest.mock import AsyncMock, Mock, patch

import pytest
from django.contrib.sessions.models import Session
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from console.inbox.marks import marks_for
from taskbay import live
from taskbay.accounts.models import Team, User
from taskbay.accounts.tokens import issue_token
from taskbay.agents.access import give_grant
from taskbay.agents.models import Grant
from taskbay.approvals.models import Approval, Policy
from taskbay.inbox import assignments
from taskbay.notifications.models import Notice, Notification
from taskbay.tasks.models import Task
from taskbay.web import streams
from taskbay.web.lookout import Caller, Lookout
from taskbay.web.streams import Interest, Stretch, follow, marks_of
from tests.inbox.work import ask, propose
from tests.support.factors import give_app, require
from tests.tasks.events import artifact, report, status


@pytest.fixture(autouse=True)
def _one_period():
    with patch("console.inbox.marks.PERIOD", timedelta(days=365_000)):
        yield


@pytest.fixture
def interest(agent, operator, client):
    team = Team.objects.create(name="Team")
    team.members.add(operator)
    for holder in team, operator:
        give_grant(agent, holder, "operate")
    issue_token(operator)
    client.force_login(operator)
    task = report(agent, status("working"), artifact("One", lastChunk=False))
    return Interest(Caller(operator.pk, client.session.session_key), task.conversation_id)


LOSSES = {
    "token": lambda user: user.tokens.all().delete(),
    "sign-out": lambda _: Session.objects.all().delete(),
    "expiry": lambda _: Session.objects.update(expire_date=timezone.now()),
    "a second factor": lambda user: give_app(user),
    "its requirement": lambda _: require("everyone"),
    "own grant": lambda user: user.grants.all().delete(),
    "team's grant": lambda _: Grant.objects.filter(user=None).delete(),
    "narrower grant": lambda user: user.grants.update(skill_id="one"),
    "membership": lambda user: user.teams.clear(),
    "deactivation": lambda _: User.objects.update(is_active=False),
    "role": lambda _: User.objects.update(role="viewer"),
    "password": lambda _: User.objects.update(password="another"),
}


@pytest.mark.parametrize("loss", LOSSES)
def test_any_loss_of_access_changes_both_marks(interest, operator, loss):
    stream, page = marks_of([interest]), marks_for([interest.caller])
    assert (stream, page) == (marks_of([interest]), marks_for([interest.caller]))
    LOSSES[loss](operator)
    assert stream != marks_of([interest])
    assert page != marks_for([interest.caller])


def test_a_chunk_changes_a_streams_mark(interest, agent):
    before = marks_of([interest])
    report(agent, artifact(" more", append=True))
    assert before != marks_of([interest])


def test_whatever_a_list_shows_changes_a_pages_mark(interest, agent, operator, admin):
    for change in (
        lambda: ask(agent),
        lambda: assignments.claim(admin, Task.objects.get()),
        lambda: assignments.release(admin, Task.objects.get()),
        lambda: Notification.objects.create(user=operator, notice=Notice.objects.first()),
        lambda: Notification.objects.update(read_at=timezone.now()),
        lambda: report(agent, status("completed")),
        lambda: propose(agent, "other"),
        lambda: Policy.objects.create(agent=agent, two_people=True),
        lambda: Approval.objects.update(expires_at=timezone.now()),
    ):
        before = marks_for([interest.caller])
        change()
        assert before != marks_for([interest.caller])


def test_more_readers_cost_no_more_queries(interest, agent, make_user):
    others = [
        Interest(Caller(make_user(f"u{n}").pk, f"key-{n}"), ask(agent, str(n)).conversation_id)
        for n in range(5)
    ]
    counts = set()
    for readers in [interest], [interest, *others]:
        with CaptureQueriesContext(connection) as queries:
            marks_of(readers)
            marks_for([each.caller for each in readers])
        counts.add(len(queries))
    assert len(counts) == 1


def test_a_cookie_beside_a_token_is_no_part_of_the_shared_check(admin, client):
    client.cookies["sessionid"] = "anything-at-all"
    request = client.get("/api/me", headers={"Authorization": f"Bearer {issue_token(admin)}"})
    assert Caller.of(request.wsgi_request, admin.pk).session_key is None


def test_only_a_changed_mark_wakes_its_reader_and_a_failure_wakes_all():
    async def woken_by_each(*looks):
        lookout, woken = Lookout(Mock(side_effect=looks), 3600), []
        for name in "ab":
            lookout.add(name, lambda name=name: woken[-1].append(name))
        for _ in looks:
            woken.append([])
            await lookout.look()
        return ["".join(each) for each in woken]

    same, changed = {"a": 1, "b": 1}, {"a": 1, "b": 2}
    woken = asyncio.run(woken_by_each(same, same, changed, OSError(), changed, changed))
    assert woken == ["ab", "", "b", "ab", "ab", ""]


def test_an_idle_stream_reads_nothing_until_its_mark_changes(monkeypatch):
    interest, marks = Interest(Caller(1, None), "id"), Mock()
    lookout, look = Lookout(marks, 3600), Mock(return_value=Stretch(""))
    monkeypatch.setattr(streams, "_lookout", lambda: lookout)
    monkeypatch.setattr(streams, "RECHECK_SECONDS", 0.001)
    monkeypatch.setattr(streams, "release_request", AsyncMock())
    deaf = AsyncMock()
    monkeypatch.setattr(live, "listen", lambda _: deaf)

    async def read():
        deaf.__aenter__.return_value = live.Wakeups()
        frames = follow(interest, look)
        assert [await anext(frames) for _ in range(5)] == [": keep-alive\n\n"] * 5
        assert look.call_count == 1
        marks.return_value, look.return_value = {interest: 1}, Stretch("news", ended=True)
        await lookout.look()
        assert [frame async for frame in frames] == ["news"]

    asyncio.run(asyncio.wait_for(read(), 30))
