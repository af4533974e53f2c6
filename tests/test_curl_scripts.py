"""The scripts in docs/webhook.md, run as they are printed against a real server."""

import os
import re
import subprocess

import pytest

from taskbay.protocol.extensions import APPROVAL
from tests.approvals.requests import approval_of, post_decision
from tests.support.api import body_of
from tests.support.processes import ROOT
from tests.support.waiting import PATIENCE

pytestmark = pytest.mark.one_profile

ASK, APPROVE = re.findall(r"```bash\n(.*?)```", (ROOT / "docs/webhook.md").read_text(), re.DOTALL)
TEXT = 'Ship "build" 42'


@pytest.fixture
def run(cleanup, find_program):
    for name in "bash", "curl", "jq":
        find_program(name)

    def start(server, agent, script):
        env = {
            "PATH": os.environ["PATH"],
            "TASKBAY_WEBHOOK_URL": f"{server.url}/api/webhooks/a2a/{agent['id']}",
            "TASKBAY_WEBHOOK_TOKEN": agent["webhookToken"],
        }
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        shell = subprocess.Popen(
            ["bash", "-c", script, "script", TEXT], env=env, text=True, **pipes
        )
        cleanup.enter_context(shell)
        cleanup.callback(shell.kill)
        return shell

    return start


def waiting_task(api, agent):
    path = f"/api/tasks?agentId={agent['id']}&state=TASK_STATE_INPUT_REQUIRED"
    (task,) = api.wait_until(path, lambda page: page["items"])["items"]
    return task


def end_of(shell):
    return *shell.communicate(timeout=PATIENCE), shell.returncode


def test_the_question_is_asked_and_answered_on_each_run(server, run):
    api, agent = server.api, server.api.connect(name="Nightly")
    for answer in "Ship it", "Not again":
        shell = run(server, agent, ASK)
        task = waiting_task(api, agent)
        api.command(agent, text=answer, taskId=task["id"])
        assert end_of(shell) == (f"admin said: {answer}\n", "", 0)
        ended = api.read(f"/api/tasks/{task['id']}")
        assert (ended["state"], ended["title"]) == ("TASK_STATE_COMPLETED", "Ship build 42?")


def test_the_question_ends_when_its_task_is_closed(server, run):
    agent = server.api.connect(name="Nightly")
    shell = run(server, agent, ASK)
    body_of(server.api.post(f"/api/tasks/{waiting_task(server.api, agent)['id']}/close"))
    assert end_of(shell) == ("", "admin ended the task without an answer.\n", 1)


@pytest.mark.parametrize("script", [ASK, APPROVE])
def test_a_cancellation_overrules_an_answer_that_is_collected_with_it(find_program, script):
    (program,) = re.findall(r"jq -c '(\.items.*)'", script)
    polled = '{"items": [{"action": "send"}, {"action": "cancel"}]}'
    chosen = subprocess.check_output([find_program("jq"), "-c", program], input=polled, text=True)
    assert chosen == '{"action":"cancel"}\n'


EDITED = (
    'Not approved as written: "Ship \\"build\\" 42" was edited to "Ship build 41" '
    "before it was approved.\n"
)


@pytest.mark.parametrize(
    ("answer", "said", "hint", "code"),
    [
        ({"outcome": "approve"}, "approved: admin", "", 0),
        ({"outcome": "reject", "rationale": "Frozen"}, "rejected: admin: Frozen", "", 1),
        ({"outcome": "edit", "action": {"text": "Ship build 41"}}, "approved: admin", EDITED, 1),
        ("cancel", "no decision: admin", "", 1),
        ("close", "no decision: admin", "", 1),
        ("typed yes", "no decision: admin", "", 1),
    ],
    ids=["approve", "reject", "edit", "cancel", "close", "typed yes"],
)
def test_the_approval_exits_zero_only_when_approved(server, run, answer, said, hint, code):
    api = server.api
    agent = api.connect(name="Deploys", extensions=[] if answer == "typed yes" else [APPROVAL])
    shell = run(server, agent, APPROVE)
    task = waiting_task(api, agent)
    if answer == "cancel":
        api.cancel(agent, task)
    elif answer == "close":
        body_of(api.post(f"/api/tasks/{task['id']}/close"))
    elif answer == "typed yes":
        api.command(agent, text=TEXT, taskId=task["id"])
    else:
        body_of(post_decision(api, approval_of(api, task), **answer), 201)
    assert end_of(shell) == (f"{said}\n", hint, code)
    assert task["title"] == TEXT


@pytest.mark.parametrize("script", [ASK, APPROVE], ids=["ask", "approve"])
def test_a_refused_script_stops_and_says_why(server, run, script):
    agent = server.api.connect(name="Deploys") | {"webhookToken": "mistyped"}
    said, complaint, code = end_of(run(server, agent, script))
    assert (said, code) == ("", 1)
    assert "401" in complaint
    assert "webhook token" in complaint


def test_both_wait_through_a_restart(start_server, run):
    server = start_server()
    api = server.api
    asker, signer = (api.connect(name=name, extensions=[APPROVAL]) for name in ("Asks", "Signs"))
    shells = run(server, asker, ASK), run(server, signer, APPROVE)
    question, request = waiting_task(api, asker), waiting_task(api, signer)
    server.restart()
    api.command(asker, text="Yes", taskId=question["id"])
    body_of(post_decision(api, approval_of(api, request)), 201)
    ends = [(said, code) for said, _, code in map(end_of, shells)]
    assert ends == [("admin said: Yes\n", 0), ("approved: admin\n", 0)]
