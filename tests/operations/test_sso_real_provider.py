"""Single sign-on against a provider that is not ours."""

import pytest

from tests.support.services import RealProvider
from tests.support.visitor import Visitor

pytestmark = pytest.mark.one_profile


@pytest.fixture(scope="module")
def provider(tmp_path_factory, subprocesses):
    with RealProvider(tmp_path_factory.mktemp("provider")) as provider:
        yield provider


def start(server, provider, **metadata):
    server.env |= provider.register(server, **metadata)
    server.run("migrate")
    return server.start()


@pytest.fixture(scope="module")
def server(new_server, provider):
    """Its client is registered with the standard's default, `client_secret_basic`."""
    with new_server() as server:
        yield start(server, provider)


def arrive(server, provider, sub, **claims):
    """Returns the person's username."""
    with Visitor(server) as visitor:
        answer = provider.sign_in(visitor, sub, **claims)
        assert answer.headers.get("Location") == "/inbox", server.unread_log()
        return visitor.get("/api/me").json()["username"]


def show(server, expression):
    return server.python(f"from taskbay.accounts.models import *\nprint({expression})")


def test_a_client_with_the_standards_default_method_signs_people_in(server, provider):
    assert arrive(server, provider, "1", preferred_username="ada") == "ada"


def test_so_does_one_that_must_post_its_secret(new_server, provider):
    with new_server() as server:
        start(server, provider, token_endpoint_auth_method="client_secret_post")
        assert arrive(server, provider, "1", preferred_username="ada") == "ada"


def test_an_address_that_is_not_verified_is_not_used(server, provider):
    for sub, verified in ("2", False), ("3", "false"):
        name = arrive(server, provider, sub, email="boss@example.com", email_verified=verified)
        assert name.startswith("user")
    arrive(server, provider, "4", email="own@example.com", email_verified=True)
    arrive(server, provider, "4", email="boss@example.com", email_verified=False)
    arrive(server, provider, "5", email="unstated@example.com")
    arrive(server, provider, "6", email="stored@example.com")
    arrive(server, provider, "6", email="stored@example.com", email_verified=False)
    addresses = "*User.objects.exclude(email='').order_by('pk').values_list('email', flat=True)"
    assert show(server, addresses) == "own@example.com unstated@example.com"


def test_groups_that_are_too_many_to_list_leave_teams_as_they_are(server, provider):
    agent = server.api.connect(name="Deployer")
    show(server, "Team.objects.create(name='Release', sso_group='release')")
    grant = {"team": "Release", "level": "read"}
    assert server.api.post(f"/api/agents/{agent['id']}/grants", json=grant).status_code == 201

    def sees_it_with(**claims):
        with Visitor(server) as visitor:
            provider.sign_in(visitor, "6", **claims)
            return {200: True, 404: False}[visitor.get(f"/api/agents/{agent['id']}").status_code]

    overage = {
        "_claim_names": {"groups": "src1"},
        "_claim_sources": {"src1": {"endpoint": f"{provider.url}/groups"}},
    }
    assert not sees_it_with(**overage)
    assert sees_it_with(groups=["release"])
    assert sees_it_with(**overage)
    assert sees_it_with(hasgroups=True)
    assert "their teams stay as they are" in server.unread_log()
    assert not sees_it_with(_claim_names={"address": "src1"})
