"""A form is opened, what it edits changes elsewhere, and then the form is saved."""

from datetime import UTC, datetime
from unittest.mock import patch

import pytest
from django import forms
from django.contrib.admin import site
from django.http import QueryDict
from django.utils.http import urlencode

from taskbay.accounts.models import Team, User
from taskbay.agents import registry
from taskbay.agents.admin import AgentAdmin
from taskbay.agents.credentials import credentials_of
from taskbay.agents.models import Agent
from taskbay.approvals.models import Policy
from taskbay.inbox import assignments, deadlines
from taskbay.notifications.models import Topic
from taskbay.notifications.preferences import change_preference, preference_of
from taskbay.outgoing import endpoints
from taskbay.stale_forms import KeepsUntouched
from taskbay.tasks import quotas
from taskbay.tasks.models import Quota
from tests.admin.test_admin import url
from tests.console.pages import fields_of
from tests.tasks.events import report, status

CONFLICT = "This was changed after you opened the page."


@pytest.fixture
def opened(admin_client):
    """`save = opened(path)`, and later `save(name="New")`."""

    def open_form(path, action=None):
        fields = fields_of(admin_client.get(path))
        return lambda **typed: admin_client.post(action or path, fields | typed)

    return open_form


@pytest.fixture
def served(agent):
    card = {"name": "Served", "url": "http://127.0.0.1:1/"}
    address = {"card_url": "http://127.0.0.1:1/card", "origin": "http://127.0.0.1:1"}
    Agent.objects.update(protocol="a2a", card_json=card, **address)
    return Agent.objects.get()


@pytest.mark.parametrize("in_admin", [True, False])
def test_credentials_stay(opened, served, admin, in_admin):
    save = opened(url(served, "change") if in_admin else f"/agents/{served.pk}/settings")
    with patch.object(registry, "refresh_card"):
        registry.change_credentials(served, "bearer", "hush", "", None, by=admin)
    save(name="Renamed")
    served = Agent.objects.get()
    assert (served.name == "Renamed", served.auth_scheme) == (in_admin, "bearer")
    assert "Bearer hush" in credentials_of(served).headers.values()


def test_a_deactivated_person_stays_so(opened, operator):
    save = opened(url(operator, "change"))
    User.objects.filter(pk=operator.pk).update(is_active=False, role="viewer")
    assert save(name="Renamed").status_code == 302
    operator.refresh_from_db()
    assert (operator.name, operator.is_active, operator.role) == ("Renamed", False, "viewer")


def test_two_changes_to_one_field_are_a_conflict_that_loses_nothing(opened, operator, admin_client):
    save = opened(path := url(operator, "change"))
    User.objects.filter(pk=operator.pk).update(name="Theirs", is_active=False)
    refused = save(name="Mine", email="mine@example.com")
    assert CONFLICT in refused.text
    assert User.objects.get(pk=operator.pk).name == "Theirs"
    admin_client.post(path, fields_of(refused))
    operator.refresh_from_db()
    assert (operator.name, operator.email, operator.is_active) == (
        "Mine",
        "mine@example.com",
        False,
    )


class Memo(KeepsUntouched, forms.Form):
    text = forms.CharField(widget=forms.Textarea, required=False)
    size = forms.ChoiceField(choices={"s": "Small", "m": "Medium", "l": "Large"})


def memo(was, now, **posted):
    return Memo(QueryDict(urlencode(posted | {"shown": Memo(initial=was).shown})), initial=now)


def test_a_conflict_says_what_saving_again_would_replace():
    errors = memo({"text": "Old", "size": "s"}, {"size": "m"}, text="Mine", size="l").errors
    assert "It is now empty." in errors["text"][0]
    assert "It is now “Medium”." in errors["size"][0]


def test_a_browsers_line_breaks_are_no_edit():
    form = memo({"text": "One\nTwo"}, {"text": "Theirs"}, text="One\r\nTwo", size="s")
    assert form.is_valid()
    assert form.cleaned_data["text"] == "Theirs"


def test_a_field_that_the_page_did_not_have_is_left_alone():
    class LongerMemo(Memo):
        urgent = forms.BooleanField(required=False)
        to = forms.CharField(required=False)

    posted = QueryDict(urlencode({"size": "s", "shown": Memo(initial={}).shown}))
    form = LongerMemo(posted, initial={"urgent": True, "to": "Ada"})
    assert form.is_valid()
    assert form.cleaned_data == {"text": "", "size": "s", "urgent": True, "to": "Ada"}


