"""Where a request leads once its page's session is over."""

import re
import uuid

import pytest
from django.test import Client

from tests.access_table import ROUTES
from tests.support.server import PASSWORD

pytestmark = pytest.mark.django_db

SETTINGS = {"Referer": "http://testserver/settings?a=b"}


@pytest.fixture
def strict():
    return Client(enforce_csrf_checks=True)


@pytest.mark.parametrize("keeps_csrf_cookie", [True, False])
def test_signing_in_leads_back_to_the_page_of_the_form(keeps_csrf_cookie):
    client = Client(enforce_csrf_checks=not keeps_csrf_cookie)
    response = client.post("/settings/profile", {"name": "Typed"}, headers=SETTINGS)
    assert response.url == "/login?next=/settings%3Fa%3Db"


@pytest.mark.parametrize(
    "referer", ["", "http://elsewhere.test/tasks", "http://testserver//elsewhere.test", "http://["]
)
def test_without_a_page_of_ours_the_way_back_is_the_page_above(client, operator, referer):
    login = client.post("/settings/profile", headers={"Referer": referer}).url
    page = client.post(login, {"username": "operator", "password": PASSWORD}, follow=True)
    assert (page.status_code, page.request["PATH_INFO"]) == (200, "/settings")


def test_no_address_of_a_form_refuses_a_visit(admin_client):
    routes = [each.route for each in ROUTES if each.method == "POST"]
    for route in (each for each in routes if not each.startswith(("api/", "mcp"))):
        path = re.sub(r"<[^>]+>", "1", re.sub(r"<uuid:\w+>", str(uuid.uuid4()), route))
        assert admin_client.get(f"/{path}", follow=True).status_code in (200, 404), route


def test_a_form_from_an_earlier_session_does_nothing_and_links_back(strict, operator):
    strict.force_login(operator)
    response = strict.post("/settings/profile", {"name": "Typed"}, headers=SETTINGS)
    operator.refresh_from_db()
    assert (response.status_code, operator.name) == (403, "")
    assert 'href="/settings?a=b"' in response.text


def test_htmx_learns_whether_to_sign_in_or_to_reload(strict, operator):
    def session():
        return strict.post("/settings/profile", headers={"HX-Request": "true"})["Taskbay-Session"]

    assert session() == "ended"
    strict.force_login(operator)
    assert session() == "replaced"


def test_a_second_tab_at_the_sign_in_page_goes_on_only_as_the_same_person(strict, operator):
    strict.force_login(operator)
    assert strict.post("/login", {"username": "Operator", "next": "/tasks"}).url == "/tasks"
    assert strict.post("/login", {"username": "admin", "next": "/tasks"}).status_code == 403


@pytest.mark.parametrize("path", ["/logout", "/admin/logout/"])
def test_signing_out_of_an_ended_session_drops_drafts_but_not_for_another_site(strict, path):
    foreign = strict.post(path, headers={"Referer": "http://elsewhere.test/"})
    assert (foreign.status_code, "signed_out" in foreign.cookies) == (403, False)
    ours = strict.post(path, headers=SETTINGS)
    assert (ours.url, "signed_out" in ours.cookies) == ("/login", True)
