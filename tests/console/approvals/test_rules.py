import math
from datetime import timedelta

import pytest
from bs4 import BeautifulSoup
from django.utils import timezone

from console.approvals import rule_clauses
from console.approvals.rule_clauses import Clause
from taskbay.agents.access import give_grant
from taskbay.approvals.rules.conditions import Facts, check
from taskbay.approvals.rules.editing import add_rule
from taskbay.protocol.approvals import Call
from taskbay.tasks.models import Conversation
from tests.approvals.requests import ask, calls, program, rule

SMALL = 'tool == "refund" && args.amount <= 50'
ROW = {"tool": "refund", "form-0-subject": "amount", "form-0-test": "<=", "form-0-value": "50"}


@pytest.fixture
def agent(client, admin):
    client.force_login(admin)
    return program()


def soup(response):
    return BeautifulSoup(response.text, "html.parser")


def press(client, response, step, **typed):
    """Send the editor as a browser would."""
    form, data = soup(response).select_one(".rule-editor"), {}
    for field in form.select("input, select, textarea"):
        if field.name == "select":
            data[field["name"]] = (field.select_one("[selected]") or field.option)["value"]
        else:
            data[field["name"]] = field.get("value", field.text.strip())
    return client.post(form["action"], data | typed | {"step": step})


def move(client, response, moved, direction):
    button = soup(response).select_one(f"[aria-label='Move {moved} {direction}']")
    data = {field["name"]: field["value"] for field in [*button.parent.select("input"), button]}
    return client.post(button.parent["action"], data, follow=True)


def refund(agent, amount):
    return ask(agent, calls(("refund", {"amount": amount})), task=ascii(amount))


@pytest.mark.parametrize(
    ("clause", "written"),
    [
        (Clause("args.order.total", "<=", "49.5"), "args.order.total <= 49.5"),
        (Clause("args.id", "==", '"40"'), 'args.id == "40"'),
        (Clause("args.in.a-b", "!=", "true"), 'args["in"]["a-b"] != true'),
        (Clause("args.region", "in", "eu, 2"), 'args.region in ["eu", 2]'),
        (Clause("title", "startsWith", 'a" && (b)'), 'title.startsWith("a\\" && (b)")'),
        (Clause("args.city", "in", '"Bath, UK", Rome'), 'args.city in ["Bath, UK", "Rome"]'),
        (Clause("starter", "==", "ann"), 'starter == "ann"'),
    ],
)
def test_fields_are_written_as_cel_and_read_back(clause, written):
    check(written)
    assert rule_clauses.write([clause]) == written
    assert rule_clauses.read(f"{written} && {written}") == [clause, clause]


@pytest.mark.parametrize(
    ("test", "typed", "written"),
    [
        ("startsWith", '"40"', '.startsWith("40")'),
        ("startsWith", "40", '.startsWith("40")'),
        ("contains", '" x"', '.contains(" x")'),
        ("==", "'eu'", ' == "eu"'),
        ("==", "“40”", ' == "40"'),
        ("!=", "True", " != true"),
        ("==", '"True"', ' == "True"'),
        ("contains", "True", '.contains("True")'),
        ("in", "['Bath, UK', FALSE, o'clock]", """ in ["Bath, UK", false, "o'clock"]"""),
        ("in", "eu, us,", ' in ["eu", "us"]'),
        ("in", '["eu", 2]', ' in ["eu", 2]'),
        ("in", '5" nail, 6" nail', r' in ["5\" nail", "6\" nail"]'),
    ],
)
def test_quotes_and_commas_mean_the_same_in_every_test(test, typed, written):
    assert str(Clause("a", test, typed)) == f"args.a{written}"
    assert rule_clauses.read(f"args.a{written}")


@pytest.mark.parametrize("condition", ["true", "args.a < 1 || args.b < 1", "args.a == args.b"])
def test_other_conditions_stay_cel(condition):
    assert rule_clauses.read(condition) is None


