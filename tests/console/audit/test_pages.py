import csv
import io
from datetime import UTC, datetime

from asgiref.sync import async_to_sync

from console.common.pagination import PAGE_SIZE
from taskbay.agents.access import give_grant
from taskbay.audit.log import record
from taskbay.audit.models import Record
from taskbay.inbox import assignments
from tests.console.pages import main_of
from tests.inbox.work import ask, say


def actions(response):
    return [row["data-action"] for row in main_of(response).select("[data-action]")]


def test_only_admins_read_the_log(client, operator):
    client.force_login(operator)
    assert {client.get(path).status_code for path in ("/audit", "/audit.csv")} == {403}
    assert 'href="/audit"' not in client.get("/inbox").text


def test_filters_narrow_the_log(admin_client, operator, agent):
    record(operator, "agent.changed", agent)
    Record.objects.create(at=datetime(2020, 5, 1, 23, 59, tzinfo=UTC), action="thing.happened")
    for query, expected in [
        ({"actor": "OPERATOR"}, ["agent.changed"]),
        ({"action": "agent.connected"}, ["agent.connected"]),
        ({"subject": "nightly"}, ["agent.changed", "agent.connected"]),
        ({"subject": agent.pk, "actor": "operator"}, ["agent.changed"]),
        ({"since": "2020-05-01", "until": "2020-05-01"}, ["thing.happened"]),
        ({"since": "9999-12-31"}, []),
    ]:
        assert actions(admin_client.get("/audit", query)) == expected
    for query in {"since": "soon"}, {"actor": "\0"}, {"action": "other"}:
        assert main_of(admin_client.get("/audit", query)).select(".field-error")
        assert admin_client.get("/audit.csv", query).status_code == 400


def test_the_log_is_paged(admin_client):
    Record.objects.bulk_create(Record(action="thing.happened") for _ in range(PAGE_SIZE + 1))
    first = admin_client.get("/audit", {"action": "thing.happened"})
    second = admin_client.get("/audit" + main_of(first).select_one("[rel=next]")["href"])
    assert (len(actions(first)), len(actions(second))) == (PAGE_SIZE, 1)
    for pk in "", "x", "9" * 40:
        response = admin_client.get("/audit", {"after": f"20200101T000000.0_{pk}"})
        assert response.status_code in (200, 400)


def test_the_export_holds_every_chosen_record(transactional_db, admin_client):
    rows = (Record(action="thing.happened", subject=f'="é",{n}') for n in range(2500))
    Record.objects.bulk_create(rows)
    response = admin_client.get("/audit.csv", {"action": "thing.happened"})

    async def read():
        return b"".join([piece async for piece in response])

    exported = csv.DictReader(io.StringIO(async_to_sync(read)().decode("utf-8-sig")))
    assert [row["subject"] for row in exported] == [f'\'="é",{n}' for n in range(2499, -1, -1)]
    assert Record.objects.get(action="audit.exported").detail == {
        "action": "thing.happened",
        "head": response["X-Taskbay-Audit-Head"],
    }


def test_a_task_shows_its_own_trail_to_its_readers(client, admin, viewer, agent):
    task = ask(agent)
    assignments.claim(admin, task)
    assignments.claim(admin, ask(agent, "other"))
    say(admin, agent, task_id=task.pk)
    client.force_login(viewer)
    assert client.get(f"/tasks/{task.pk}/trail").status_code == 404
    give_grant(agent, viewer, "read")
    assert actions(client.get(task.get_absolute_url())) == ["command.send", "task.claimed"]
