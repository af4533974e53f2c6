import pytest

from taskbay.agents.access import give_grant
from taskbay.inbox import jobs


@pytest.fixture
def people(agent, make_user):
    """Three who may operate the agent."""
    made = [make_user(name) for name in ("ada", "bo", "cy")]
    for person in made:
        give_grant(agent, person, "operate")
    return made


@pytest.fixture
def sweep(monkeypatch):
    monkeypatch.setattr(jobs.free_stranded, "delay", jobs.free_stranded)
    return jobs.sweep


@pytest.fixture
def call(client):
    """The API, as a person."""

    def request(user, method, path, body=None):
        client.force_login(user)
        return getattr(client, method)(f"/api/{path}", body, content_type="application/json")

    return request
