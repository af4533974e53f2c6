import pytest

from artifacts import store
from taskbay.accounts.tokens import issue_token
from taskbay.operations import metrics
from taskbay.tasks.models import Task
from tests.operations.values import metrics_of
from tests.support.browser import sign_in
from tests.support.scripted import chunk, status_update, task
from tests.support.waiting import wait_for
from tests.tasks.events import report, status


def scrape(client, token):
    return client.get("/metrics", headers={"Authorization": f"Bearer {token}"}).status_code


def test_metrics_take_their_own_token_or_an_admins(client, settings, admin, operator):
    assert client.get("/metrics").status_code == 401
    assert [scrape(client, each) for each in ("", "guess", issue_token(operator))] == [401] * 3
    assert scrape(client, issue_token(admin)) == 200
    settings.TASKBAY_METRICS_TOKEN = "for the scraper"
    assert scrape(client, "for the scraper") == 200


@pytest.fixture
def figure(db):
    def read(name):
        lines = metrics.exposition().decode().splitlines()
        return float(next(line for line in lines if line.startswith(f"taskbay_{name} ")).split()[1])

    return read


def test_the_count_of_events_never_falls(agent, figure):
    before = figure("events_ingested_total")
    report(agent, status("working"), status("completed"))
    Task.objects.all().delete()
    assert figure("events_ingested_total") == before + 2


def test_staged_blobs_are_counted_and_weighed(figure):
    store.stage(b"four")
    assert (figure("staged_blobs"), figure("staged_blob_bytes")) == (1, 4)
    assert figure("oldest_staged_blob_age_seconds") > 0


def test_streams_and_commands_are_counted_while_they_last(start_server, scripted_agent, page):
    def never_finish(call):
        call.stream({"task": task()}, chunk("so far"))
        call.hang()

    server = start_server()
    api = server.api

    def shows(expected):
        wait_for(lambda: expected.items() <= metrics_of(api).items(), lambda: metrics_of(api))

    working = api.start(api.connect(scripted_agent(never_finish).url), "Go")
    api.settled(api.command(api.connect(scripted_agent().url), text="Refused"))
    script = api.connect(name="Script")
    asking = api.webhook(script, status_update("input_required", "Ship?"))["tasks"][0]
    api.command(script, text="Yes", taskId=asking["id"])
    sign_in(page, server).goto("about:blank")
    with api.stream("GET", f"/api/tasks/{working['id']}/events"):
        shows({"open_streams agent": 1, "open_streams sse": 1, "open_streams websocket": 0})
    page.goto(f"{server.url}/tasks/{working['id']}")
    wait_for(lambda: metrics_of(api)["open_streams websocket"] >= 1)
    page.close()
    shows({"open_streams sse": 0, "open_streams websocket": 0, "web_processes": 1})
    shows({"commands_waiting mailbox": 1, "commands_waiting relay": 0})
    shows({"commands_undelivered rejected": 1})
