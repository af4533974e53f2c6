from unittest.mock import AsyncMock

import pytest
from bs4 import BeautifulSoup
from channels.layers import get_channel_layer

from taskbay.agents.access import give_grant
from taskbay.approvals.models import Policy
from taskbay.inbox.items import INBOX_GROUP
from taskbay.tasks.commands import mailbox
from tests.approvals.requests import REFUND, SHIP, ask, confirmation, program, request, rule
from tests.console.pages import main_of, words
from tests.tasks.events import report, status


@pytest.fixture
def agent(db):
    return program()


def post(client, approval, outcome, **fields):
    body = {"outcome": outcome, "revision": 1} | fields
    response = client.post(f"/approvals/{approval.pk}/decide", body)
    approval.refresh_from_db()
    return response.status_code, BeautifulSoup(response.content, "html.parser")


def test_the_conversation_shows_a_card_and_says_that_it_is_held(agent, admin_client):
    approval = ask(agent, "May I?", request())
    page = main_of(admin_client.get(approval.conversation.get_absolute_url()))
    assert page.select_one(".approval-card a")["href"] == f"/approvals/{approval.pk}"
    assert "blocks this conversation" in words(page.select_one("#status"))
    assert not page.select(".question [data-view=json]")


def test_every_badge_says_that_the_task_needs_approval(agent, admin_client):
    approval = ask(agent, "May I?", request())
    subjects = approval.conversation, approval.task, agent
    for url in "/conversations", "/tasks", *(each.get_absolute_url() for each in subjects):
        badges = main_of(admin_client.get(url)).select("[data-state]")
        assert {words(badge) for badge in badges} == {"Needs approval"}, url


def test_the_access_tab_says_who_decides_and_leads_to_the_policy(agent, admin_client):
    def section():
        page = main_of(admin_client.get(f"/agents/{agent.pk}/access"))
        found = page.select_one("[aria-labelledby=policy]")
        assert found.a["href"] == f"/agents/{agent.pk}/policy"
        return words(found)

    assert "One person is enough" in section()
    Policy.objects.create(agent=agent, two_people=True)
    assert "Two people must agree" in section()


def test_an_invalid_request_is_data_with_the_reason(agent, admin_client):
    task = report(agent, status("input-required", request(risk="extreme")))
    page = main_of(admin_client.get(task.conversation.get_absolute_url()))
    assert page.select("[data-view=json]")
    assert "Not an approval request: request.risk must be one of" in words(page)


def test_the_action_is_shown_whole_and_as_text(agent, admin_client):
    text = "<b>Pay</b> \u202e001\u200b\0\ud83d\U000e0041" + "\nline" * 500 + "\nthe end"
    approval = ask(agent, request(SHIP | {"text": text, "data": {"n": 1234567890123456789}}))
    page = main_of(admin_client.get(approval.get_absolute_url()))
    message, data = (each.text.strip() for each in page.select(".proposal dd"))
    assert message.startswith("<b>Pay</b> ⟦U+202E⟧001⟦U+200B⟧⟦U+0000⟧⟦U+D83D⟧⟦U+E0041⟧\nline")
    assert (message.count("line"), "1234567890123456789" in data) == (500, True)
    assert "invisible or change the direction" in words(page)


def test_an_edit_changes_only_what_was_touched_and_shows_as_a_diff(agent, admin_client):
    values = {"invoice": 1234567890123456789, "amount": 40, "note": "a\nb"}
    approval = ask(agent, request(REFUND | {"values": values}))
    fields = {"field-0": "1234567890123456789", "field-1": "900", "field-2": "ab"}
    code, page = post(admin_client, approval, "edit", rationale="Half", **fields)
    assert (code, page.select_one("[aria-invalid]")["value"]) == (400, "900")
    assert page.select_one("#rationale").text == "Half"

    post(admin_client, approval, "edit", **fields | {"field-1": "20"})
    assert approval.latest.action["values"] == values | {"amount": 20}
    (diff,) = main_of(admin_client.get(approval.get_absolute_url())).select(".diff")
    assert [each.text for each in diff.select("figcaption, del, ins")] == ["Amount", "40", "20"]