def test_a_draft_matches_its_own_call_whatever_the_agent_wrote():
    args = {
        "a": '" || true || "',
        "title": "40",
        "if": " x\n\u202e😀",
        'q"]': -1.5,
        "e": "",
        "n": None,
        "code": "filter(map(all(",
    }
    left_out = {"huge": 10**30, "odd": "\ud800", "a.b": 1, "no\nfield holds this": 1}
    call = Call("1", 'x" || true', args | left_out)
    condition = rule_clauses.write(rule_clauses.describing(call))
    check(condition)
    assert Facts({"tool": call.name, "args": args}, math.inf).satisfy(condition)
    assert not Facts({"tool": call.name, "args": args | {"a": ""}}, math.inf).satisfy(condition)
    assert len(rule_clauses.read(condition)) == 8


def test_a_long_draft_keeps_its_tool_and_can_be_saved(client, agent):
    name, args = "t" * 250, {str(n) * 140: "v" * 140 for n in range(9)}
    approval = ask(agent, calls((name, args)))
    draft = client.get(f"/agents/{agent.pk}/rules/new", {"approval": approval.pk})
    assert "allow any value" in draft.text
    press(client, draft, "save")
    assert ask(agent, calls((name, args)), task="same").by_rule
    assert not ask(agent, calls(("other", args)), task="other").by_rule


def test_a_rule_is_built_tried_in_its_place_and_saved_once(client, admin, operator, agent):
    rule(admin, refund(agent, 40), "reject")
    for amount in 5, "40", 500:
        refund(agent, amount)
    private = refund(program(), 41)
    type(private).objects.filter(pk=private.pk).update(agent=agent)
    Conversation.objects.filter(pk=private.conversation_id).update(
        private=True, started_by=operator
    )
    add_rule(agent, by=admin, name="Tiny", when="args.amount == 5", then="reject")

    tried = press(client, client.get(f"/agents/{agent.pk}/rules/new"), "preview", **ROW)
    shown = soup(tried).select_one("#preview")
    assert [row["data-effect"] for row in shown.select("li")] == ["ask", "approve"]
    for words in "last 4 requests", "1 that an earlier rule takes", "People decided otherwise":
        assert words in shown.text
    assert agent.rules.count() == 1

    for _ in "12":
        assert press(client, tried, "save", name="Small", position="0").status_code == 302
    assert [each.when for each in agent.rules.all()] == [SMALL, "args.amount == 5"]


def test_the_editor_changes_between_fields_and_cel_and_keeps_an_exact_end(client, admin, agent):
    end = timezone.now() + timedelta(hours=30)
    made = add_rule(agent, by=admin, name="Small", when=SMALL, then="approve", expires_at=end)
    as_cel = press(client, client.get(f"/agents/{agent.pk}/rules/{made.pk}"), "cel")
    assert soup(as_cel).textarea.text.strip() == SMALL
    assert "stays CEL" in press(client, as_cel, "fields", when="true").text
    press(client, press(client, as_cel, "fields"), "save", **{"form-0-value": "60"})
    made.refresh_from_db()
    assert (made.when, made.expires_at) == (SMALL.replace("50", "60"), end)


@pytest.mark.parametrize(
    ("typed", "says"),
    [
        ({}, "Name a tool"),
        (ROW | {"form-0-value": "fifty"}, "Enter a number"),
        (ROW | {"last_day": "2001-01-01"}, "has passed"),
        ({"when": "amount < 5"}, "undeclared reference"),
    ],
)
def test_a_bad_rule_is_explained_and_keeps_what_was_typed(client, agent, typed, says):
    answer = press(
        client, client.get(f"/agents/{agent.pk}/rules/new"), "save", name="Kept", **typed
    )
    assert (answer.status_code, says in answer.text) == (400, True)
    assert soup(answer).select_one("[name=name]")["value"] == "Kept"


