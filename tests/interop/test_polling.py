import pytest

from taskbay.demo.sample import Script
from tests.support.api import text_of


async def greet(turn):
    await turn.stream("Hello to you too.")
    await turn.complete()


@pytest.mark.parametrize("version", ["1.0", "0.3"])
@pytest.mark.parametrize("binding", ["JSONRPC", "HTTP+JSON"])
def test_an_agent_that_cannot_stream_is_sent_one_message_and_polled(
    server, sdk_agent, version, binding
):
    agent = sdk_agent(Script(greet), version=version, binding=binding, streaming=False)
    task = server.api.start(server.api.connect(agent.url), "Hello")
    done = server.api.wait_for_state(task, "completed")
    assert text_of(*done["artifacts"]) == "Hello to you too."
    assert [text_of(message) for message in agent.messages] == ["Hello"]
