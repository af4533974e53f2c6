"""Python's `NaN` and `Infinity`, from a webhook to everything that Taskbay writes."""

import json
import math

from taskbay.approvals.models import Approval
from taskbay.protocol import exactjson
from taskbay.tasks.commands import outbox
from tests.approvals.requests import SHIP, ask, program, request, rule
from tests.tasks.events import artifact, report, status


def test_all_that_is_written_of_them_is_json(server):
    api, agent = server.api, server.api.connect(name="Statistics")
    events = [artifact({"data": {"mean": math.nan, "max": math.inf}}), status("completed")]
    posted = api.post(
        f"/api/webhooks/a2a/{agent['id']}",
        content=json.dumps(events),
        headers={"Authorization": f"Bearer {agent['webhookToken']}"},
    )
    path = f"/api/tasks/{posted.json()['tasks'][0]['id']}"
    parts = [{"data": {"mean": "NaN", "max": "Infinity"}}]
    assert exactjson.loads(api.get(path).text)["artifacts"][0]["parts"] == parts
    lines = api.get(f"{path}/events").text.splitlines()
    first, _ = (exactjson.loads(line[6:]) for line in lines if line.startswith("data: "))
    assert first["artifactUpdate"]["artifact"]["parts"] == parts


def test_an_approval_sends_what_it_showed(admin, admin_client):
    approval = ask(program(), request(SHIP | {"data": {"limit": math.inf}}))
    assert "&quot;Infinity&quot;" in admin_client.get(approval.get_absolute_url()).text
    rule(admin, approval)
    sent = outbox.message_of(Approval.objects.get().command)
    assert sent.metadata["decision"] == {"limit": "Infinity"}


def test_the_original_is_shown_as_it_came(agent, admin_client):
    task = report(agent, artifact({"data": {"mean": math.nan}}))
    for page in task.get_absolute_url(), f"/entries/{task.entries.get().pk}/parts/0/details":
        assert "&quot;mean&quot;: NaN" in admin_client.get(page).text
