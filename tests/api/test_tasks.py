import json

from django.db import connection
from django.test.utils import CaptureQueriesContext

from taskbay.protocol.parser import read_batch
from taskbay.tasks import webhook
from tests.api.wire import refusal
from tests.support.api import body_of
from tests.support.scripted import chunk, status_update


def saying(state, part):
    status = {"state": state, "message": {"role": "ROLE_AGENT", "parts": [part]}}
    return {"statusUpdate": {"taskId": "t1", "status": status}}


def test_each_message_says_what_kind_it_is(api, program, report):
    asked = report(
        saying("working", {"text": "Hmm", "metadata": {"adk_thought": True}}),
        saying("working", {"data": {"name": "find"}, "metadata": {"adk_type": "function_call"}}),
        saying("working", {"text": "Building"}),
        saying("input-required", {"text": "Ship?"}),
    )
    api.command(program, text="Yes", taskId=asked["id"])
    report(saying("completed", {"text": "Shipped"}))
    kinds = [each["kind"] for each in api.read(f"/api/tasks/{asked['id']}")["messages"]]
    assert kinds == ["reasoning", "tool", "progress", "question", "user", "answer"]


def test_pages_hold_each_task_once_while_new_ones_arrive(api, program, report):
    report(*(status_update("working", task_id=str(number)) for number in range(7)))
    seen, cursor = [], ""
    while cursor is not None:
        page = api.read("/api/tasks", agentId=program["id"], limit=3, cursor=cursor)
        seen += [each["remoteId"] for each in page["items"]]
        cursor = page["next"]
        report(status_update("working", task_id=f"late-{len(seen)}"))
    assert sorted(seen) == list("0123456")


def test_lists_are_filtered_and_leave_the_content_out(api, program, report):
    done, busy = report(status_update("completed", "Done", "a")), report(chunk("x", "b"))

    def listed(path="/api/tasks", **filters):
        items = api.read(path, agentId=program["id"], **filters)["items"]
        assert not any("messages" in each for each in items)
        return [each["id"] for each in items]

    assert listed() == [busy["id"], done["id"]]
    assert listed(state="TASK_STATE_COMPLETED") == [done["id"]]
    assert listed(state="\x00") == []
    assert listed(conversationId=busy["conversationId"]) == [busy["id"]]
    assert listed("/api/conversations") == [busy["conversationId"], done["conversationId"]]


def test_work_is_hidden_without_a_grant(api, member, program, report):
    asked = report(status_update("input_required", "Ship?"))
    command = api.command(program, text="Yes", taskId=asked["id"])
    paths = [
        f"/api/tasks/{asked['id']}",
        f"/api/conversations/{asked['conversationId']}",
        f"/api/commands/{command['id']}",
    ]
    for path in [*paths, f"{paths[0]}/events"]:
        refusal(member.get(path), 404)
    for path in "/api/tasks", "/api/conversations":
        assert member.read(path, agentId=program["id"])["items"] == []
    api.grant(program, member.username, "read")
    assert [member.read(path) for path in paths] == [api.read(path) for path in paths]
    refusal(member.post(f"{paths[0]}/close"), 403)


def test_closing_finishes_a_task(api, report):
    closed = body_of(api.post(f"/api/tasks/{report(status_update('working'))['id']}/close"))
    assert closed["finishedAt"]


def test_reads_cost_the_same_queries_however_much_there_is(admin_client, agent):
    def queries_after(*task_ids):
        events = [
            {kind: update | {"contextId": "shared"}}
            for id in task_ids
            for event in (chunk("a", id), chunk("b", id), status_update("completed", "Done", id))
            for kind, update in event.items()
        ]
        first = webhook.receive(agent, read_batch(json.dumps(events)))["tasks"][0]
        with CaptureQueriesContext(connection) as queries:
            for path in "tasks", "conversations", f"conversations/{first['conversationId']}":
                assert admin_client.get(f"/api/{path}").status_code == 200
        return len(queries)

    assert queries_after("a") == queries_after(*"bcdef")
