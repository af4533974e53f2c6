"""The whole way, through a real server with its relay and its worker."""

import pytest
from standardwebhooks import Webhook

from tests.support.api import body_of
from tests.support.waiting import wait_for
from tests.tasks.events import status


def add(api, agent, receiver):
    path = f"/api/agents/{agent['id']}/webhooks"
    hook = body_of(api.post(path, json={"url": receiver.url}), 201)
    return hook | {"path": f"{path}/{hook['id']}"}


def test_an_endpoint_that_never_answers_holds_up_no_other(server, scripted_agent, receiver):
    agent, dead = server.api.connect(name="Busy"), scripted_agent(lambda call: call.hang())
    stuck, _ = add(server.api, agent, dead), add(server.api, agent, receiver)
    server.api.webhook(agent, [status("completed", task=str(number)) for number in range(20)])
    wait_for(lambda: len(receiver.calls) == 20)
    log = server.api.read(f"{stuck['path']}/deliveries")["items"]
    server.api.delete(stuck["path"])
    assert sum(each["attempts"] == 0 for each in log) > 10
    assert len({call.headers["webhook-id"] for call in receiver.calls}) == 20


@pytest.mark.one_profile
def test_a_pending_delivery_and_its_secret_survive_a_backup(
    start_server, new_server, cleanup, receiver, tmp_path
):
    source = start_server(SECRET_KEY="the-same-for-both")
    agent, accept = source.api.connect(name="Nightly"), receiver.script
    receiver.script = lambda call: call.reply({}, 503)
    hook = add(source.api, agent, receiver)
    source.api.webhook(agent, [status("completed")])
    source.api.wait_until(f"{hook['path']}/deliveries", lambda it: it["items"][0]["error"])
    source.stop()
    assert source.run("backup", str(tmp_path / "backup.tar")).returncode == 0

    target = cleanup.enter_context(new_server(empty=True, SECRET_KEY="the-same-for-both"))
    assert target.run("restore", str(tmp_path / "backup.tar")).returncode == 0
    receiver.script, failed = accept, len(receiver.calls)
    target.start()
    wait_for(lambda: len(receiver.calls) > failed)
    first, last = receiver.calls[0], receiver.calls[-1]
    assert (first.body, first.headers["webhook-id"]) == (last.body, last.headers["webhook-id"])
    assert Webhook(hook["secret"]).verify(last.body, dict(last.headers))["type"] == "task.ended"