def test_a_second_click_is_no_conflict(opened, operator):
    save = opened(url(operator, "change"))
    assert [save(name="Mine").status_code for _ in range(2)] == [302, 302]


def test_members_that_two_people_add_and_remove_are_merged(opened, make_user):
    a, b, c, d = (make_user(name).pk for name in "abcd")
    (team := Team.objects.create(name="Team")).members.set([a, b])
    save = opened(url(team, "change"))
    team.members.set([b, c])
    save(members=[a, d])
    assert set(team.members.values_list("pk", flat=True)) == {c, d}


def test_django_admin_writes_no_column_that_changes_during_the_request(opened, agent):
    save, get_object = opened(url(agent, "change")), AgentAdmin.get_object

    def overtaken(*arguments):
        found = get_object(*arguments)
        Agent.objects.update(webhook_token_digest="replaced")
        return found

    with patch.object(AgentAdmin, "get_object", overtaken):
        save(name="Renamed")
    assert Agent.objects.values_list("name", "webhook_token_digest").get() == (
        "Renamed",
        "replaced",
    )


def test_no_page_of_django_admin_edits_a_row_without_this(admin_client, rf, admin):
    (request := rf.get("/")).user = admin
    editable = [each for each in site._registry.values() if each.has_change_permission(request)]
    assert editable
    for each in editable:
        assert hasattr(each.get_form(request, each.model(), change=True), "shown"), each


def test_a_policy_stays_strict(opened, agent):
    save = opened(f"/agents/{agent.pk}/policy")
    team = Team.objects.create(name="Finance")
    Policy.objects.create(agent=agent, team=team, two_people=True, people=3, bar_starter=True)
    save(every_reply="on")
    now = Policy.of(agent.pk)
    assert (now.team, now.people_needed, now.bar_starter, now.every_reply) == (team, 3, True, True)


def test_a_quota_keeps_its_other_limits(opened, agent, admin):
    save = opened(f"/agents/{agent.pk}/quota")
    quotas.set_limits(agent, by=admin, task_mb=7)
    save(open_tasks=9)
    assert Quota.objects.values_list("task_mb", "open_tasks").get() == (7, 9)


def test_a_profile_keeps_its_email(opened, admin):
    save = opened("/settings", "/settings/profile")
    User.objects.update(email="new@example.com")
    save(name="Renamed")
    assert User.objects.values_list("name", "email").get() == ("Renamed", "new@example.com")


def test_preferences_keep_what_was_turned_off(opened, admin):
    save = opened("/settings/notifications")
    topic = next(each for each in Topic if each != Topic.OPENING)
    change_preference(admin, unsent=[topic])
    save(digest_at="08:00")
    now = preference_of(admin)
    assert (now.unsent, now.unlisted, now.digest_at.hour) == ([topic], [], 8)


def test_an_outgoing_webhook_keeps_its_new_address(opened, agent, admin):
    endpoint, _ = endpoints.add_endpoint(agent, "http://127.0.0.1:1/a", console_url="", by=admin)
    save = opened(endpoint.get_absolute_url())
    endpoints.change_endpoint(endpoint, url="http://127.0.0.1:1/b", by=admin)
    save(events=endpoint.events[:1])
    endpoint.refresh_from_db()
    assert (endpoint.shown_url, len(endpoint.events)) == ("http://127.0.0.1:1/b", 1)


def test_assigning_keeps_a_due_time_that_the_browser_showed_in_its_own_zone(opened, agent, admin):
    task = report(agent, status("input-required", "Which?"))
    assignments.set_due(admin, task, datetime(2040, 1, 1, 9, tzinfo=UTC))
    save = opened(f"/inbox/{task.pk}/people", f"/inbox/{task.pk}/assign")
    assignments.set_due(admin, task, later := datetime(2040, 2, 2, 9, 30, 15, tzinfo=UTC))
    assert save(username="admin", zone="Asia/Tokyo", due="2040-01-01T18:00").status_code == 204
    assert (assignments.holder_of(task), deadlines.due_at(task)) == (admin, later)


@pytest.mark.parametrize("shown", ["", "[", '{"name": 1}', '{"other": []}'])
def test_a_post_that_does_not_say_what_it_showed_is_taken_as_it_is(opened, operator, shown):
    opened(url(operator, "change"))(name="Renamed", shown=shown)
    assert User.objects.get(pk=operator.pk).name == "Renamed"
