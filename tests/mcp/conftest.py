import pytest

from tests.mcp.wire import Caller


@pytest.fixture
def api(server):
    return server.api


@pytest.fixture
def program(api):
    """An agent that was registered with nothing but a name."""
    return api.connect(name="Coding agent")


@pytest.fixture
def as_agent(api, program):
    return Caller(api, program["webhookToken"])
