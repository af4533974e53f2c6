import json
import re
import uuid

import httpx
import pytest
from playwright.sync_api import expect

from tests.support.factors import code_of, secret_on
from tests.support.provider import CLIENT_SECRET, Provider
from tests.support.server import PASSWORD


@pytest.fixture(scope="module")
def _provider():
    provider = Provider()
    yield provider
    provider.stop()


@pytest.fixture
def provider(_provider):
    _provider.claims, _provider.id_token = {"sub": uuid.uuid4().hex}, {}
    _provider.metadata, _provider.method = {}, "form"
    return _provider


@pytest.fixture(scope="module")
def server(new_server, _provider):
    env = _provider.environment | {"TASKBAY_OIDC_NAME": "Example ID"}
    with new_server(TASKBAY_PUBLIC_URL="{url}", **env) as server:
        server.run("migrate")
        yield server.start()


@pytest.fixture
def visit(server, cleanup):
    """Sign in with a new cookie jar. The client's `arrival` is the last response."""

    def sign_in(server=server, **params):
        client = httpx.Client(base_url=server.url, trust_env=False, timeout=60)
        cleanup.enter_context(client)
        client.arrival = client.get("/sso/login", params=params, follow_redirects=True)
        return client

    return sign_in


def me(client):
    response = client.get("/api/me")
    return response.json() if response.is_success else None


def change(server, code):
    return server.python(f"from taskbay.accounts.models import *\n{code}")


def test_a_new_person_arrives_where_they_were_going_with_no_grants(server, provider, page):
    server.api.connect(name="Payroll")
    provider.claims |= {"preferred_username": "newcomer", "groups": ["admin"], "role": "admin"}
    page.goto(f"{server.url}/agents")
    page.get_by_role("link", name="Continue with Example ID").click()
    expect(page).to_have_url(f"{server.url}/agents")
    expect(page.locator("body")).to_contain_text("newcomer")
    expect(page.locator("main")).not_to_contain_text("Payroll")
    assert page.request.get(f"{server.url}/api/me").json()["role"] == "operator"
    assert all(url.startswith(provider.url) for url in page.watch.off_origin_requests)
    page.watch.off_origin_requests.clear()


def test_teams_follow_groups_at_each_sign_in(server, provider, visit):
    agent = server.api.connect(name="Deployer")
    change(server, "Team.objects.create(name='Release', sso_group='/eng/release')")
    grant = {"team": "Release", "level": "read"}
    assert server.api.post(f"/api/agents/{agent['id']}/grants", json=grant).status_code == 201

    def sees_it_with(**claims):
        provider.claims = {"sub": "member", "preferred_username": "member", **claims}
        return visit().get(f"/api/agents/{agent['id']}").status_code == 200

    assert not sees_it_with(groups=["Release"])
    assert sees_it_with(groups=["other", "/eng/release"])
    change(server, "Team.objects.create(name='By hand').members.add(User.objects.latest('pk'))")
    assert not sees_it_with(groups=["other", {"odd": 1}])
    assert sees_it_with(groups="/eng/release")
    assert not sees_it_with()
    assert change(server, "print(*User.objects.get(username='member').teams.all())") == "By hand"


def test_a_namesake_does_not_get_a_local_account(server, provider, visit):
    change(server, "User.objects.filter(username='admin').update(email='admin@example.com')")
    provider.claims |= {"preferred_username": "ADMIN", "email": "admin@example.com"}
    provider.claims["email_verified"] = True
    first = me(visit())
    assert (first["username"], first["role"]) == ("ADMIN-2", "operator")
    provider.claims["preferred_username"] = "renamed"
    assert me(visit())["username"] == "ADMIN-2"


def test_an_admin_can_link_an_existing_user(server, provider, visit):
    server.create_user("veteran", "viewer")
    link = f"issuer={provider.url!r}, subject={provider.claims['sub']!r}"
    change(server, f"User.objects.get(username='veteran').identities.create({link})")
    assert me(visit())["username"] == "veteran"


def test_an_inactive_user_stays_out(server, provider, visit):
    provider.claims["preferred_username"] = "leaver"
    earlier = visit()
    change(server, "User.objects.filter(username='leaver').update(is_active=False)")
    later = visit()
    assert (later.arrival.status_code, me(later), me(earlier)) == (403, None, None)
    assert "not active" in later.arrival.text


@pytest.mark.parametrize("method", ["form", "basic", "basic, not encoded"])
def test_a_provider_with_both_methods_may_hold_the_client_to_one(provider, visit, method):
    both = ["client_secret_basic", "client_secret_post"]
    provider.metadata, provider.method = {"token_endpoint_auth_methods_supported": both}, method
    assert me(visit())