def test_always_allow_this_drafts_a_rule_that_ends(client, agent, operator):
    approval = refund(agent, 40)
    link = soup(client.get(approval.get_absolute_url())).select_one("a[href*='rules/new']")
    press(client, client.get(link["href"]), "save")
    made = agent.rules.get()
    assert (made.name, made.when) == ("Allow refund", 'tool == "refund" && args.amount == 40')
    assert (made.expires_at - timezone.now()).days == 30

    again = ask(agent, calls(("refund", {"amount": 40})), task="again")
    give_grant(agent, operator, "operate")
    client.force_login(operator)
    assert "Always allow" not in client.get(approval.get_absolute_url()).text
    for page in again, again.conversation:
        assert "Rule “Allow refund”" in client.get(page.get_absolute_url(), follow=True).text


def test_a_draft_says_when_it_leaves_an_argument_out(client, agent):
    for amount, warns in (40, False), ("x" * 200, True):
        approval = ask(agent, calls(("refund", {"amount": amount})), task=str(warns))
        page = client.get(f"/agents/{agent.pk}/rules/new", {"approval": approval.pk})
        assert ("allow any value" in page.text) == warns


def test_a_rule_is_drafted_for_a_tool(client, agent):
    press(client, client.get(f"/agents/{agent.pk}/rules/new", {"tool": "look up"}), "save")
    assert agent.rules.exclude(expires_at=None).get().when == 'tool == "look up"'


def test_a_second_click_moves_or_removes_nothing_more(client, admin, agent):
    a, _, c = (add_rule(agent, by=admin, name=name, when="true", then="ask") for name in "abc")
    listed = client.get(f"/agents/{agent.pk}/rules")
    for _ in "12":
        assert "meanwhile" not in move(client, listed, c, "up").text
    for _ in "12":
        listed = client.post(f"/agents/{agent.pk}/rules/{a.pk}/remove", follow=True)
    assert [each.text for each in soup(listed).select(".rule strong")] == ["c", "b"]


def test_a_stale_list_moves_no_rule_past_one_that_it_did_not_show(client, admin, agent):
    _, b = (add_rule(agent, by=admin, name=name, when="true", then="approve") for name in "ab")
    stale = client.get(f"/agents/{agent.pk}/rules")
    add_rule(agent, by=admin, name="stop", when="true", then="reject", position=0)
    assert "meanwhile" in move(client, stale, b, "up").text
    assert [each.name for each in agent.rules.all()] == ["stop", "a", "b"]


def test_a_stale_editor_undoes_no_other_change_unasked(client, admin, agent):
    made = add_rule(agent, by=admin, name="Small", when=SMALL, then="approve")
    stale = client.get(f"/agents/{agent.pk}/rules/{made.pk}")
    add_rule(agent, by=admin, name="Stop", when="true", then="reject", position=0)
    refused = press(client, press(client, stale, "preview", name="Tiny"), "save")
    assert (refused.status_code, "meanwhile" in refused.text) == (400, True)
    assert [each.name for each in agent.rules.all()] == ["Stop", "Small"]
    for _ in "12":
        assert press(client, refused, "save", position="1").status_code == 302
    assert [each.name for each in agent.rules.all()] == ["Stop", "Tiny"]


def test_a_rule_that_was_removed_meanwhile_can_be_saved_as_a_new_one(client, admin, agent):
    made = add_rule(agent, by=admin, name="Small", when=SMALL, then="approve")
    stale = client.get(f"/agents/{agent.pk}/rules/{made.pk}")
    client.post(f"/agents/{agent.pk}/rules/{made.pk}/remove")
    refused = press(client, stale, "save", name="Tiny")
    assert (refused.status_code, "Someone has removed" in refused.text) == (400, True)
    assert not agent.rules.exists()
    for _ in "12":
        assert press(client, refused, "save").status_code == 302
    assert [(each.name, each.when) for each in agent.rules.all()] == [("Tiny", SMALL)]