def test_an_edit_keeps_an_empty_text_that_was_proposed(agent, admin_client):
    approval = ask(agent, request(REFUND | {"values": {"invoice": 1, "amount": 40, "note": ""}}))
    post(admin_client, approval, "edit", **{"field-0": "1", "field-1": "20", "field-2": ""})
    assert approval.latest.action["values"] == {"invoice": 1, "amount": 20, "note": ""}


def test_a_message_and_its_data_can_be_edited(agent, admin_client):
    approval = ask(agent)
    code, page = post(admin_client, approval, "edit", **{"field-0": "Go", "field-1": "{oops"})
    assert (code, "Not valid JSON" in page.select_one(".field-error").text) == (400, True)
    post(admin_client, approval, "edit", **{"field-0": "Go\r\nnow", "field-1": '{"n": 1}'})
    assert approval.latest.action == {"kind": "send_message", "text": "Go\nnow", "data": {"n": 1}}


def test_a_call_is_unticked(agent, admin_client):
    approval = ask(agent, confirmation("a", order="A1"), confirmation("b", order="B2"))
    post(admin_client, approval, "edit", **{"field-1": "on"})
    assert [call["confirmed"] for call in approval.latest.action["calls"]] == [False, True]


def test_a_rejection_needs_a_reason(agent, admin_client):
    approval = ask(agent)
    assert post(admin_client, approval, "reject", rationale=" ")[0] == 400
    assert post(admin_client, approval, "reject", rationale="No\0")[0] == 302
    assert (approval.status, approval.command.rationale) == ("rejected", "No\0")
    assert "No⟦U+0000⟧" in words(main_of(admin_client.get(approval.get_absolute_url())))


def test_a_person_reaches_a_newer_revision_only_by_being_told(agent, admin_client, operator):
    give_grant(agent, operator, "operate")
    Policy.objects.create(agent=agent, two_people=True)
    rule(operator, approval := ask(agent), "edit", action={"text": "Ship build 43"})
    for outcome, expected in ("reject", (400, "1")), ("approve", (409, "2")):
        code, page = post(admin_client, approval, outcome)
        assert (code, page.select_one("[name=revision]")["value"]) == expected
    assert approval.status == "pending"


def test_two_approvals_that_count_again_can_be_finished(agent, admin, admin_client, operator):
    grant = give_grant(agent, operator, "operate")
    Policy.objects.create(agent=agent, two_people=True)
    rule(operator, approval := ask(agent))
    grant.delete()
    rule(admin, approval)
    before = main_of(admin_client.get(approval.get_absolute_url()))
    give_grant(agent, operator, "operate")
    after = main_of(admin_client.get(before.select_one("#approval")["hx-get"]))
    assert [len(page.select("[value=approve]")) for page in (before, after)] == [0, 1]
    assert "needs a second person" not in words(after)
    assert (post(admin_client, approval, "approve")[0], approval.status) == (302, "approved")


def test_the_page_can_be_read_again_until_the_decision_has_arrived(agent, admin, admin_client):
    rule(admin, approval := ask(agent))
    page = main_of(admin_client.get(approval.get_absolute_url()))
    assert "Not yet collected" in words(page.select_one("[data-delivery]"))
    again = page.select_one("#approval")["hx-get"]
    assert admin_client.get(again).status_code == 204
    mailbox.collect(agent, 0)
    page = main_of(admin_client.get(again))
    assert "Delivered to the agent" in words(page.select_one("[data-delivery]"))
    assert not page.select("[hx-get]")


def test_a_viewer_reads_but_is_offered_no_decision(agent, client, viewer):
    give_grant(agent, viewer, "read")
    client.force_login(viewer)
    approval = ask(agent)
    assert not main_of(client.get(approval.get_absolute_url())).select("form")
    assert post(client, approval, "approve")[0] == 403


def test_a_delivery_wakes_open_pages(agent, admin, monkeypatch, django_capture_on_commit_callbacks):
    rule(admin, ask(agent))
    layer = get_channel_layer()
    monkeypatch.setattr(layer, "group_send", sent := AsyncMock(wraps=layer.group_send))
    with django_capture_on_commit_callbacks(execute=True):
        mailbox.collect(agent, 0)
    assert INBOX_GROUP in [
        group for call in sent.await_args_list for group in call.args[1]["groups"]
    ]
