import pytest

from taskbay.agents import registry
from taskbay.protocol.extensions import A2UI
from tests.a2ui.messages import part
from tests.support.browser import sign_in
from tests.tasks.events import status


@pytest.fixture
def agent(db):
    agent = registry.webhook_agent("Painter", [A2UI[0]])
    agent.webhook_token = registry.connect(agent)
    return agent


@pytest.fixture
def script(server, page):
    """An agent that only calls the webhook, with its conversation open in the page."""

    class Script:
        agent = server.api.connect(name="Painter", extensions=[A2UI[0]], a2uiFunctions=True)

        def send(self, drawn, state="working"):
            return server.api.webhook(self.agent, status(state, part(drawn)))["tasks"][0]

        def open(self, drawn, state="working"):
            conversation = self.send(drawn, state)["conversationId"]
            sign_in(page, server).goto(f"{server.url}/conversations/{conversation}")

        def received(self):
            path = f"/api/webhooks/a2a/{self.agent['id']}/commands"
            headers = {"Authorization": f"Bearer {self.agent['webhookToken']}"}
            items = server.api.get(path, headers=headers).json()["items"]
            return [each["message"]["parts"][0]["data"] for each in items]

    return Script()
