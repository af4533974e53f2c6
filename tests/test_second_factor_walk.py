"""Every route and socket, as an admin whose session still owes its second factor."""

import re
from urllib.parse import urlsplit

import pytest
from django.test import Client
from django.urls import get_resolver

from tests.access_table import ROUTES, SOCKETS
from tests.slack.fixtures import slack  # noqa: F401
from tests.support.factors import give_app, require
from tests.test_access_walk import is_django_admin, opens, routes_of, world  # noqa: F401

TO_GIVE = {"login/second-factor", "login/confirm"}
TO_ADD = {"settings/security/app", "settings/security/passkey"}
DEBTS = {
    "has not given it": (give_app, TO_GIVE),
    "has none yet": (lambda _: require("admins"), TO_GIVE | TO_ADD),
}


def answer(response):
    """All that leads to the sign-in page or to its second step counts as the same."""
    if urlsplit(response.get("Location", "")).path.startswith("/login"):
        return "sign in"
    return response.status_code, response.get("Location")


@pytest.mark.parametrize("debt", DEBTS)
def test_it_gets_what_a_stranger_gets_but_for_the_factors_own_pages(world, admin, debt):  # noqa: F811
    incur, open_to_it = DEBTS[debt]
    incur(admin)

    def owing():
        (client := Client()).force_login(admin)
        return client

    differing = {}
    for each in ROUTES:
        mine, strangers = (each.call(client, world.ids) for client in (owing(), Client()))
        if answer(mine) != answer(strangers):
            differing[each.route] = answer(mine)
        assert not re.search(rb"Classified|Nightly build", mine.content), each.route
    assert differing == dict.fromkeys(open_to_it, (200, None)) | {"login": "sign in"}

    client = owing()
    for route, pattern in routes_of(get_resolver().url_patterns):
        if is_django_admin(route, pattern):
            path = re.sub(r"<\w+:\w+>|<\w+>|\(\?P<\w+>[^)]*\)", "1", route).replace("^", "")
            response = client.get("/" + path.removesuffix("$"))
            assert response.status_code == 404 or "/login" in response["Location"], route
    assert [path for path, _ in SOCKETS.values() if opens(path.format(**world.ids), client)] == []
    assert client.get("/inbox", headers={"HX-Request": "true"}).status_code == 403
    assert client.get("/api/me").status_code == 401
