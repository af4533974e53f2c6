"""History keeps a person's name, whatever is done to their account."""

from importlib import import_module

import pytest
from django.apps import apps
from django.core.exceptions import ValidationError
from django.db import models

from taskbay.accounts import invitations, removal, users
from taskbay.accounts.identities import Person, admit
from taskbay.accounts.models import FormerUsername, Identity, Invitation, Team, User
from taskbay.accounts.tokens import issue_token, user_for_token
from taskbay.agents.access import give_grant
from taskbay.approvals.outcomes import sender_of
from taskbay.errors import Forbidden
from taskbay.inbox import notes
from taskbay.inbox.models import Note
from taskbay.tasks.models import Command, Conversation
from tests.approvals.requests import ask, program, rule, say, served
from tests.console.pages import add_task, main_of, words
from tests.support.server import PASSWORD


@pytest.fixture
def ana(make_user):
    return make_user("ana")


@pytest.fixture
def approved(ana):
    give_grant(agent := program(), ana, "operate")
    rule(ana, approval := ask(agent))
    return approval


def delete_in_admin(user, client):
    assert client.post(f"/admin/accounts/user/{user.pk}/delete/", {"post": "yes"}).url


@pytest.mark.parametrize(
    "delete",
    [
        delete_in_admin,
        lambda user, _: user.delete(),
        lambda user, _: User.objects.filter(username="ana").delete(),
    ],
)
def test_a_deleted_approver_keeps_their_name_and_nothing_else(approved, ana, admin_client, delete):
    secret = issue_token(ana)
    Team.objects.create(name="Finance").members.add(ana)
    User.objects.filter(pk=ana.pk).update(email="ana@example.com")
    delete(ana, admin_client)

    page = words(main_of(admin_client.get(f"/conversations/{approved.conversation_id}")))
    assert "ana (removed) sent the outcome: approved" in page
    assert sender_of(Command.objects.get(outcome="approved")) == "ana"
    kept = User.objects.with_removed().get(username="ana")
    assert (kept.is_active, kept.email, kept.has_usable_password()) == (False, "", False)
    assert [*kept.grants.all(), *kept.teams.all(), *kept.tokens.all()] == []
    assert user_for_token(secret) is None
    assert [each["username"] for each in admin_client.get("/api/users").json()["items"]] == [
        "admin"
    ]
    assert admin_client.get("/api/users?removed=true").json()["items"][0]["username"] == "ana"
    assert admin_client.get(f"/api/users/{kept.pk}").status_code == 404
    with pytest.raises(ValidationError, match="history"):
        users.add_user("ANA", "viewer", PASSWORD)


def test_someone_who_only_signed_in_is_really_deleted(ana, admin_client, client):
    client.force_login(ana)
    assert b"no history" in admin_client.get(f"/admin/accounts/user/{ana.pk}/delete/").content
    assert User.objects.filter(pk=ana.pk).delete()[1]["accounts.User"] == 1
    assert not User.objects.with_removed().filter(username="ana").exists()
    assert users.add_user("ana", "viewer", PASSWORD).pk != ana.pk


def test_an_act_that_only_the_audit_log_holds_is_history(make_user):
    invitations.invite(by=(boss := make_user("boss", "admin")))
    boss.delete()
    assert User.objects.with_removed().get().removed_at
    assert not Invitation.objects.exists()


def test_what_outlasts_a_removal_is_known():
    """A new relation to a user that is no possession has to be added here, with thought."""
    relations = User._meta.get_fields(include_hidden=True)
    fields = [each.field for each in relations if isinstance(each, models.ManyToOneRel)]
    assert {str(field) for field in fields if removal.is_history(field)} == {
        "accounts.FormerUsername.user",
        "accounts.Identity.user",
        "admin.LogEntry.user",
        "agents.Agent.archived_by",
        "approvals.Decision.user",
        "inbox.Assignment.user",
        "inbox.Note.author",
        "notifications.Notice.actor",
        "tasks.Command.user",
        "tasks.Conversation.started_by",
        "tasks.Task.closed_by",
        "tasks.Task.started_by",
    }


def test_a_removed_owners_conversation_stays_private(ana, agent, admin_client):
    task = add_task(agent, "Salary", started_by=ana)
    Conversation.objects.update(private=True)
    ana.delete()
    assert admin_client.get(f"/conversations/{task.conversation_id}").status_code == 404


def test_a_username_with_a_history_stays_with_its_person(approved, ana, admin, viewer):
    users.change_user(ana, by=admin, username="ana.lopez")
    with pytest.raises(ValidationError, match="history"):
        users.add_user("ana", "viewer", PASSWORD)
    assert admit(Person(issuer="i", subject="s", username="ana"), "viewer").username == "ana-2"
    assert users.change_user(ana, by=admin, username="ana").username == "ana"

    users.change_user(viewer, by=admin, username="no-typo")
    assert users.add_user("viewer", "viewer", PASSWORD)


def test_single_sign_on_refuses_a_removed_person_until_their_identity_is_deleted(admin_client):
    person = Person(issuer="i", subject="s", username="sam")
    sam = admit(person, "operator")
    warning = admin_client.get(f"/admin/accounts/user/{sam.pk}/delete/").content
    assert b"Single sign-on will refuse them" in warning
    delete_in_admin(sam, admin_client)
    with pytest.raises(Forbidden, match="not active"):
        admit(person, "operator")
    assert "delete their identity" in words(main_of(admin_client.get("/people?removed=true")))

    admin_client.post(f"/admin/accounts/identity/{Identity.objects.get().pk}/delete/", {"post": 1})
    assert admit(person, "operator").username == "sam-2"


def recover():
    import_module("taskbay.inbox.migrations.0006_people_deleted_earlier").recover(apps, None)


@pytest.mark.parametrize("name", ["ana", "ana-deleted-1"])
def test_the_upgrade_finds_people_who_were_deleted_outright(approved, ana, make_user, name):
    give_grant(ledger := served(), ana, "operate")
    sent = say(ana, ledger)
    task = add_task(ledger, "Theirs", conversation=sent.conversation, started_by=ana)
    Command.objects.filter(pk=sent.pk).update(task=task)
    notes.write(ana, task, "Mind this")
    models.Model.delete(ana)
    if name != "ana":
        make_user("ana")

    recover()
    found = User.objects.with_removed().get(username=name, removed_at__isnull=False)
    assert {each.user for each in Command.objects.all()} == {found}
    assert (approved.decisions.get().username, Note.objects.get().author) == (name, found)
    for theirs, agents in (task, approved.task), (task.conversation, approved.conversation):
        theirs.refresh_from_db()
        agents.refresh_from_db()
        assert (theirs.started_by, agents.started_by) == (found, None)


def test_the_upgrade_says_a_deleted_user_where_no_row_has_the_name(agent):
    task = add_task(agent, "Old")
    Command.objects.create(agent=agent, conversation=task.conversation, task=task, position=1)
    recover()
    assert str(Command.objects.get().user) == "A deleted user (deleted-user, removed)"


def test_the_upgrade_reserves_a_username_that_was_given_up(approved, ana):
    User.objects.filter(pk=ana.pk).update(username="lopez", folded_username="lopez")
    recover()
    assert list(FormerUsername.objects.values_list("pk", "user")) == [("ana", ana.pk)]
