import pytest

from taskbay.search import index
from taskbay.search.queries import find
from tests.approvals.requests import ask, program, rule
from tests.console.pages import main_of


@pytest.fixture
def rejected(admin):
    agent = program()
    ask(agent, task="another")
    approval = ask(agent)
    rule(admin, approval, "reject", rationale="The supplier is blocked")
    return approval


@pytest.fixture
def actions(admin_client):
    def found(**filters):
        rows = main_of(admin_client.get("/audit", filters)).select("[data-action]")
        items = admin_client.get("/api/audit", filters).json()["items"]
        assert [row["data-action"] for row in rows] == [item["action"] for item in items]
        return sorted(item["action"] for item in items)

    return found


@pytest.mark.parametrize("spelt", [str, lambda pk: pk.hex.upper()])
def test_a_tasks_id_finds_its_approvals_and_commands(rejected, actions, spelt):
    expected = ["approval.rejected", "approval.requested", "command.cancel"]
    assert actions(subject=spelt(rejected.task_id)) == expected


def test_what_taskbay_did_is_found_under_its_name(rejected, actions):
    assert actions(actor="taskbay", subject=str(rejected.task_id)) == ["approval.requested"]


def test_a_rejections_reason_is_in_the_log_and_in_search(rejected, admin, admin_client):
    (record,) = admin_client.get("/api/audit?action=approval.rejected").json()["items"]
    assert record["detail"]["reason"] == "The supplier is blocked"
    (hit,) = admin_client.get("/api/search?q=supplier").json()["items"]
    assert (hit["taskId"], hit["conversationId"], hit["excerpt"]) == (
        str(rejected.task_id),
        str(rejected.conversation_id),
        "The supplier is blocked",
    )
    index.rebuild()
    assert [hit.subject for hit in find(admin, "supplier").items] == [rejected.task]
