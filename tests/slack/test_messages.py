"""What Slack is shown."""

import json

import pytest
from django.utils import timezone

from taskbay.approvals.decisions import expire
from taskbay.approvals.models import Approval, Policy
from taskbay.approvals.rules.editing import add_rule
from taskbay.protocol.parts import RawPart, TextPart
from taskbay.slack.installation import set_route
from taskbay.slack.models import Message
from taskbay.tasks.commands.submit import Submission, submit
from tests.approvals.requests import REFUND, SHIP, ask, confirmation, request, rule, say
from tests.slack.presses import CHANNEL, buttons, nodes, words
from tests.slack.questions import choice_form
from tests.tasks.events import report, status

MARKUP = (
    "<!channel> <@U123> @here #general <https://evil.example|bank> www.evil.example :smile: *b*"
)


def test_an_approval_arrives_whole_with_buttons(agent, slack, send):
    approval = ask(agent, request(SHIP | {"data": {"build": "42"}}, summary="Tested", risk="high"))
    send()
    assert len(slack.messages) == 1
    assert slack.last["text"] == "Deployer asks for an approval"
    for shown in "Release", "Tested", "Ship build 42", '"build": "42"', "high risk":
        assert shown in words(slack.last)
    assert list(buttons(slack.last)) == ["Approve", "Reject…"]
    assert f"http://testserver/approvals/{approval.pk}" in json.dumps(slack.last)


@pytest.mark.parametrize(
    ("part", "shown"),
    [(request(REFUND), "1234567890123456789"), (confirmation("c", amount=40), '"amount": 40')],
)
def test_values_and_calls_are_shown_exactly(agent, slack, send, part, shown):
    ask(agent, part)
    send()
    assert shown in words(slack.last)


def test_without_leave_there_is_only_a_headline_and_a_link(agent, admin, slack, send):
    set_route(agent, CHANNEL, shows_content=False, by=admin)
    approval = ask(agent, request(SHIP | {"text": "Secret"}, title="Secret", summary="Secret"))
    report(agent, status("input-required", "Secret", choice_form(["Secret"]), task="other"))
    send()
    rule(admin, approval, "reject", rationale="Secret")
    send()
    assert len(slack.messages) == 2
    assert "Secret" not in json.dumps(slack.calls)
    assert not buttons(slack.calls[0][1]) | buttons(slack.calls[1][1])


def test_an_agents_words_stand_only_where_slack_parses_nothing(agent, slack, send):
    agent.name = MARKUP[:60]
    agent.save()
    ask(agent, request(SHIP | {"text": MARKUP}, title=MARKUP, summary=MARKUP))
    report(agent, status("input-required", MARKUP, choice_form(["<!here>", "a.co"]), task="other"))
    send()
    assert len(slack.messages) == 2
    for message in slack.messages.values():
        assert MARKUP in words(message)
        assert {message["unfurl_links"], message["unfurl_media"], message["mrkdwn"]} == {False}
        elsewhere = (each for each in nodes(message) if each.get("type") != "text")
        texts = [each["text"] for each in elsewhere if isinstance(each.get("text"), str)]
        assert set("".join(texts)).isdisjoint("<>@#:.*")
        urls = [each["url"] for each in nodes(message) if "url" in each]
        assert [url.split("/")[2] for url in urls] == ["testserver"]


def test_hidden_characters_are_shown_by_their_codes(agent, slack, send):
    ask(agent, request(SHIP | {"text": "Pay\u202e001\u200b\ud800", "data": "\U000e0041"}))
    send()
    assert "Pay⟦U+202E⟧001⟦U+200B⟧⟦U+D800⟧" in words(slack.last)
    assert "⟦U+E0041⟧" in words(slack.last)


@pytest.mark.parametrize(
    "parts",
    [
        [request(SHIP | {"text": "x" * 3001})],
        [request(SHIP | {"text": "\u200b" * 400})],
        [request(SHIP | {"text": "語" * 2500})],
        [request(SHIP | {"text": "x" * 2900, "data": "x" * 2900}, summary="x" * 2900)],
        [confirmation(str(number)) for number in range(60)],
        ["x" * 3001, choice_form(["a", "b"])],
        [choice_form([str(number) for number in range(26)])],
    ],
)
def test_what_is_too_long_gets_a_link_and_no_buttons(agent, slack, send, parts):
    ask(agent, *parts)
    send()
    assert "too long" in words(slack.last)
    assert not buttons(slack.last)
    assert slack.refusals == []


