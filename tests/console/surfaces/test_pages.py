"""Surfaces in pages, and presses as the browser posts them."""

import json

import pytest
from django.test import Client

from a2ui.nodes import MASK
from a2ui.surface.state import CAPABILITIES
from console.conversations.frames import Audience, Framer
from console.conversations.timeline import Scope
from taskbay.agents.access import give_grant
from taskbay.protocol.parts import TextPart
from taskbay.tasks.changes import changing
from taskbay.tasks.commands import outbox
from taskbay.tasks.commands.submit import Submission, send_again, submit
from taskbay.tasks.models import Command, Conversation, Delivery, Surface
from tests.a2ui.messages import (
    at,
    button,
    c,
    column,
    components,
    create,
    data,
    node,
    part,
    patch,
    text,
)
from tests.console.pages import main_of
from tests.tasks.events import artifact, message, report, snapshot, status

pytestmark = pytest.mark.one_profile

LOGIN = [
    create(sendDataModel=True),
    column(
        c("token", "TextField", label="Token", variant="obscured", value=at("/token")),
        *button("go", "Go", {"token": at("/token")}),
    ),
]
CARD = node(
    "card",
    node("text", content="Ship it?"),
    node("input", name="note", label="Note"),
    node("button", label="Go", action="approve"),
    node("button", label="Copy", action={"type": "copy", "text": "x"}),
    node("button", label="Hide", action={"type": "dismiss"}),
)


def page_of(client, task):
    return main_of(client.get(task.conversation.get_absolute_url()))


def pressing(client, task, **values):
    """A function that posts the last surface as it is now, with its button Go."""
    form = page_of(client, task).select("[data-surface]")[-1]
    posted = {each["name"]: each["value"] for each in form.select("input[name]")}
    for label in form.select("label[for]"):
        if label.text.strip() in values:
            posted[form.find(id=label["for"])["name"]] = values[label.text.strip()]
    (go,) = (each for each in form.select("button[name]") if each.text.strip() == "Go")
    posted["button"] = go["value"]
    return lambda by=client, **more: by.post(form["hx-post"], posted | more)


def sent():
    return outbox.message_of(Command.objects.get())


def disabled(page):
    return [each.text.strip() for each in page.select("[data-surface] button[disabled]")]


def test_every_official_example_draws_with_nothing_skipped(admin_client, agent, official_examples):
    for name, messages in official_examples.items():
        page = page_of(admin_client, report(agent, status("working", part(messages), task=name)))
        assert len(page.select("[data-surface] .surface-body > .ui")) == 1, name
        assert not page.select("[data-skipped], [data-view], .surface img, .surface a"), name


def test_a_surface_is_drawn_once_and_listed_by_the_api_as_data(admin_client, agent):
    task = report(
        agent, status("working", part(LOGIN)), status("input-required", "Sign in", part(CARD))
    )
    page = page_of(admin_client, task)
    assert len(page.select("[data-surface]")) == 2
    (beside,) = page.select("[data-view]")
    assert (beside["data-view"], "Sign in" in beside.text) == ("text", True)
    listed = admin_client.get(f"/api/tasks/{task.pk}").json()["messages"]
    assert [(each["kind"], each["parts"][-1]) for each in listed] == [
        ("surface", part(LOGIN)),
        ("question", part(CARD)),
    ]


def test_the_task_page_points_to_the_conversation(admin_client, agent):
    task = report(agent, status("input-required", part(CARD)))
    page = main_of(admin_client.get(task.get_absolute_url()))
    assert not page.select("[data-surface]")
    assert page.find("a", string="Open it in the conversation")


def test_a_finished_task_without_a_root_gets_a_notice(admin_client, agent):
    task = report(agent, status("completed", part([create(), components(text("t", "x"))])))
    assert "sent no root" in page_of(admin_client, task).select_one("[data-placeholder]").text


def test_the_reason_for_a_skipped_message_is_one_click_away(admin_client, agent):
    task = report(agent, status("working", part([CARD, patch("children[9].content", "x")])))
    details = page_of(admin_client, task).select_one("[data-surface] details")
    assert details.summary.text == "1 invalid message skipped"
    assert "nothing at “9”" in details.li.text


def test_text_is_markdown_without_links_images_or_html(admin_client, agent):
    source = "**a** [b](https://example.com) ![c](https://example.com/c.png) <i>d</i>"
    task = report(agent, status("working", part(node("text", content=source))))
    drawn = page_of(admin_client, task).select_one(".ui-text")
    assert drawn.decode_contents().strip() == "<p><strong>a</strong> b c &lt;i&gt;d&lt;/i&gt;</p>"


