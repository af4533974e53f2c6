import pytest

from taskbay.tasks.models import Quota
from taskbay.tasks.quotas import OverQuota
from tests.console.pages import last_record, main_of, words
from tests.tasks.events import artifact, report

LIMITS = {"storage_mb": 10, "task_mb": 1, "open_tasks": 1}


def test_an_admin_sees_what_is_used_and_changes_the_limits(admin_client, agent):
    report(agent, artifact("x" * 2_000_000))
    page = f"/agents/{agent.pk}/quota"
    assert "1.9 MB of 100.0 GB Open tasks1 of 20,000" in words(main_of(admin_client.get(page)))
    refused = main_of(admin_client.post(page, LIMITS | {"task_mb": 0}))
    assert "greater than or equal to 1" in words(refused)
    assert Quota.of(agent.pk).storage_mb != 10
    saved = main_of(admin_client.post(page, LIMITS, follow=True))
    assert "gets no new work" in words(saved)
    assert last_record() == ("admin", "quota.changed", agent.name)


def test_the_api_changes_only_the_limits_that_it_is_given(admin_client, agent):
    report(agent, artifact("Hello"))
    path = f"/api/agents/{agent.pk}/quota"
    changed = admin_client.patch(path, {"taskMb": 5}, "application/json").json()
    used = {"storageBytes": 16384, "openTasks": 1}
    assert changed == {"storageMb": 102400, "taskMb": 5, "openTasks": 20000, "used": used}
    assert admin_client.get(path).json() == changed
    assert admin_client.patch(path, {"taskMb": 0}, "application/json").status_code == 400


def test_a_conversation_says_why_its_task_was_stopped(admin_client, agent):
    admin_client.post(f"/agents/{agent.pk}/quota", LIMITS)
    task = report(agent, artifact("Kept"))
    with pytest.raises(OverQuota):
        report(agent, artifact("x" * 2_000_000, append=True))
    shown = words(main_of(admin_client.get(task.conversation.get_absolute_url())))
    assert "Kept" in shown
    assert "more than its quota of 1 MB for one task" in shown
