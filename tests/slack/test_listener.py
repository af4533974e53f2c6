"""The real SDK on a real socket."""

import re
import threading

import pytest

from taskbay.protocol.extensions import APPROVAL
from taskbay.slack.listener import Listener
from taskbay.slack.models import Installation
from tests.approvals.requests import approval_of, asking
from tests.slack.presses import (
    APP_TOKEN,
    BOT_TOKEN,
    CHANNEL,
    buttons,
    pressing,
    submitting,
    typing,
    words,
)
from tests.slack.server import Slack
from tests.support import cluster
from tests.support.processes import Process
from tests.support.visitor import Visitor
from tests.support.waiting import PATIENCE, wait_for


@pytest.fixture
def listener(slack, app):
    woken = threading.Event()
    listener = Listener(woken.set)
    listener.woken = woken
    yield listener
    listener.replace(None)


def test_a_relay_opens_one_socket_and_closes_it_with_the_app(slack, app, listener):
    listener.tend(), listener.tend()
    wait_for(lambda: slack.sockets)
    assert len(slack.calls) == 1
    assert Installation.objects.get().is_connected
    app.delete()
    listener.tend()
    wait_for(lambda: not slack.sockets)


@pytest.mark.parametrize("fault", ["invalid_auth", 429, 503])
def test_a_failure_to_connect_is_shown_and_not_repeated_at_once(slack, listener, fault):
    slack.faults["apps.connections.open"].append(fault)
    assert listener.tend() > 0
    app = Installation.objects.get()
    assert (len(slack.calls), app.is_connected, bool(app.error)) == (1, False, True)


def test_a_socket_that_slack_turns_away_is_left_to_the_listeners_pace(slack, listener):
    slack.sockets += [None] * 10
    listener.tend()
    assert listener.woken.wait(PATIENCE)
    assert len(slack.calls) == 1


def test_from_installing_to_deciding_on_a_real_server(start_server, cleanup, tmp_path):
    slack = cleanup.enter_context(Slack())
    server = start_server(TASKBAY_SLACK_API_URL=slack.url, no_proxy="127.0.0.1")
    if cluster.ENABLED:
        for name in "relay", "worker":
            log = tmp_path / f"{name}.log"
            cleanup.enter_context(Process([*server.program, name], log, env=server.env))
    relays = 2 if cluster.ENABLED else 1
    agent = server.api.connect(name="Deployer", extensions=[APPROVAL])
    admin = Visitor(server)
    admin.sign_in()
    admin.submit("/settings/slack/install", bot_token=BOT_TOKEN, app_token=APP_TOKEN)
    admin.submit(f"/agents/{agent['id']}/slack", channel=CHANNEL, shows_content="on")
    wait_for(lambda: len(slack.sockets) == relays)
    wait_for(lambda: "Connected" in admin.get("/settings/slack").text)

    task = server.api.webhook(agent, [asking()])["tasks"][0]
    wait_for(lambda: buttons(slack.last))
    slack.deliver("interactive", pressing("U0ADMIN", slack.last, "Approve"))
    assert "not linked" in words(wait_for(lambda: slack.whispers))

    command = re.search(r"link [A-Z2-9]{16}", admin.submit("/settings/slack/link").text)[0]
    assert "act as admin" in words(slack.deliver("slash_commands", typing("U0ADMIN", command)))

    slack.ask_to_refresh()
    wait_for(lambda: len(slack.sockets) == relays)
    slack.deliver("interactive", pressing("U0ADMIN", slack.last, "Reject…"))
    (form,) = wait_for(lambda: slack.views)
    reason = submitting("U0ADMIN", form, "Frozen")
    assert [slack.deliver("interactive", reason, socket) for socket in (0, -1)] == [None, None]
    assert approval_of(server.api, task)["status"] == "rejected"
    wait_for(lambda: "Rejected by admin" in words(slack.last))
    assert len(slack.messages) == 2
    assert set(slack.refusals) <= {"ratelimited"}  # The greeting came just before the request.
