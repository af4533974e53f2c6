from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from taskbay.demo.agents import samples
from tests.approvals.requests import approval_of, post_decision
from tests.support.api import Api, body_of, text_of
from tests.support.demo import running_demo
from tests.support.waiting import wait_for

pytestmark = pytest.mark.slow

OPENINGS = sum(len(sample.openings) for sample in samples().values())


@contextmanager
def demo(directory):
    """The API, through the session that the printed link opens."""
    with running_demo(directory) as (url, link), Api(url, "") as api:
        del api.headers["Authorization"]
        stale = api.get(link + "x")
        assert (stale.status_code, "Use the link that" in stale.text) == (403, True)
        api.first_page = api.get(link, follow_redirects=True)
        assert api.first_page.url.path == "/inbox"
        api.headers["X-CSRFToken"] = api.cookies["csrftoken"]
        yield api


def agent_named(api, name):
    (agent,) = (each for each in api.read("/api/agents")["items"] if each["name"] == name)
    return agent


def resting_tasks(api):
    tasks = api.read("/api/tasks")["items"]
    busy = [task for task in tasks if task["state"].endswith(("WORKING", "SUBMITTED"))]
    return len(tasks) == OPENINGS and not busy and tasks


def openings(api):
    """Each task that the demo begins with, by its first message."""
    tasks = (api.read(f"/api/tasks/{task['id']}") for task in wait_for(lambda: resting_tasks(api)))
    return {text_of(task["messages"][0]): task for task in tasks}


@pytest.fixture(scope="module")
def started(subprocesses, tmp_path_factory):
    """One demo for several tests, with what it showed before any of them touched it."""
    directory = tmp_path_factory.mktemp("demo")
    with demo(directory) as api:
        yield SimpleNamespace(
            api=api, directory=directory, first_page=api.first_page, tasks=openings(api)
        )


def test_each_step_is_announced_before_the_link(started):
    assert (started.directory / "log").read_text().partition("\n\n")[0].splitlines() == [
        "Loading the sample agents",
        f"Preparing the store in {started.directory / 'demo'}",
        *(f"Connecting {sample.card['name']}" for sample in samples().values()),
        "Starting the server",
    ]


def test_the_first_page_holds_a_form_an_approval_and_a_rollout(started):
    for each in "Book a hotel in Lisbon", "Needs approval", "Roll out checkout 2.14":
        assert each in started.first_page.text
    assert "Should it go to staging or production" in started.first_page.text
    assert "besides admins" not in started.api.get("/notifications").text


def test_the_analyst_answers_in_markdown_json_and_csv_and_can_be_canceled(started):
    api, task = started.api, started.tasks["Why did our cloud bill go up?"]
    assert task["state"] == "TASK_STATE_COMPLETED"
    answer, summary, export = task["artifacts"]
    assert text_of(answer).startswith("The sample bill comes to **$46,000** this month, up $7,2")
    assert summary["parts"][0]["data"]["current"] == 46_000
    assert "Warehouse,Data,9200,14870" in api.get(export["parts"][0]["url"]).text
    assert {each["kind"] for each in task["messages"]} >= {"progress", "reasoning", "tool"}

    analyst = agent_named(api, "Cost analyst")
    running = api.start(analyst, "And the Data team?")
    api.cancel(analyst, running)
    api.wait_for_state(running, "canceled")
    assert (started.directory / "demo" / "taskbay.sqlite3").exists()
    assert not (started.directory / "taskbay.sqlite3").exists()


def test_the_steward_runs_its_calls_as_they_were_edited(started):
    api, task = started.api, started.tasks["Clear out old sessions"]
    approval = approval_of(api, task)
    delete, announce = approval["action"]["calls"]
    delete["args"]["max_rows"], announce["confirmed"] = 100, False
    body_of(post_decision(api, approval, "edit", action=approval["action"]), 201)
    done = api.wait_for_state(task, "completed")
    assert text_of(*done["artifacts"]) == "I ran `run_sql`, with the approved arguments."
    assert done["messages"][-2]["parts"][0]["data"]["args"] == delete["args"]


def test_a_rule_approves_the_stewards_dry_run(started):
    api, task = started.api, started.tasks["Do a dry run of the clean-up"]
    api.wait_for_state(task, "completed")
    assert "Dry runs" in api.get(f"/approvals/{approval_of(api, task)['id']}").text


@pytest.mark.usefixtures("subprocesses")
def test_a_question_from_one_run_is_answered_in_the_next(tmp_path):
    with demo(tmp_path) as api:
        task = openings(api)["Release the latest build"]
        assert task["state"] == "TASK_STATE_INPUT_REQUIRED"
        manager = agent_named(api, "Release manager")

    with demo(tmp_path) as api:
        assert agent_named(api, "Release manager")["id"] == manager["id"]
        api.start(manager, "production", taskId=task["id"])
        api.wait_for_state(task, "auth_required")
        api.start(manager, "Done", taskId=task["id"])
        answer = text_of(*api.wait_for_state(task, "completed")["artifacts"])
        assert answer == "Build 482 is live on **production**. All 6 instances are healthy."
        assert len(api.read("/api/tasks")["items"]) == OPENINGS


@pytest.mark.django_db
def test_the_product_has_no_demo_sign_in(client):
    assert client.get("/demo/sign-in").status_code == 404