def test_a_method_that_is_set_is_the_only_one_tried(new_server, provider, visit):
    env = provider.environment | {"TASKBAY_OIDC_AUTH_METHOD": "client_secret_basic"}
    provider.method, earlier = "basic", len(provider.calls)
    with new_server(TASKBAY_PUBLIC_URL="{url}", **env) as server:
        server.run("migrate")
        assert me(visit(server.start()))
    assert [call.path for call in provider.calls[earlier:]].count("/token") == 1


def test_without_a_userinfo_endpoint_the_id_token_is_enough(provider, visit):
    provider.metadata = {"userinfo_endpoint": None}
    provider.id_token = {"preferred_username": "token-only"}
    assert me(visit())["username"] == "token-only"


def test_odd_claims_stay_text(provider, visit):
    provider.claims |= {"preferred_username": "<b>a\x00\ud800 b", "name": "x\x00" * 200}
    assert re.fullmatch(r"b-a-+b", me(visit())["username"])


@pytest.mark.parametrize(
    "fault",
    [{"aud": "another"}, {"iss": "http://127.0.0.1:1"}, {"exp": 1}, {"sub": "someone else"}],
)
def test_an_id_token_that_is_not_for_this_sign_in_is_refused(server, provider, visit, fault):
    provider.id_token = fault
    client = visit()
    assert (client.arrival.status_code, me(client)) == (502, None)
    log = server.unread_log()
    assert json.loads(log.splitlines()[-1])["logger"] in ("taskbay.sso.views", "django.request")
    assert CLIENT_SECRET not in log


def test_a_sign_in_ends_only_in_the_browser_that_began_it(server, provider):
    with httpx.Client(trust_env=False) as first, httpx.Client(trust_env=False) as second:
        there = first.get(f"{server.url}/sso/login").headers["Location"]
        back = first.get(there).headers["Location"]
        assert "begun in another browser" in second.get(back).text
        assert first.get(back).headers["Location"] == "/inbox"
        assert first.get(back).status_code == 403


def test_a_refusal_by_the_provider_is_explained(provider, visit):
    provider.claims = {}
    assert "did not sign you in" in visit().arrival.text


def test_the_way_back_stays_on_this_site(server, provider, visit):
    assert visit(next=f"{provider.url}/elsewhere").arrival.url == f"{server.url}/inbox"


def test_passwords_still_work_and_allauth_has_no_pages(server):
    with httpx.Client(base_url=server.url, trust_env=False, timeout=60) as client:
        client.get("/login")
        form = {"username": "admin", "password": PASSWORD}
        client.post("/login", data=form | {"csrfmiddlewaretoken": client.cookies["csrftoken"]})
        assert client.get("/admin/accounts/identity/").status_code == 200
        assert client.get("/admin/socialaccount/socialapp/").status_code == 404
    code = "from django.urls import get_resolver as r; print(*r().reverse_dict)"
    assert not re.search(r"\b(social)?account_", server.python(code))


@pytest.mark.one_profile
def test_nobody_arrives_before_the_first_admin_nor_while_the_provider_is_down(new_server, visit):
    provider = Provider()
    provider.claims = {"sub": "early"}
    with new_server(empty=True, TASKBAY_PUBLIC_URL="{url}", **provider.environment) as server:
        server.run("migrate")
        assert "no admin yet" in visit(server.start()).arrival.text
        provider.stop()
        assert "could not be reached" in visit(server).arrival.text
        assert "Connection refused" in server.unread_log()


def test_the_provider_does_not_stand_in_for_a_second_factor(server, provider, visit):
    app, first = "/settings/security/app", visit()

    def send(client, path, code):
        form = {"code": code, "csrfmiddlewaretoken": client.cookies["csrftoken"]}
        return client.post(path, data=form)

    change(server, "User.objects.first().sign_ins.model.objects.update(proved_at=None)")
    confirming = first.get(app, follow_redirects=True).text
    again = re.search(r'href="([^"]+)">Continue with Example ID', confirming)[1]
    secret = secret_on(first.get(again, follow_redirects=True).text)
    assert send(first, app, code_of(secret)).is_redirect

    second = visit(next="/tasks")
    assert (second.arrival.url.path, me(second)) == ("/login/second-factor", None)
    assert send(second, second.arrival.url, code_of(secret, 1)).headers["Location"] == "/tasks"
    assert me(second) == me(first) is not None