@pytest.mark.parametrize("label", ["-", "1.", "- Qty:", "2026. A good year", "***", "#"])
def test_a_short_label_is_not_taken_for_markdown(admin_client, agent, label):
    task = report(agent, status("working", part(node("text", content=label))))
    assert page_of(admin_client, task).select_one(".ui-text").decode_contents() == label


def test_no_style_class_or_script_comes_through(admin_client, agent):
    extras = dict.fromkeys(["style", "variant", "class", "onclick", "gap", "layout"], "leaked")
    tree = node(
        "container",
        node("text", content="a", **extras),
        node("badge", label="b", **extras),
        node("button", label="c", action="c", **extras),
        node("input", name="d", inputType="leaked", **extras),
        node("list", items=[{"text": "e", "icon": "leaked"}]),
        **extras,
    )
    page = page_of(admin_client, report(agent, status("working", part(tree))))
    surface = page.select_one("[data-surface]")
    assert len(surface.select(".ui")) == 6
    assert not surface.select("[data-placeholder]")
    assert "leaked" not in str(surface)


@pytest.mark.parametrize("media_type", ["application/a2ui+json", "application/json+a2ui"])
@pytest.mark.parametrize("in_list", [True, False])
def test_an_action_has_the_shape_and_type_that_the_agent_used(
    admin_client, agent, media_type, in_list
):
    parts = [part(each, media_type) for each in ([LOGIN] if in_list else LOGIN)]
    task = report(agent, status("input-required", *parts))
    assert pressing(admin_client, task)().status_code == 200
    (action,) = sent().parts
    assert (action.media_type, action.metadata) == (media_type, {"mimeType": media_type})
    assert isinstance(action.data, list) == in_list
    assert sent().task_id == "t"


def test_every_message_to_the_agent_declares_the_basic_catalog(admin, agent):
    task = report(agent, status("working"))
    submit(admin, Submission(agent=agent, task_id=task.pk, parts=(TextPart("Hi"),)))
    assert sent().metadata == {"a2uiClientCapabilities": CAPABILITIES}


def test_a_secret_reaches_the_agent_and_no_page(admin_client, agent):
    task = report(agent, status("input-required", part(LOGIN)))
    pressing(admin_client, task, Token="hunter2")()
    action = sent().parts[0].data
    assert action[0]["action"]["context"] == {"token": "hunter2"}
    assert sent().metadata["a2uiClientDataModel"]["surfaces"] == {"s": {"token": "hunter2"}}

    echo = message(part(action), id=sent().message_id, role="ROLE_USER")
    report(agent, snapshot("completed", history=[echo]))
    for path in (
        task.conversation.get_absolute_url(),
        f"/api/tasks/{task.pk}",
        f"/api/conversations/{task.conversation_id}",
        f"/api/commands/{sent().message_id}",
        f"/admin/tasks/command/{sent().message_id}/change/",
    ):
        response = admin_client.get(path)
        assert (response.status_code, "hunter2" in response.text) == (200, False), path
    assert MASK in page_of(admin_client, task).select_one(".sent").text


def test_sending_again_keeps_the_data_model_and_the_mask(admin, admin_client, agent):
    task = report(agent, status("input-required", part(LOGIN)))
    pressing(admin_client, task, Token="hunter2")()
    Command.objects.update(status=Delivery.FAILED)
    again = send_again(admin, first := Command.objects.get())
    assert (again.parts, again.metadata) == (first.parts, first.metadata)
    assert (again.entry.name, again.entry.parts) == ("Go", first.entry.parts)


def test_a_tree_that_comes_again_in_its_artifact_asks_again(admin_client, agent):
    card, asks = artifact(part(CARD)), status("input-required", "Ship?")
    task = report(agent, card, asks)
    pressing(admin_client, task)()
    report(agent, snapshot("working", artifacts={"a": [part(CARD)]}))
    assert [each.takes_input for each in Surface.objects.all()] == [False]
    report(agent, card, asks)
    assert [each.takes_input for each in Surface.objects.order_by("pk")] == [False, True]


def test_a_submit_is_bound_to_its_task_context_and_user(admin, admin_client, agent):
    other = report(agent, status("input-required", task="other"))
    asking = status("input-required", part(CARD))
    asking["statusUpdate"]["contextId"] = "ours"
    task = report(agent, asking)
    claims = {"taskId": other.pk, "threadId": "theirs", "action": "delete", "user": "someone"}
    pressing(admin_client, task, Note="Fine")(**claims)
    command = Command.objects.get()
    assert (command.task, command.user, sent().context_id) == (task, admin, "ours")
    (submitted,) = sent().parts
    assert submitted.media_type == "application/json"
    assert submitted.data == {
        "action": "approve",
        "params": {},
        "values": {"note": "Fine"},
        "threadId": "ours",
    }
    assert admin_client.session.session_key not in repr(sent())


