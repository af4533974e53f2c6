import httpx
import pytest

from tests.support.api import text_of
from tests.support.scripted import ScriptedAgent
from tests.support.waiting import PATIENCE, wait_for

pytestmark = pytest.mark.cluster  # A push reaches a web process, and prompts a relay.


@pytest.fixture(scope="module")
def public(new_server):
    """A server behind a proxy that notes each push, and how it was answered."""
    pushes = []

    def forward(call):
        answer = httpx.post(
            server.url + call.path,
            content=call.body,
            headers=dict(call.headers),
            timeout=PATIENCE,
            trust_env=False,
        )
        pushes.append((call, answer.status_code))
        call.write(answer.content, "application/json", answer.status_code)

    proxy = ScriptedAgent(forward)
    with new_server(TASKBAY_PUBLIC_URL=proxy.url) as server:
        server.callback(proxy.stop)
        yield server.start(), pushes


@pytest.mark.parametrize(
    ("command", "binding"),
    [
        (["sdk1"], "JSONRPC"),
        (["sdk1"], "HTTP+JSON"),
        (["sdk03"], "JSONRPC"),
        (["sdk03", "rest"], "HTTP+JSON"),
    ],
)
def test_pushes_are_accepted_and_double_no_text(public, peer, command, binding):
    server, pushes = public
    agent = server.api.connect(peer(*command).url, binding=binding)
    task = server.api.start(agent, "slow")

    def received():
        return [(call, status) for call, status in pushes if agent["id"] in call.path]

    wait_for(lambda: any(b"completed" in call.body.lower() for call, _ in received()), received)
    assert {status for _, status in received()} == {200}
    done = server.api.wait_for_state(task, "completed")
    assert text_of(*done["artifacts"]) == "0 1 2 3 4 5 6 7 "
