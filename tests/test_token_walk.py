"""Every route, with an admin's token of each scope and with an expired one."""

import re

import pytest
from django.test import Client

from taskbay.accounts.models import Scope
from taskbay.accounts.tokens import days_from_now, issue_token
from tests.access_table import ROUTES, Needs
from tests.slack.fixtures import slack  # noqa: F401
from tests.test_access_walk import EXPECTED, outcome, world  # noqa: F401

DECIDES = r"api/approvals/(.*/)?(decisions|redeliver)"
# What anyone who can read may do. It is work, and no setting.
SENDS = r"api/(me/away|notifications/(.*/)?read|conversations/.*/shares/.*)"


def scopes_for(each):
    """By what the table says of a route, and not by what the code declares."""
    if each.route.endswith("ag-ui"):
        return {Scope.SEND, Scope.READ}
    if each.needs in (Needs.ADMIN, Needs.ADMIN_OF_READABLE) or "me/tokens" in each.route:
        return {Scope.ADMIN}
    if each.method in ("GET", "HEAD"):
        return set() if each.route == "api/me" else {Scope.READ}
    if re.fullmatch(DECIDES, each.route):
        return {Scope.DECIDE}
    if each.needs in (Needs.OPERATE, Needs.STARTER) or re.fullmatch(SENDS, each.route):
        return {Scope.SEND}
    return {Scope.ADMIN}


def takes_a_token(each):
    is_for_people = each.needs not in (Needs.NOTHING, Needs.NOBODY, Needs.TOKEN_OF_ITS_OWN)
    return each.route.startswith("api/") and is_for_people


def bearing(token):
    return Client(headers={"Authorization": f"Bearer {token}"})


def lacks_scope(response):
    """The answer to a HEAD has no body that could say why."""
    return response.status_code == 403 and (
        not response.content or response.json()["error"]["code"] == "insufficient_scope"
    )


@pytest.mark.parametrize("scope", Scope)
def test_each_operation_takes_its_own_scope_and_no_other(world, admin, scope):  # noqa: F811
    token, wrong = issue_token(admin, scopes=[scope]), []
    for each in filter(takes_a_token, ROUTES):
        response = each.call(bearing(token), world.ids)
        is_allowed = scopes_for(each) <= {scope}
        if lacks_scope(response) == is_allowed or response.status_code in (401, 405):
            wrong.append(f"{each.method} {each.route}: {response.status_code}")
    assert wrong == []


def test_an_expired_token_is_a_stranger_everywhere(world, admin):  # noqa: F811
    token = issue_token(admin, expires_at=days_from_now(-1))
    assert let_further_than_a_stranger(world, token, ROUTES) == []


def test_no_token_opens_a_page(world, admin):  # noqa: F811
    pages = [each for each in ROUTES if not re.match("api/|mcp|metrics", each.route)]
    assert let_further_than_a_stranger(world, issue_token(admin), pages) == []


def let_further_than_a_stranger(world, token, routes):  # noqa: F811
    return [
        f"{each.method} {each.route}"
        for each in routes
        if outcome(each.call(bearing(token), world.ids)) != EXPECTED[each.needs][0]
    ]
