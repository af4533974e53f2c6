"""What any message to an A2UI agent carries, and in what shape."""

import pytest

from taskbay.protocol.dialects import Dialect
from taskbay.protocol.extensions import A2UI
from taskbay.protocol.serializer import write_message
from taskbay.tasks.commands import outbox
from taskbay.tasks.models import Command
from tests.a2ui.messages import TYPE, create, data, part
from tests.approvals.requests import program, say
from tests.console.surfaces.test_pages import LOGIN, pressing
from tests.tasks.events import report, status


@pytest.fixture
def agent(db):
    return program(A2UI[0])


def models():
    metadata = outbox.message_of(Command.objects.latest("created_at")).metadata
    return metadata.get("a2uiClientDataModel", {}).get("surfaces")


def test_every_message_has_the_models_of_the_surfaces_that_ask_for_it(admin, admin_client, agent):
    others = [create("cart", sendDataModel=True), data({"n": 1}, name="cart"), create("quiet")]
    task = report(agent, status("input-required", part([*others, *LOGIN, data({"token": "old"})])))
    pressing(admin_client, task, Token="hunter2")()
    assert models() == {"cart": {"n": 1}, "s": {"token": "hunter2"}}

    report(agent, status("working", part({"deleteSurface": {"surfaceId": "cart"}})))
    say(admin, agent, task_id=task.pk)
    assert models() == {"s": {"token": "old"}}

    say(admin, agent, task_id=report(agent, status("working", task="elsewhere")).pk)
    assert models() is None


@pytest.mark.parametrize(
    ("parts", "shape", "is_marked"),
    [
        ([{"data": LOGIN}], lambda sent: sent[0], False),
        ([{"data": each} for each in LOGIN], lambda sent: sent, False),
        ([{"data": {"value": LOGIN}, "data_part_compat": True}], lambda s: s["value"][0], True),
    ],
    ids=["array", "one at a time", "wrapped by its SDK"],
)
def test_over_0_3_an_action_has_the_agents_own_shape(admin_client, agent, parts, shape, is_marked):
    marks = {"mimeType": TYPE} | ({"data_part_compat": True} if is_marked else {})
    typed = [{"kind": "data", "data": each["data"], "metadata": marks} for each in parts]
    pressing(admin_client, report(agent, status("input-required", *typed)))()
    (sent,) = write_message(outbox.message_of(Command.objects.get()), Dialect.JSONRPC_0_3)["parts"]
    assert (shape(sent["data"])["action"]["name"], sent["metadata"]) == ("go", marks)
