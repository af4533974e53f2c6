import uuid

import pytest

from tests.api.wire import Caller


@pytest.fixture
def api(server):
    return server.api


@pytest.fixture
def program(api):
    """An agent without a card, as the API returned it."""
    return api.connect(name="Nightly build")


@pytest.fixture
def hook(api, program):
    """POST to the program's webhook, whatever comes of it."""

    def post(json=None, *, headers=(), **options):
        headers = {"Authorization": f"Bearer {program['webhookToken']}", **dict(headers)}
        return api.post(f"/api/webhooks/a2a/{program['id']}", json=json, headers=headers, **options)

    return post


@pytest.fixture
def poll(api, program):
    def get(**params):
        headers = {"Authorization": f"Bearer {program['webhookToken']}"}
        return api.get(
            f"/api/webhooks/a2a/{program['id']}/commands", params=params, headers=headers
        )

    return get


@pytest.fixture
def report(api, program):
    """Report events, and return the first task that they were about."""
    return lambda *events: api.webhook(program, list(events))["tasks"][0]


@pytest.fixture(scope="session")
def member(server):
    """The API as an operator who has only the grants that a test gives."""
    name = f"operator-{uuid.uuid4().hex[:8]}"
    api = server.add_user(name, "operator")
    api.username = name
    return api


@pytest.fixture
def as_admin(admin):
    return Caller(admin)


@pytest.fixture
def as_operator(operator):
    return Caller(operator)
