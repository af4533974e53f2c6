import pytest
from django.utils import timezone

from taskbay.agents.access import give_grant
from taskbay.slack import sender
from taskbay.slack.models import Installation, Message
from tests.approvals.requests import program
from tests.slack.presses import connect
from tests.slack.server import Slack


@pytest.fixture
def slack(settings, monkeypatch):
    """It lets messages come at any rate. A test of the rate sets both waits again."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(sender, "POST_SECONDS", 0)
    with Slack() as slack:
        settings.TASKBAY_SLACK_API_URL, slack.post_seconds = slack.url, 0
        yield slack


@pytest.fixture
def agent(db):
    return program()


@pytest.fixture
def app(agent, admin, operator):
    """The agent's content may go to Slack, where both users are linked."""
    give_grant(agent, operator, "operate")
    return connect(agent, admin, operator)


@pytest.fixture
def send(slack, app):
    """Run the job, as if every wait were over."""

    def run():
        Installation.objects.update(free_at=timezone.now())
        Message.objects.exclude(due_at=None).filter(attempts__gt=0).update(due_at=timezone.now())
        sender.send_due()

    return run
