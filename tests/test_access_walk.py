"""Every route and socket, as each kind of person. A route that is not listed here fails."""

import hashlib
import re
from types import SimpleNamespace

import pytest
from asgiref.sync import async_to_sync
from channels.testing import WebsocketCommunicator
from django.contrib.admin import site
from django.test import Client
from django.urls import URLResolver, get_resolver, reverse

from console.inbox.rows import count
from console.routing import websocket_urlpatterns
from taskbay.agents.access import give_grant
from taskbay.asgi import application
from taskbay.protocol.parts import TextPart
from taskbay.tasks import privacy, titles
from taskbay.tasks.commands.submit import Submission, submit
from taskbay.tasks.models import Conversation, Kind, Task
from tests.access_objects import furnish
from tests.access_table import ROUTES, SOCKETS, Needs
from tests.slack.fixtures import slack  # noqa: F401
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
def world(transactional_db, settings, agent, admin, make_user, slack):  # noqa: F811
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


# The same walk, once all the work has become private to someone else.

NOT_IN_A_CONVERSATION = {"agent", "grant", "token", "channel", "rule", "slug", "picture"}
NOT_IN_A_CONVERSATION |= {"webhook", "delivery"}
NOT_IN_A_CONVERSATION |= {"sign_in", "factor"}


@pytest.fixture
def private_world(world, agent, admin, make_user):
    owner = make_user("owner", "operator")
    give_grant(agent, owner, "operate")
    Task.objects.update(title="Classified task")
    Conversation.objects.update(started_by=owner)
    for conversation in Conversation.objects.all():
        titles.rename(owner, conversation, "Classified title")
        privacy.set_private(owner, conversation, private=True)
    world.people |= {"owner": owner, "admin": admin}
    return world


@async_to_sync
async def streamed(response):
    return b"".join([piece async for piece in response])


def has_private_words(response):
    """A search repeats its query, which is in lower case."""
    content = streamed(response) if response.streaming else response.content
    return b"Classified" in content or b"Classified" in response.serialize_headers()


@pytest.mark.parametrize("person", ["viewer", "operator", "admin"])
def test_no_route_or_socket_shows_a_private_conversation_to_anyone_else(private_world, person):
    world, wrong = private_world, []
    for each in ROUTES:
        response = each.call(client_of(world, person), world.ids)
        is_inside = set(each.of.split()) - NOT_IN_A_CONVERSATION and each.needs is not Needs.ADMIN
        if (is_inside and response.status_code != 404) or has_private_words(response):
            wrong.append(f"{each.method} {each.route}: {response.status_code}")
    assert wrong == []
    for path, needs in SOCKETS.values():
        is_open = opens(path.format(**world.ids), client_of(world, person))
        assert is_open == (needs is Needs.SIGN_IN), path


def test_no_list_or_count_has_a_private_conversation_but_its_owners(private_world):
    lists = ["/api/tasks", "/api/conversations", "/api/approvals", "/api/search?q=classified"]
    pages = ["/conversations", "/tasks", "/inbox", "/inbox?view=active", "/search?q=classified"]
    owner, admin = (client_of(private_world, person) for person in ("owner", "admin"))
    assert [path for path in lists + pages if not has_private_words(owner.get(path))] == []
    assert [path for path in lists + pages if has_private_words(admin.get(path))] == []
    assert [admin.get(path).json() for path in lists] == [{"items": [], "next": None}] * len(lists)
    people = private_world.people
    assert (bool(count(people["owner"])), count(people["admin"])) == (True, 0)


def test_django_admin_shows_no_private_conversation(private_world):
    client = client_of(private_world, "admin")
    for model in site._registry:
        name = f"admin:{model._meta.app_label}_{model._meta.model_name}"
        paths = [reverse(f"{name}_changelist")]
        for pk in model._default_manager.values_list("pk", flat=True)[:12]:
            paths += [reverse(f"{name}_{view}", args=[pk]) for view in ("change", "delete")]
        assert [path for path in paths if has_private_words(client.get(path))] == []
