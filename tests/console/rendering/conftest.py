import itertools

import pytest

from tests.console.pages import main_of
from tests.tasks.events import artifact, report, status


@pytest.fixture
def received(agent, admin_client):
    """Report parts as an artifact, and return them as the conversation's page has them."""
    ids = (f"task-{number}" for number in itertools.count())

    def receive(*parts):
        name = next(ids)
        task = report(agent, artifact(*parts, task=name), status("completed", task=name))
        return main_of(admin_client.get(task.conversation.get_absolute_url())).select(".part")

    return receive
