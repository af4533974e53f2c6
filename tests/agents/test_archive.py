import pytest
from django.test import Client

from taskbay.agents import jobs, registry
from taskbay.agents.models import Agent
from taskbay.approvals.models import Approval
from taskbay.inbox.models import Item
from taskbay.protocol.parts import TextPart
from taskbay.tasks import archive
from taskbay.tasks.commands import mailbox
from taskbay.tasks.commands.submit import Submission, submit
from taskbay.tasks.models import Command, Task
from taskbay.tasks.relay import claims
from taskbay.tasks.relay.follower import LeaseLost
from tests.agents.test_token_overlap import statuses
from tests.api.wire import audited
from tests.approvals.requests import ask, program, say
from tests.console.pages import fields_of
from tests.support.scripted import task
from tests.tasks.events import report, status
from tests.tasks.relay import steps


def test_whoever_tries_to_delete_history_is_told_why_and_offered_the_archive(
    agent, as_admin, admin_client
):
    report(agent, status("completed", "Done"))
    reason = "its conversations and decisions would go with it"
    assert reason in as_admin.refused(f"DELETE /agents/{agent.pk}", status=409)
    for page in (
        admin_client.post(f"/agents/{agent.pk}/delete", follow=True),
        admin_client.get(f"/admin/agents/agent/{agent.pk}/delete/"),
        admin_client.post(f"/admin/agents/agent/{agent.pk}/delete/", {"post": "yes"}),
    ):
        assert reason in page.text
        assert f'action="/agents/{agent.pk}/archive"' in page.text


def test_an_agent_without_history_is_deleted_in_the_console(agent, admin_client):
    admin_client.post(f"/agents/{agent.pk}/delete")
    assert not Agent.objects.exists()


def test_its_open_work_leaves_the_inbox_and_its_history_stays(as_admin, admin_client):
    agent = program()
    approval = ask(agent)
    question = report(agent, status("input-required", "Which giraffe?", task="other"))
    for _ in range(2):
        assert as_admin(f"POST /agents/{agent.pk}/archive")["archivedAt"]

    assert as_admin.items("/inbox") == []
    assert Approval.objects.get().status == "superseded"
    assert set(Task.objects.values_list("state", flat=True)) == {"TASK_STATE_CANCELED"}
    page = admin_client.get(f"/conversations/{question.conversation_id}").text
    assert "Which giraffe?" in page
    assert "The agent was archived while this task was open." in page
    assert admin_client.get(approval.get_absolute_url()).status_code == 200
    assert as_admin.items("/search?q=giraffe")
    listed = admin_client.get(f"/conversations?agent={agent.pk}").text
    assert str(question.conversation_id) in listed
    assert len(audited("agent.archived")) == 1


def test_it_leaves_the_lists_until_it_is_restored(agent, admin, as_admin, admin_client):
    person = f"/people/{admin.pk}"

    def shown_in():
        pages = "/agents", "/agents?archived", "/conversations", "/inbox", "/insights", person
        return [page for page in pages if str(agent.pk) in admin_client.get(page).text]

    before = shown_in()
    admin_client.post(f"/agents/{agent.pk}/archive")
    assert shown_in() == ["/agents?archived"]
    assert (as_admin.items("/agents"), len(as_admin.items("/agents?archived=true"))) == ([], 1)
    assert "Restore it" in as_admin.refused(f"PATCH /agents/{agent.pk}", {"enabled": True}, 409)
    fields = fields_of(admin_client.get(change := f"/admin/agents/agent/{agent.pk}/change/"))
    assert "Restore it" in admin_client.post(change, fields | {"enabled": "on"}).text
    assert not Agent.objects.get().enabled

    assert as_admin(f"POST /agents/{agent.pk}/restore")["enabled"]
    assert shown_in() == before
    admin_client.post(change, fields | {"name": "New"})  # From a tab that still shows it archived.
    assert Agent.objects.filter(name="New", enabled=True).exists()


def test_its_token_opens_nothing_meanwhile(transactional_db, agent, admin):
    archive.archive_agent(agent, by=admin)
    assert statuses(agent, agent.webhook_token) == {403}
    archive.restore_agent(agent, by=admin)
    assert statuses(agent, agent.webhook_token) == {200}


def test_it_is_never_called(relay, admin, as_admin, scripted_agent, settings):
    settings.TASKBAY_PUBLIC_URL = "http://testserver"
    remote = scripted_agent(
        lambda call: call.result({"task": task()}), capabilities={"pushNotifications": True}
    )
    agent = relay.connect(remote)
    relay.send(agent)
    push = remote.calls[0].json["params"]["configuration"]["taskPushNotificationConfig"]
    message = Submission(agent=agent, parts=(TextPart("Hi"),))
    submit(admin, message)
    lost = steps.lose_answer()
    submit(admin, message)
    (flying,) = claims.claim_due(0).commands
    waiting = submit(admin, message)
    assert Item.objects.count() == 1

    agent = archive.archive_agent(agent, by=admin)
    ended = [Command.objects.get(pk=each.pk).status for each in (lost, flying, waiting)]
    assert (ended, Item.objects.count()) == (["uncertain", "uncertain", "failed"], 0)
    with pytest.raises(LeaseLost):
        steps.receive(flying, {"task": task(task_id="late")})
    pusher = Client(headers={"Authorization": f"Bearer {push['token']}"})
    assert pusher.post(push["url"], {"task": task()}, "application/json").status_code == 401
    assert claims.claim_due(10) == claims.Due([], [], None)

    remote.card["description"] = "Read again"
    jobs.refresh_card(str(agent.pk))
    assert not registry.refresh_card(agent)
    assert "archived" in as_admin.refused(f"POST /agents/{agent.pk}/refresh", status=409)
    assert "archived" in as_admin.refused(f"POST /agents/{agent.pk}/commands", {"text": "Hi"}, 409)
    assert Agent.objects.get().card.description != "Read again"


def test_what_was_arriving_meanwhile_is_closed_by_the_sweep(agent, admin):
    archive.archive_agent(agent, by=admin)
    report(agent, status("input-required", "Late?"))  # Its caller was let in just before.
    archive.sweep()
    assert (Task.objects.get().closed_by, Item.objects.count()) == (admin, 0)


@pytest.mark.parametrize("has_ended", [False, True])
def test_a_restored_program_collects_no_answer_from_before(agent, admin, has_ended):
    say(admin, agent, task_id=report(agent, status("input-required", "Ship?")).pk)
    if has_ended:
        report(agent, status("completed", "Gave up"))
    agent = archive.restore_agent(archive.archive_agent(agent, by=admin), by=admin)
    collected, _ = mailbox.collect(agent, 0)
    assert [each.action for each in collected] == ([] if has_ended else ["cancel"])
