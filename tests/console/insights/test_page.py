import itertools
from datetime import timedelta

import pytest
from django.db.models import F

from console.insights.charts import duration
from taskbay.agents.access import give_grant
from taskbay.approvals.insights import Fate, insights_for
from taskbay.approvals.models import Approval
from taskbay.approvals.rules.models import Rule
from taskbay.tasks.models import Conversation
from tests.approvals.requests import ask, calls, program, rule, with_args
from tests.console.pages import main_of


@pytest.fixture
def deployer(db):
    return program()


@pytest.fixture
def called(deployer, admin):
    numbers = itertools.count()

    def called(tool, outcome="approve", **earlier):
        approval = ask(deployer, calls((tool, {"n": 1})), task=str(next(numbers)))
        if outcome and approval.is_pending:
            edit = {"action": with_args(approval, {"n": 2})} if outcome == "edit" else {}
            rule(admin, approval, outcome, **edit)
        made = F("created_at") - timedelta(**earlier)
        Approval.objects.filter(pk=approval.pk).update(created_at=made)

    return called


def allow(agent, when):
    Rule.objects.create(agent=agent, name="Allowed", when=when, then="approve", position=1)


def test_requests_are_counted_by_day_and_outcome(called, deployer, admin, admin_client):
    allow(deployer, 'tool == "read"')
    called("read")
    called("write", "reject")
    called("write", None)
    called("write", days=2)
    called("write", days=7)
    days = list(insights_for(admin, 7).days.values())
    today = {Fate.APPROVED_BY_RULE: 1, Fate.REJECTED: 1, Fate.PENDING: 1}
    assert days == [{}, {}, {}, {}, {Fate.APPROVED: 1}, {}, today]

    page = main_of(admin_client.get("/insights?days=7"))
    stacked = [(each["x"], each["y"], each["data-fate"]) for each in page.select(".day-chart rect")]
    assert stacked == [
        ("4.1", "2", "approved"),
        ("6.1", "2", "approved-by-rule"),
        ("6.1", "1", "rejected"),
        ("6.1", "0", "pending"),
    ]
    assert page.select_one(".figure").parent.text == "33% 1 of 3 decided requests"


def test_only_peoples_decisions_count_as_waits(called, deployer, admin, admin_client):
    allow(deployer, 'tool == "read"')
    called("read")
    called("write", None, days=3)
    for minutes in 61, 125, 1500:
        called("write", minutes=minutes)
    row = main_of(admin_client.get("/insights")).select(".waits td")
    assert [cell.text for cell in row] == ["Deployer", "3", "2h 5m", "1d 1h"]


def test_a_tool_is_a_candidate_until_it_is_edited_rejected_or_ruled(
    called, deployer, admin, admin_client
):
    for tool in ["a&b", "edited", "rejected", "ruled"] * 5 + ["seldom"] * 4:
        called(tool)
    called("edited", "edit")
    called("rejected", "reject")
    allow(deployer, 'tool == "ruled"')
    called("ruled")
    (link,) = main_of(admin_client.get("/insights")).select("[aria-labelledby=candidates] a")
    assert main_of(admin_client.get(link["href"])).select('[value="a&b"]')


def test_it_counts_only_what_its_reader_may_read(called, deployer, operator, admin, client):
    called("write")
    client.force_login(operator)
    assert "No approval requests" in main_of(client.get("/insights")).text
    assert client.get(f"/insights?agent={deployer.pk}").status_code == 400
    give_grant(deployer, operator, "read")
    assert "1 in all" in main_of(client.get(f"/insights?agent={deployer.pk}")).text
    Conversation.objects.update(private=True, started_by=admin)
    assert "No approval requests" in main_of(client.get("/insights")).text


@pytest.mark.parametrize(
    ("seconds", "words"),
    [(0.2, "0s"), (59.6, "1m"), (61, "1m 1s"), (3605, "1h"), (90_061, "1d 1h")],
)
def test_a_duration_has_its_two_largest_units(seconds, words):
    assert duration(timedelta(seconds=seconds)) == words
