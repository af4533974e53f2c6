"""The API does all that the console does. Each `api` of tests/access_table.py says how."""

import re
import uuid
from collections import defaultdict
from dataclasses import replace

import pytest
from django.urls import get_resolver
from django.views.generic import RedirectView

from taskbay.api.urls import api
from tests.access_table import ROUTES, Needs, NoApi, Route
from tests.test_access_walk import is_django_admin, routes_of

pytestmark = pytest.mark.one_profile

METHODS = {
    operation["operationId"]: method.upper()
    for path in api.get_openapi_schema(path_prefix="/api/")["paths"].values()
    for method, operation in path.items()
}


@pytest.fixture
def console(transactional_db, client, admin):
    """Whether each route of the console takes a POST, as the route itself says."""

    def takes_post(route, view):
        if getattr(view, "view_class", None) is RedirectView:
            return False  # It answers every method alike.
        client.force_login(admin)  # One of them signs out.
        path = re.sub(r"<[^>]+>", "0", re.sub(r"<uuid:\w+>", str(uuid.UUID(int=0)), route))
        return client.post(f"/{path}").status_code != 405

    return {
        route: takes_post(route, pattern.callback)
        for route, pattern in routes_of(get_resolver().url_patterns)
        if not (route.startswith("api/") or is_django_admin(route, pattern))
    }


def gaps(console, table):
    said = defaultdict(list)
    for each in table:
        if not each.route.startswith("api/"):
            said[each.route] += [each.api] if isinstance(each.api, NoApi) else each.api.split()
    found = [f"{route} is not a route" for route in said if route not in console]
    for route, takes_post in console.items():
        reasons = {each for each in said[route] if isinstance(each, NoApi)}
        operations = [each for each in said[route] if each not in reasons]
        found += [f"{each} is not an operation" for each in operations if each not in METHODS]
        acts = reasons - {NoApi.DRAWS} or any(METHODS.get(each) != "GET" for each in operations)
        if not said[route]:
            found.append(f"{route} names no operation, and no reason to have none")
        elif takes_post and not acts:
            found.append(f"{route} takes a POST, and names no operation that acts")
    return found


def test_each_route_of_the_console_has_its_operations_or_a_reason(console):
    assert gaps(console, ROUTES) == []


def test_each_kind_of_gap_is_found(console):
    def with_profile(api):
        return [replace(it, api=api) if it.route == "settings/profile" else it for it in ROUTES]

    unnamed = "names no operation, and no reason to have none"
    waved_through = ["settings/profile takes a POST, and names no operation that acts"]
    gone = Route("GET", "gone", Needs.SIGN_IN, api="get_me")

    assert gaps(console | {"new": False}, ROUTES) == [f"new {unnamed}"]
    assert gaps(console, with_profile("")) == [f"settings/profile {unnamed}"]
    assert gaps(console, [*ROUTES, gone]) == ["gone is not a route"]
    assert gaps(console, with_profile("change_you")) == ["change_you is not an operation"]
    assert gaps(console, with_profile(NoApi.DRAWS)) == waved_through
    assert gaps(console, with_profile("get_me")) == waved_through
