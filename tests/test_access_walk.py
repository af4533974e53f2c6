"""Every route and socket, as each kind of person. A route that is not listed here fails."""

import hashlib
import re
from types import SimpleNamespace

import pytest
from asgiref.sync import async_to_sync
from channels.testing import WebsocketCommunicator
from django.test import Client
from django.urls import URLResolver, get_resolver

from console.routing import websocket_urlpatterns
from taskbay.agents.access import give_grant
from taskbay.asgi import application
from taskbay.protocol.parts import TextPart
from taskbay.tasks.commands.submit import Submission, submit
from taskbay.tasks.models import Kind
from tests.access_table import ROUTES, SOCKETS, Needs, furnish
from tests.tasks.events import artifact, report, status

PEOPLE = ["stranger", "viewer without a grant", "viewer", "operator"]


def routes_of(patterns, prefix=""):
    for pattern in patterns:
        if isinstance(pattern, URLResolver):
            yield from routes_of(pattern.url_patterns, prefix + str(pattern.pattern))
        else:
            yield prefix + str(pattern.pattern), pattern


def is_django_admin(route, pattern):
    return route.startswith("admin/") and route not in {each.route for each in ROUTES}


def test_every_route_and_socket_is_listed():
    found = routes_of(get_resolver().url_patterns)
    ours = {route for route, pattern in found if not is_django_admin(route, pattern)}
    assert ours == {each.route for each in ROUTES}
    assert {route for route, _ in routes_of(websocket_urlpatterns)} == set(SOCKETS)


@pytest.fixture
def world(transactional_db, settings, agent, admin, make_user):
    settings.A2A_AGUI_ENABLED = True
    people = {
        "viewer without a grant": make_user("outsider", "viewer"),
        "viewer": make_user("viewer", "viewer"),
        "operator": make_user("operator", "operator"),
    }
    # The viewer's role is the ceiling, whatever the grant says.
    for name in "viewer", "operator":
        give_grant(agent, people[name], "operate")
    task = report(agent, status("working", "Classified step"), artifact({"raw": "c2VjcmV0"}))
    command = submit(
        admin, Submission(agent=agent, task_id=task.pk, parts=(TextPart("Classified"),))
    )
    ids = {
        "agent": agent.pk,
        "task": task.pk,
        "conversation": task.conversation_id,
        "command": command.pk,
        "activity": task.entries.get(kind=Kind.ACTIVITY).pk,
        "entry": command.entry.pk,
        "digest": hashlib.sha256(b"secret").hexdigest(),
        "share": task.conversation.shares.create(user=admin).pk,
        "grant": give_grant(agent, admin, "read").pk,
    }
    return SimpleNamespace(people=people, ids=ids | furnish(agent, admin, people))


def client_of(world, person):
    client = Client()
    if person != "stranger":
        client.force_login(world.people[person])
    return client


def outcome(response):
    if response.status_code == 302 and "login" in response["Location"]:
        return "sign in"
    return {401: "sign in", 403: "forbidden", 404: "not found"}.get(response.status_code, "let in")


EXPECTED = {
    Needs.NOTHING: ["let in"] * 4,
    Needs.TOKEN_OF_ITS_OWN: ["sign in"] * 4,
    Needs.NOBODY: ["not found"] * 4,
    Needs.FIRST_ADMIN: ["forbidden"] * 4,
    Needs.OWNERSHIP: ["sign in", "not found", "not found", "not found"],
    Needs.SIGN_IN: ["sign in", "let in", "let in", "let in"],
    Needs.READ: ["sign in", "not found", "let in", "let in"],
    Needs.OPERATE: ["sign in", "not found", "forbidden", "let in"],
    Needs.STARTER: ["sign in", "not found", "forbidden", "forbidden"],
    Needs.ADMIN: ["sign in", "forbidden", "forbidden", "forbidden"],
    Needs.ADMIN_OF_READABLE: ["sign in", "not found", "forbidden", "forbidden"],
}


@pytest.mark.parametrize("person", PEOPLE)
def test_each_route_lets_in_exactly_those_it_should(world, person):
    wrong = []
    for each in ROUTES:
        response = each.call(client_of(world, person), world.ids)
        expected = EXPECTED[each.needs][PEOPLE.index(person)]
        if outcome(response) != expected or response.status_code == 405:
            wrong.append(f"{each.method} {each.route}: {response.status_code}, not {expected}")
        if person in PEOPLE[:2] and not response.streaming:
            assert not re.search(rb"Classified|Nightly build", response.content), each.route
    assert wrong == []


@pytest.mark.parametrize("person", PEOPLE)
def test_django_admin_is_for_admins_alone(world, person):
    client = client_of(world, person)
    for route, pattern in routes_of(get_resolver().url_patterns):
        if is_django_admin(route, pattern):
            path = re.sub(r"<\w+:\w+>|<\w+>|\(\?P<\w+>[^)]*\)", "1", route).replace("^", "")
            response = client.get("/" + path.removesuffix("$"))
            assert outcome(response) in ("sign in", "not found"), route


@async_to_sync
async def opens(path, client, origin="http://testserver"):
    cookie = "; ".join(f"{name}={morsel.value}" for name, morsel in client.cookies.items())
    headers = {"host": "testserver", "origin": origin, "cookie": cookie}
    socket = WebsocketCommunicator(
        application, path, [(name.encode(), value.encode()) for name, value in headers.items()]
    )
    connected, _ = await socket.connect(timeout=30)
    await socket.disconnect(timeout=30)
    return connected


@pytest.mark.parametrize("person", PEOPLE)
def test_each_socket_lets_in_exactly_those_it_should_from_our_origin(world, person):
    client = client_of(world, person)
    for path, needs in SOCKETS.values():
        path = path.format(**world.ids)
        assert opens(path, client) == (EXPECTED[needs][PEOPLE.index(person)] == "let in"), path
        assert not opens(path, client, "http://elsewhere.test")
        assert not opens(path, client, "null")
