"""What an agent sends for an obscured field stays out of the API and of exports."""

import json

import pytest
from django.urls import reverse
from hypothesis import given
from hypothesis import strategies as st

from a2ui.masks import Masker
from a2ui.nodes import MASK
from tests.a2ui.messages import at, c, column, components, create, data, node, part, patch, text
from tests.tasks.events import artifact, message, report, status

pytestmark = pytest.mark.one_profile

SECRET = "hunter2"
ROWS = {"componentId": "field", "path": "/rows"}


def field(value):
    return c("field", "TextField", label="Token", variant="obscured", value=value)


def bound(path, *sent):
    return [create(), column(field(at(path))), *sent]


def listed(path, *sent):
    return [create(), components(c("root", "List", children=ROWS), field(at(path))), *sent]


def password(**more):
    return node("input", name="token", inputType="password", **more)


def given_out(client, task):
    """The bodies of all that gives out a task's parts."""
    paths = (
        f"/api/tasks/{task.pk}",
        f"/api/conversations/{task.conversation_id}",
        reverse("export_json", args=[task.conversation_id]),
        reverse("export_markdown", args=[task.conversation_id]),
    )
    responses = [client.get(path) for path in paths]
    assert {each.status_code for each in responses} == {200}
    return [each.text for each in responses]


@pytest.mark.parametrize(
    "sent",
    [
        bound("/token", data({"token": SECRET, "user": "ada", "old": {"token": "kept"}})),
        bound("/token", data(SECRET, "/token"), data("kept", "/user")),
        bound("token", data({"token": SECRET})),
        bound("/login/token", data({"token": SECRET, "user": "ada"}, "/login")),
        bound("/token", data(SECRET, "/token/inner")),
        bound("/a~1b", data({"a/b": SECRET, "a": {"b": "kept"}})),
        bound("/token", data({"token": ""})),
        [create(), data({"token": SECRET}), column(field(at("/token")))],
        [create(), column(field(SECRET), text("hint", "kept"))],
        [*bound("/token"), create("other"), data({"token": "kept"}, name="other")],
        listed("token", data({"rows": [{"token": SECRET, "user": "ada"}], "x": {"token": "kept"}})),
        listed("token", data([{}], "/rows"), data(SECRET, "/rows/0/token")),
        listed(".", data({"rows": [SECRET], "title": "kept"})),
        [node("card", password(value=SECRET), node("input", name="user", value="kept"))],
        [node("input", properties={"name": "token", "type": "password", "value": SECRET})],
        [node("card", node("text", content="Hi")), patch("children[1]", password(value=SECRET))],
        [node("card", password()), patch("children[0].value", SECRET), patch("title", "kept")],
        [node("card", password()), patch("children[0].properties.value", SECRET)],
        [node("card", node("input", name="user")), patch("children[0].value", "kept")],
    ],
)
@pytest.mark.parametrize("carrier", [lambda sent: status("input-required", sent), artifact])
def test_the_value_is_masked_and_nothing_else_changes(admin_client, agent, sent, carrier):
    task = report(agent, carrier(part(sent)))
    bodies = given_out(admin_client, task)
    assert not any(SECRET in body for body in bodies)
    detail = json.loads(bodies[0])
    (content,) = detail["messages"] + detail["artifacts"]
    assert content["parts"] == [part(json.loads(json.dumps(sent).replace(SECRET, MASK)))]


def test_it_stays_masked_in_other_tasks_and_once_its_field_is_gone(admin_client, agent):
    def say(task, sent):
        event = status("completed", part(sent), task=task)
        event["statusUpdate"]["contextId"] = "ours"
        return report(agent, event)

    say("asks", bound("/token"))
    echoes = say("echoes", [data({"token": SECRET})])
    say("thanks", [create(), column(text("thanks", "Thanks"))])
    assert echoes.conversation.entries.filter(kind="surface").count() == 1
    assert not any(SECRET in body for body in given_out(admin_client, echoes))
    assert MASK in str(admin_client.get(f"/api/tasks/{echoes.pk}").json())


def test_it_is_masked_in_a_message_without_a_task(admin_client, agent):
    report(agent, {"message": message(part(bound("/token", data({"token": SECRET}))))})
    shown = admin_client.get(f"/api/conversations/{agent.conversations.get().pk}").json()
    assert shown["messages"][0]["parts"] == [part(bound("/token", data({"token": MASK})))]


words = st.sampled_from(["value", "path", "properties", "type", "password", "token", "0", "/", ""])
values = st.recursive(
    st.none() | st.integers() | words,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=3),
    max_leaves=10,
)


@given(values | st.builds(data, values, values) | st.builds(patch, values, values))
def test_masking_takes_any_message_and_is_complete_at_once(sent):
    masker = Masker([("surface", "s", ["/token", "*/token"]), ("tree", "", ["value"])])
    once = masker.masked(sent)
    assert masker.masked(once) == once
    assert once == sent or MASK in json.dumps(once, ensure_ascii=False)
