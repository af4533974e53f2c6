from datetime import UTC, datetime, timedelta
from io import StringIO

import pytest
from bs4 import BeautifulSoup
from django.core.management import CommandError, call_command
from django.test import Client
from django.utils import timezone

from taskbay.accounts.models import ApiToken, Scope, User
from taskbay.accounts.tokens import days_from_now, issue_token, user_for_token
from taskbay.agents.models import Agent
from taskbay.approvals.decisions import Verdict, decide
from taskbay.audit.models import Record
from taskbay.errors import Forbidden
from taskbay.protocol.extensions import APPROVAL, APPROVAL_TYPE
from taskbay.protocol.parts import TextPart
from taskbay.tasks.commands.submit import Submission, submit
from taskbay.web.lookout import Caller, access_marks
from tests.tasks.events import report, status


def test_a_token_is_rotated_by_adding_one_and_revoking_the_other(operator):
    old, new = issue_token(operator, "spring"), issue_token(operator, "autumn")
    call_command("token", "revoke", "operator", label="spring")
    assert (user_for_token(old), user_for_token(new)) == (None, operator)
    with pytest.raises(CommandError, match="Labels: 'autumn'"):
        call_command("token", "revoke", "operator", label="spring")


def added(*arguments):
    call_command("token", "add", *arguments, stdout=(out := StringIO()))
    return user_for_token(out.getvalue().strip()).token


def days_left(token):
    return round((token.expires_at - timezone.now()) / timedelta(days=1))


def test_the_command_narrows_a_token_only_if_asked_to(operator):
    whole = added("operator")
    assert (whole.scopes, whole.expires_at) == (None, None)
    narrow = added("operator", "--scope=send", "--scope=read", "--scope=send", "--expires-days=3")
    assert (narrow.scopes, days_left(narrow)) == (["read", "send"], 3)
    assert Record.objects.latest("pk").detail["scopes"] == ["read", "send"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["add", "operator", "--scope=write"], "invalid choice"),
        (["add", "operator", "--expires-days=0"], "from 1 to 3650"),
        (["add", "operator", "--expires-days=99999999999"], "from 1 to 3650"),
        (["revoke", "operator", "--scope=read"], "--label alone"),
    ],
)
def test_the_command_refuses_bad_limits(operator, arguments, message):
    issue_token(operator)
    with pytest.raises(CommandError, match=message):
        call_command("token", *arguments)
    assert operator.tokens.count() == 1


def bearing(token):
    return Client(headers={"Authorization": f"Bearer {token}"})


def test_an_expired_token_says_so_and_its_streams_are_woken(operator):
    token, caller = issue_token(operator, expires_at=days_from_now(1)), Caller(operator.pk, None)
    before = access_marks([caller])
    operator.tokens.update(expires_at=datetime(2020, 1, 31, 9, tzinfo=UTC))
    assert access_marks([caller]) != before
    message = bearing(token).get("/api/me").json()["error"]["message"]
    assert message == "That API token expired at 2020-01-31 09:00 UTC."
    assert operator.tokens.get().last_used_at is None


def test_a_token_makes_none_that_can_do_more_or_lives_longer(admin, operator):
    client = bearing(issue_token(admin, scopes=["read", "admin"], expires_at=days_from_now(5)))

    def make(path="/api/me/tokens", **limits):
        return client.post(path, {"label": "Child", **limits}, content_type="application/json")

    for path in "/api/me/tokens", f"/api/users/{operator.pk}/tokens":
        assert make(path, scopes=["decide"]).json()["error"]["code"] == "insufficient_scope"
        child = ApiToken.objects.get(pk=make(path, expiresDays=30).json()["id"])
        assert (child.scopes, days_left(child)) == (["read", "admin"], 5)
    child = ApiToken.objects.get(pk=make(scopes=["read"], expiresDays=2).json()["id"])
    assert (child.scopes, days_left(child)) == (["read"], 2)
    assert make(scopes=[]).status_code == 400


def test_no_scope_gives_more_than_the_role(operator):
    response = bearing(issue_token(operator, scopes=Scope.values)).get("/api/users")
    assert response.json()["error"]["code"] == "forbidden"


def test_sending_and_deciding_check_the_scope_whatever_the_way_in(admin, agent):
    agent.declared_extensions = [APPROVAL]
    agent.save()
    request = {"title": "Ship", "action": {"kind": "send_message", "text": "Ship it"}}
    asking = status("input-required", {"data": request, "mediaType": APPROVAL_TYPE})
    approval = report(Agent.objects.get(), asking).approvals.get()
    reader = user_for_token(issue_token(admin, scopes=["read", "admin"]))
    with pytest.raises(Forbidden, match="may not decide"):
        decide(reader, approval, Verdict(outcome="approve", revision=1))
    with pytest.raises(Forbidden, match="lacks the scope `send`"):
        submit(reader, Submission(agent=agent, parts=(TextPart("Hi"),)))
    decider = user_for_token(issue_token(admin, scopes=["decide"]))
    assert decide(decider, approval, Verdict(outcome="approve", revision=1)).username == "admin"


@pytest.mark.parametrize(("scope", "expected"), [("read", 200), ("send", 401)])
def test_metrics_need_a_token_that_reads(admin, scope, expected):
    assert bearing(issue_token(admin, scopes=[scope])).get("/metrics").status_code == expected


@pytest.mark.parametrize("path", ["/settings/tokens", "/admin/accounts/apitoken/add/"])
def test_a_token_from_a_page_expires_and_cannot_decide_unless_that_is_chosen(admin_client, path):
    def make(**fields):
        user = User.objects.get().pk
        page = admin_client.post(path, {"label": "Reports", "user": user, **fields})
        return page, ApiToken.objects.order_by("pk").last()

    offered = BeautifulSoup(admin_client.get(path).text, "html.parser")
    chosen = offered.select("[name=scopes][checked], [name=expires] [selected]")
    assert [each["value"] for each in chosen] == ["read", "send", "90"]
    page, token = make(expires="7")
    assert ("Choose at least one." in page.text, token) == (True, None)
    _, token = make()
    assert (token.scopes, days_left(token)) == (["read", "send"], 90)
    _, token = make(scopes=["decide"], expires="never")
    assert (token.scopes, token.expires_at) == (["decide"], None)
