import json
import uuid

import httpx
import pytest
from playwright.sync_api import expect
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from console.common.sockets import DISMISSED
from taskbay.protocol.extensions import APPROVAL
from tests.approvals.requests import approval_of, asking
from tests.support.browser import sign_in
from tests.support.server import PASSWORD
from tests.support.sockets import signed_in, socket_options
from tests.support.waiting import PATIENCE
from tests.tasks.events import status


def add_operator(server, agent):
    name = f"operator-{uuid.uuid4().hex[:6]}"
    server.create_user(name, "operator")
    server.api.grant(agent, name)
    return name


@pytest.mark.cluster
def test_two_people_share_a_live_inbox(server, new_page):
    agent = server.api.connect(name="Releases")
    names = [add_operator(server, agent) for _ in range(2)]
    first, second = (sign_in(new_page(), server, name) for name in names)
    first.get_by_role("searchbox").fill("half typed")

    server.api.webhook(agent, status("input-required", "Ship build 42?", task="nightly-42"))
    for page in first, second:
        expect(page.locator(".row")).to_contain_text("Ship build 42?")
        expect(page.locator("#inbox-count")).to_have_text("1 waiting")
    expect(first.get_by_role("searchbox")).to_be_focused()
    expect(first.get_by_role("searchbox")).to_have_value("half typed")

    first.get_by_role("button", name="Claim").click()
    expect(first.get_by_role("button", name="Release")).to_be_focused()
    expect(second.locator(".holder")).to_contain_text(names[0])
    expect(second.locator("#inbox-count")).to_be_hidden()

    second.get_by_role("link", name="Agents").click()
    first.get_by_role("button", name="Assign: nightly-42").click()
    first.get_by_label("Person").select_option(names[1])
    first.get_by_role("dialog").get_by_role("button", name="Assign").click()
    expect(first.get_by_role("dialog")).to_be_hidden()
    expect(second.locator("#inbox-count")).to_have_text("1 waiting")

    server.api.webhook(agent, status("completed", task="nightly-42"))
    expect(first.get_by_text("Nothing is waiting")).to_be_visible()


@pytest.mark.cluster
def test_the_inbox_catches_up_after_a_restart(start_server, page):
    server = start_server()
    agent = server.api.connect(name="Releases")
    sign_in(page, server)
    server.stop()
    expect(page.locator("#offline")).to_be_visible()
    server.start()
    server.api.webhook(agent, status("input-required", "Ship it?"))
    expect(page.locator(".row")).to_contain_text("Ship it?")
    expect(page.locator("#offline")).to_be_hidden()


def test_a_socket_hears_only_of_readable_work_and_ends_with_its_session(server):
    mine, other = (server.api.connect(name=name) for name in ("Mine", "Other"))
    form = {"username": add_operator(server, mine), "password": PASSWORD}
    url, options = f"ws://127.0.0.1:{server.port}/ws/pulse", {"origin": server.url, "proxy": None}
    with pytest.raises(InvalidStatus):
        connect(url, open_timeout=PATIENCE, **options)
    with httpx.Client(base_url=server.url, trust_env=False, timeout=PATIENCE) as browser:
        form["csrfmiddlewaretoken"] = browser.get("/login").cookies["csrftoken"]
        cookie = {"Cookie": "sessionid=" + browser.post("/login", data=form).cookies["sessionid"]}
        with connect(url, additional_headers=cookie, open_timeout=PATIENCE, **options) as socket:
            socket.send("inbox::")
            assert json.loads(socket.recv(PATIENCE))["inbox"] == 0
            for agent in other, mine:
                server.api.webhook(agent, status("input-required", "Ship it?"))
            assert json.loads(socket.recv(PATIENCE))["inbox"] == 1

            browser.post("/logout", data={"csrfmiddlewaretoken": browser.cookies["csrftoken"]})
            server.api.webhook(other, status("completed"))
            with pytest.raises(ConnectionClosed) as closing:
                list(iter(lambda: socket.recv(PATIENCE), None))
            assert closing.value.rcvd.code == DISMISSED


def test_only_those_who_may_read_an_approval_get_its_stamp(server):
    agent, other = (server.api.connect(name=name, extensions=[APPROVAL]) for name in "AB")
    mine, hidden = (
        approval_of(server.api, server.api.webhook(each, asking())["tasks"][0])["id"]
        for each in (agent, other)
    )
    with signed_in(server, add_operator(server, agent)) as client:
        url, options = socket_options(client, "/ws/pulse")
        with connect(url, open_timeout=PATIENCE, **options) as socket:
            for pk, is_told in (mine, True), (hidden, False), (uuid.uuid4(), False), ("x", False):
                socket.send(f"approval:{pk}")
                assert bool(json.loads(socket.recv(PATIENCE))["stamp"]) is is_told