def test_an_answered_tree_stays_as_the_person_saw_it(admin_client, agent):
    task = report(agent, status("input-required", part(CARD)))
    pressing(admin_client, task, Note="Fine")()
    report(agent, status("working", part(patch("children[0].content", "Shipping"))))
    answered, current = page_of(admin_client, task).select("[data-surface]")
    assert ("Ship it?" in answered.text, "Shipping" in current.text) == (True, True)
    assert "Answered by admin" in answered.text
    assert answered.select_one("input[type=text][disabled]")["value"] == "Fine"
    assert not current.select(".ui [disabled]")


def test_a_tree_opens_again_if_its_answer_never_arrives(admin_client, agent):
    task = report(agent, status("input-required", part(CARD)))
    pressing(admin_client, task)()
    with changing(task.conversation_id) as change:
        outbox.set_status(change, Command.objects.get(), Delivery.FAILED)
    assert pressing(admin_client, task)().status_code == 200


@pytest.mark.parametrize(
    ("event", "reason"),
    [
        (status("input-required", part(patch("children[2].action", "x"))), "went on"),
        (status("completed"), "already ended"),
        (status("working"), "went on"),
        (artifact(part(patch("children[2].action", "x"))), "changed this after you saw it"),
    ],
)
def test_a_stale_press_sends_nothing_and_says_why(admin_client, agent, event, reason):
    press = pressing(admin_client, report(agent, status("input-required", part(CARD))))
    report(agent, event)
    response = press()
    assert (response.status_code, Command.objects.count()) == (409, 0)
    assert reason in response.text


def test_a_press_counts_if_the_task_has_only_paused_since(admin_client, agent):
    press = pressing(admin_client, report(agent, status("working", part(CARD))))
    report(agent, status("input-required", "Well?"))
    assert press().status_code == 200


@pytest.mark.parametrize("drawn", [CARD, LOGIN])
def test_of_two_answers_one_wins_and_a_retry_is_the_same_answer(admin_client, agent, drawn):
    press = pressing(admin_client, report(agent, status("input-required", part(drawn))))
    assert [press(key=key).status_code for key in "aab"] == [200, 200, 409]
    assert Command.objects.count() == 1


def test_a_hold_is_explained(admin_client, agent):
    press = pressing(admin_client, report(agent, status("input-required", part(CARD))))
    Conversation.objects.update(hold="approval")
    response = press()
    assert (response.status_code, response.text) == (409, outbox.HELD)


def test_viewers_and_finished_tasks_lose_only_the_buttons_that_send(admin_client, agent, viewer):
    task = report(agent, status("input-required", part(CARD)))
    assert disabled(page_of(admin_client, task)) == []
    (reader := Client()).force_login(viewer)
    assert pressing(admin_client, task)(reader).status_code == 404
    give_grant(agent, viewer, "read")
    assert disabled(page_of(reader, task)) == ["Go"]
    assert pressing(reader, task)().status_code == 403
    report(agent, status("completed"))
    assert disabled(page_of(admin_client, task)) == ["Go"]


def test_text_that_no_page_can_carry_is_drawn_and_sent(admin_client, agent):
    odd = "x\x00y \ud83d"
    field = c(odd, "TextField", label=odd, value=at(f"/{odd}"))
    layout = column(field, text("t", at(f"/{odd}")), *button("go", "Go", {odd: at(f"/{odd}")}))
    messages = json.loads(
        json.dumps([create(), layout, data({odd: odd})]).replace('"s"', json.dumps(odd))
    )
    pressing(admin_client, task := report(agent, status("input-required", part(messages))))()
    assert sent().parts[0].data[0]["action"]["context"] == {odd: odd}
    assert "x\ufffdy \ufffd" in page_of(admin_client, task).text


def test_a_frame_carries_only_the_node_that_a_patch_changed(agent):
    report(agent, status("working", part(CARD)))
    framer = Framer()

    def frame(*events):
        audience = Audience(Conversation.objects.get().version, may_operate=True, joining=False)
        framer.frames(Scope(Conversation.objects.get()), [audience])
        report(agent, *events)
        return framer.frames(Scope(Conversation.objects.get()), [audience])[audience]

    def saying(words):
        return status("working", part(patch("children[0].content", words)))

    assert "Note" in frame(saying("one"))
    burst = frame(*(saying(f"step {number}") for number in range(300)))
    assert ("step 299" in burst, "Note" in burst) == (True, False)
    assert (burst.count("data-kept"), burst.count('data-op="place"')) == (4, 1)
