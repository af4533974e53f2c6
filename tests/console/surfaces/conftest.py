import pytest

from taskbay.agents import registry
from taskbay.protocol.extensions import A2UI


@pytest.fixture
def agent(db):
    agent = registry.webhook_agent("Painter", [A2UI[0]])
    agent.webhook_token = registry.connect(agent)
    return agent
