"""The shared reader, a step at a time. test_timeline_socket.py has it behind real sockets."""

import json
from datetime import timedelta

import pytest
from django.contrib.sessions.models import Session
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from console.common.sockets import Ticket
from console.conversations.feeds import Feed, Viewer
from taskbay.accounts.models import Role, Team, User
from taskbay.agents.access import give_grant
from taskbay.agents.models import Grant
from taskbay.protocol.parser import read_batch
from taskbay.tasks.appends import Append, Appender
from taskbay.tasks.models import Conversation, Source, Task
from tests.support.factors import require
from tests.tasks.events import artifact, report, status


class Page:
    """Someone who watches a streaming answer, and has been drawn its beginning."""

    def __init__(self, agent, user, name="t"):
        (client := Client()).force_login(user, "django.contrib.auth.backends.ModelBackend")
        ticket = Ticket(user.pk, client.session.session_key, user.password)
        self.task = report(agent, artifact("Begun", task=name, append=True))
        self.feed, self.viewer = (
            Feed(self.task.conversation_id, None),
            Viewer(ticket, 0, None, None),
        )
        self.feed.viewers.add(self.viewer)
        self.draw()

    def draw(self):
        reading = self.feed._draw([self.viewer])
        self.viewer.version, self.viewer.joining = reading.version, False
        return reading.frames.get(self.viewer)

    def append(self, text):
        batch = read_batch(json.dumps(artifact(text, task=self.task.remote_id, append=True)))
        assert Appender().commit([Append.of(self.task, batch, Source.WEBHOOK)]) == [True]

    def read(self):
        """Its frame from the shared reader, or None if that leaves it to be drawn."""
        reading = Feed.read_together([self.feed]).get(self.feed)
        return reading and reading.frames[self.viewer]


@pytest.fixture
def page(agent, operator):
    (team := Team.objects.create(name="Support")).members.add(operator)
    give_grant(agent, team, "operate")
    return Page(agent, operator)


def test_twenty_people_cost_two_statements_and_no_template(agent, make_user, monkeypatch):
    users = [make_user(f"person-{number}") for number in range(20)]
    pages = [Page(agent, give_grant(agent, user, "read").user, user.username) for user in users]
    for page in pages:
        page.append(f" <{page.task.remote_id}>")
    monkeypatch.delattr("django.template.Template.render")
    with CaptureQueriesContext(connection) as queries:
        readings = Feed.read_together([page.feed for page in pages])
    assert len(queries) == 2
    for page in pages:
        frame = readings[page.feed].frames[page.viewer]
        assert f"<div data-tail> &lt;{page.task.remote_id}&gt;</div>" in frame


def test_each_frame_holds_only_what_is_new(page):
    page.append(" one")
    page.append(" two")
    assert "<div data-tail> one two</div>" in page.read()
    assert page.read() == ""
    page.append(" three")
    assert "<div data-tail> three</div>" in page.read()


@pytest.mark.parametrize(
    "revoke",
    [
        lambda: Grant.objects.all().delete(),
        lambda: Team.objects.get().members.clear(),
        lambda: Session.objects.all().delete(),
        lambda: Session.objects.update(expire_date=timezone.now() - timedelta(seconds=1)),
        lambda: User.objects.update(is_active=False),
        lambda: require("everyone"),
        lambda: User.objects.update(password="another"),
    ],
    ids=["grant", "team", "session", "expiry", "deactivation", "second factor", "password"],
)
def test_nothing_is_sent_once_access_has_ended(page, revoke):
    revoke()
    assert page.read() is None
    page.append(" private")
    assert page.read() is None
    assert page.draw() is None


def test_someone_who_may_now_only_read_loses_the_buttons(page):
    User.objects.update(role=Role.VIEWER)
    assert page.read() is None
    assert 'id="status"' in (frame := page.draw())
    assert "Cancel" not in frame


def test_any_other_change_is_drawn_with_the_appends_around_it(agent, page):
    page.append(" before")
    report(agent, status("working", "A step"))
    page.append(" after")
    assert page.read() is None
    assert "A step" in (frame := page.draw())
    assert " before after" in frame


def test_a_long_block_is_not_drawn_while_everyone_waits(page):
    page.append("word " * 2000)
    assert page.read()
    page.append("\n\n")
    assert page.read() is None


def test_a_silent_task_is_shown_so_until_it_speaks(page):
    Task.objects.update(heard_at=timezone.now() - timedelta(minutes=2))
    assert "Last heard" in page.draw()
    assert page.read() == ""
    page.append(" again")
    assert page.read() is None
    assert "Last heard" not in page.draw()


def test_a_timeline_is_drawn_again_when_its_task_falls_silent(page, monkeypatch):
    assert page.feed.is_settled
    later = timezone.now() + timedelta(seconds=61)
    monkeypatch.setattr("time.time", later.timestamp)
    assert not page.feed.is_settled


def test_a_tasks_page_is_told_nothing_of_another_task(agent, page):
    other = artifact("Other", task="other", append=True)
    other["artifactUpdate"]["contextId"] = "shared"
    Conversation.objects.update(context_id="shared", agent_context_id="shared")
    page.feed.task_id, own, page.task = page.task.pk, page.task, report(agent, other)
    assert page.task.conversation_id == own.conversation_id
    page.draw()
    page.append(" private")
    assert page.read() == ""
    page.task = own
    page.append(" own")
    assert "<div data-tail> own</div>" in page.read()