def test_the_longest_that_is_shown_has_room_for_the_longest_reason(agent, admin, slack, send):
    long = request(SHIP | {"text": "x" * 3000, "data": "x" * 2900}, summary="x" * 1000)
    approval = ask(agent, long)
    send()
    assert buttons(slack.last)
    rule(admin, approval, "reject", rationale="😀" * 5000)
    send()
    assert "Rejected by admin" in words(slack.last)
    assert slack.refusals == []


def test_a_limit_that_only_slack_knows_takes_the_buttons_too(agent, slack, send):
    slack.most_json = 2000
    ask(agent, request(SHIP | {"text": "x" * 2000}))
    send()
    assert "too long" in words(slack.last)
    assert not buttons(slack.last)


def test_the_message_follows_an_edit_and_each_signature(agent, admin, operator, slack, send):
    Policy.objects.create(agent=agent, two_people=True)
    approval = ask(agent)
    send()
    rule(admin, approval, "edit", action={"text": "Ship build 43"})
    send()
    assert "Edited by admin (revision 2). Approved so far by admin" in words(slack.last)
    assert "build 43" in words(slack.last)
    assert "build 42" not in words(slack.last)
    rule(operator, approval, revision=2)
    send()
    assert "Approved by admin, operator." in words(slack.last)
    assert (len(slack.messages), buttons(slack.last)) == (1, {})


@pytest.mark.parametrize("ending", ["Expired", "Superseded"])
def test_the_message_says_how_a_request_ended(agent, slack, send, ending):
    approval = ask(agent)
    send()
    if ending == "Expired":
        Approval.objects.update(expires_at=timezone.now())
        expire(approval)
    else:
        report(agent, status("completed"))
    send()
    assert ending in words(slack.last)
    assert (len(slack.messages), buttons(slack.last)) == (1, {})


def test_what_is_settled_before_it_is_posted_is_never_posted(agent, admin, slack, send):
    rule(admin, ask(agent))
    send()
    assert slack.calls == []
    assert not Message.objects.exclude(due_at=None)


def test_only_what_rules_leave_to_people_is_posted(agent, admin, slack, send):
    add_rule(agent, by=admin, name="Small", when="args.amount <= 50", then="approve")
    add_rule(agent, by=admin, name="Huge", when="args.amount > 9000", then="reject")
    add_rule(agent, by=admin, name="Other", when="args.amount > 50", then="ask", people=2)
    for amount in 40, 9999, 100:
        ask(agent, confirmation("c", amount=amount), task=str(amount))
    send()
    assert len(slack.calls) == 1
    assert "It needs two people." in words(slack.last)


def test_a_question_answered_in_the_console_loses_its_buttons(agent, admin, slack, send):
    task = report(agent, status("input-required", "Where?", choice_form(["EU", "US"])))
    send()
    assert list(buttons(slack.last)) == ["EU", "US"]
    say(admin, agent, task_id=task.pk)
    send()
    assert "Answered by admin" in words(slack.last)
    assert not buttons(slack.last)


@pytest.mark.parametrize(
    "parts",
    [["Why?"], [], ["Is this file right?", {"raw": "eA=="}, choice_form(["Yes", "No"])]],
)
def test_a_question_that_a_press_cannot_answer_has_only_its_link(agent, slack, send, parts):
    report(agent, status("input-required", *parts))
    send()
    assert slack.last["text"] == "Deployer has a question"
    assert not buttons(slack.last)


@pytest.mark.parametrize("labels", [["x" * 25, "b"], ["a", "a "], ["a\u3164", "b"]])
def test_choices_that_a_button_cannot_show_are_listed(agent, slack, send, labels):
    report(agent, status("input-required", choice_form(labels)))
    send()
    assert list(buttons(slack.last)) == ["Choice 1", "Choice 2"]
    assert f"Choice 2\n{labels[1]}" in words(slack.last)


def test_a_reply_with_a_file_cannot_be_approved_unseen(agent, admin, slack, send):
    Policy.objects.create(agent=agent, every_reply=True)
    task = report(agent, status("input-required", "Which?"))
    send()
    parts = TextPart("This"), RawPart(b"x", filename="a.txt")
    submit(admin, Submission(agent=agent, task_id=task.pk, parts=parts))
    send()
    question, approval = slack.messages.values()
    assert "Answered by admin. The answer needs approval." in words(question)
    assert "It has a file" in words(approval)
    assert not buttons(approval)


@pytest.mark.parametrize(("channel", "content"), [(CHANNEL, False), ("C0OTHER", True), ("", True)])
def test_open_requests_lose_their_content_with_their_route(
    agent, admin, slack, send, channel, content
):
    ask(agent)
    send()
    set_route(agent, channel, shows_content=content, by=admin)
    send()
    assert "Ship" not in json.dumps(slack.last)
    assert (len(slack.messages), buttons(slack.last)) == (1, {})
