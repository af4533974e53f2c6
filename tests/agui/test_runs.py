"""Runs on a real server, with the official client wherever it can make the request."""

import re
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from taskbay.protocol import extensions
from tests.agui.streams import Run, path_of, post, run_input
from tests.approvals.requests import approval_of, post_decision, request
from tests.support.processes import ROOT
from tests.support.scripted import chunk, status_update, task
from tests.support.server import clean_environment
from tests.support.waiting import PATIENCE

SCHEMA = {
    "type": "object",
    "properties": {"seats": {"type": "integer", "minimum": 1}},
    "required": ["seats"],
}


def sent(remote):
    return [call.json["params"]["message"] for call in remote.calls if "Send" in call.method]


def offering(*uris):
    return {"capabilities": {"streaming": True, "extensions": [{"uri": uri} for uri in uris]}}


def asks(*parts):
    """Pauses, and then finishes on a reply or a cancellation."""
    question = status_update("input_required", "How many?")
    question["statusUpdate"]["status"]["message"]["parts"] += parts

    def script(call):
        if call.method == "CancelTask":
            call.result(task("canceled"))
        elif "Send" not in call.method:
            call.result(task() | {"status": question["statusUpdate"]["status"]})
        elif "taskId" in call.json["params"]["message"]:
            call.stream(chunk("Booked"), status_update("completed"))
        else:
            call.stream({"task": task()}, question)

    return script


def greets(call):
    call.stream({"task": task("submitted")}, chunk("Hel"), chunk("lo"), status_update("completed"))


def waits_for(gate):
    def script(call):
        call.stream({"task": task()}, chunk("Hel"))
        gate.wait(PATIENCE)
        call.stream(chunk("lo"), status_update("completed"))

    return script


def lines_until(lines, wanted):
    read = []
    for line in lines:
        read.append(line)
        if wanted in line:
            return read
    pytest.fail(f"The stream ended without {wanted}: {read}")


def test_a_completed_run(api, scripted_agent, official_client):
    client = official_client(api, api.connect(scripted_agent(greets).url))
    run = client.run("Hi")
    assert (run.ending, client.answers) == ("success", ["Hello"])
    stored = api.read(f"/api/tasks/{client.state['taskId']}")
    assert client.state == {
        "taskId": stored["id"],
        "remoteId": "t1",
        "contextId": "context-t1",
        "state": "TASK_STATE_COMPLETED",
    }


def test_a_thread_stays_in_one_conversation_under_the_agents_own_context(api, scripted_agent):
    remote = scripted_agent(greets)
    agent = api.connect(remote.url)
    runs = [post(api, agent, run_input(text, threadId="mine")) for text in ("One", "Two")]
    assert [message["contextId"] for message in sent(remote)] == ["mine", "context-t1"]
    first, second = (api.read(f"/api/tasks/{run.snapshots[-1]['taskId']}") for run in runs)
    assert first["conversationId"] == second["conversationId"]


def test_each_direct_message_belongs_to_its_own_run(api, scripted_agent, official_client):
    def echo(call):
        parts = call.json["params"]["message"]["parts"]
        call.stream({"message": {"messageId": "m", "role": "ROLE_AGENT", "parts": parts}})

    agent = api.connect(scripted_agent(echo).url)
    client = official_client(api, agent)
    assert [client.run(text).ending for text in ("One", "Two", "Two")] == ["success"] * 3
    assert (client.answers, client.state["taskId"]) == (["One", "Two", "Two"], None)

    bodies = [run_input(text, threadId="direct") for text in ("Three", "Four")]
    runs = [post(api, agent, body) for body in bodies]
    assert [post(api, agent, body) for body in bodies] == runs


def test_a_failed_run(api, scripted_agent, official_client):
    remote = scripted_agent(lambda call: call.stream(chunk("So far"), status_update("failed")))
    run = official_client(api, api.connect(remote.url)).run("Hi")
    assert (run.texts, run.ending, run.states[-1]) == (["So far"], "task_failed", "failed")


@pytest.mark.parametrize(
    ("script", "code"),
    [
        (lambda call: call.error(-32602, "Not today"), "command_rejected"),
        (lambda call: None, "command_uncertain"),
    ],
)
def test_an_undelivered_run_stays_so_after_send_again(
    api, scripted_agent, official_client, script, code
):
    remote = scripted_agent(script)
    client = official_client(api, api.connect(remote.url))
    run = client.run("Hi", runId=code)
    assert run.ending == code

    remote.script = greets
    again = api.post(f"/api/commands/{sent(remote)[0]['messageId']}/send-again").json()
    assert api.settled(again)["status"] == "succeeded"
    assert client.run(runId=code) == run


def test_a_run_whose_message_never_left(api, scripted_agent, official_client):
    remote = scripted_agent()
    client = official_client(api, api.connect(remote.url))
    remote.stop()
    assert client.run("Hi").ending == "command_failed"


def test_a_run_that_cannot_be_read_ends_its_text_and_says_so(start_server, scripted_agent, cleanup):
    cleanup.callback((gate := threading.Event()).set)
    server = start_server(A2A_AGUI_ENABLED="true", TASKBAY_AGUI_RUN_SECONDS=600)
    agent = server.api.connect(scripted_agent(waits_for(gate)).url)
    with server.api.stream("POST", path_of(agent), json=run_input()) as response:
        read = lines_until(lines := response.iter_lines(), '"delta":"Hel"')
        server.python(
            "from django.db import connection\n"
            "connection.cursor().execute('ALTER TABLE tasks_event RENAME TO lost')"
        )
        run = Run.parse("\n".join([*read, *lines]))
    assert (run.texts, run.ending) == (["Hel"], "unavailable")
    server.kill()
    assert "could not be read" in server.unread_log()


def test_a_sub_agents_events_are_no_part_of_the_run(api, scripted_agent):
    notes = chunk("Notes", task_id="sub")
    notes["artifactUpdate"]["artifact"]["parts"].append({"raw": "aGk=", "filename": "a.txt"})

    def script(call):
        others = notes, status_update("completed", task_id="sub")
        call.stream({"task": task()}, *others, chunk("Hi"), status_update("input_required", "On?"))

    run = post(api, api.connect(scripted_agent(script).url), run_input())
    assert (run.texts, run.ending) == (["Hi", "On?"], "interrupt")


def test_an_interrupt_is_resumed_with_the_values_of_its_form(api, scripted_agent, official_client):
    form = {"data": {"schema": SCHEMA}, "mediaType": extensions.FORM_TYPE}
    remote = scripted_agent(asks(form), **offering(extensions.FORM))
    agent = api.connect(remote.url)
    client = official_client(api, agent)
    asked = client.run("Book")
    assert asked.interrupt == {
        "id": f"{client.state['taskId']}:0",
        "reason": "input_required",
        "message": "How many?",
        "responseSchema": SCHEMA,
    }

    wrong = run_input(threadId=asked[0]["threadId"], resume=asked.resume({"seats": 0}))
    refusal = api.post(path_of(agent), json=wrong)
    assert (refusal.status_code, refusal.json()["error"]["message"][:6]) == (400, "seats:")

    resumed = client.run(resume=asked.resume({"seats": "2", "undeclared": 1}))
    assert (resumed.ending, resumed.states) == ("success", ["working", "completed"])
    assert client.answers == ["How many?", "Booked"]
    assert sent(remote)[1]["parts"] == [{"data": {"seats": 2}, "mediaType": "application/json"}]


def test_a_cancelled_interrupt_cancels_the_task(api, scripted_agent, official_client):
    client = official_client(api, api.connect(scripted_agent(asks()).url))
    interrupt = client.run("Book").interrupt
    run = client.run(resume=[{"interruptId": interrupt["id"], "status": "cancelled"}])
    assert (run.ending, run.texts, run.states) == ("cancelled", [], ["canceled"])


@pytest.mark.parametrize(
    ("status", "ending"), [("answered", "success"), ("abandoned", "cancelled")]
)
def test_old_runs_replay_as_they_were_and_send_nothing(api, scripted_agent, status, ending):
    form = {"data": {"schema": SCHEMA}, "mediaType": extensions.FORM_TYPE}
    remote = scripted_agent(asks(form), **offering(extensions.FORM))
    agent = api.connect(remote.url)
    asked = post(api, agent, first := run_input())
    second = run_input(threadId=first["threadId"], resume=asked.resume({"seats": 1}, status))
    resumed = post(api, agent, second)
    assert resumed.ending == ending

    calls = len(remote.calls)
    assert (post(api, agent, first), post(api, agent, second)) == (asked, resumed)
    assert len(remote.calls) == calls


def test_a_reply_that_gets_a_mere_message_leaves_the_interrupt_open(api, scripted_agent):
    remote = scripted_agent(script := asks())
    agent = api.connect(remote.url)
    asked = post(api, agent, first := run_input())
    message = {"messageId": "m", "role": "ROLE_AGENT", "parts": [{"text": "Pardon?"}]}
    remote.script = lambda c: c.stream({"message": message}) if "Send" in c.method else script(c)
    second = run_input(threadId=first["threadId"], resume=asked.resume("Hm"))
    unmoved = post(api, agent, second)
    assert (unmoved.texts, unmoved.interrupt) == (["Pardon?"], asked.interrupt)

    remote.script = script
    assert post(api, agent, second | {"runId": second["runId"] + "b"}).texts == ["Booked"]
    assert post(api, agent, second) == unmoved


def test_simultaneous_twins_are_one_command(api, scripted_agent):
    remote = scripted_agent(asks())
    agent = api.connect(remote.url)
    asked = post(api, agent, first := run_input())
    body = run_input(threadId=first["threadId"], resume=asked.resume("Two"))
    with ThreadPoolExecutor(6) as pool:
        runs = list(pool.map(lambda _: post(api, agent, body), range(6)))
    assert [run.texts for run in runs] == [["Booked"]] * 6
    assert len(sent(remote)) == 2


def test_a_client_that_timed_out_catches_up_and_hears_nothing_twice(
    start_server, scripted_agent, official_client
):
    api = start_server(A2A_AGUI_ENABLED="true", TASKBAY_AGUI_RUN_SECONDS=0.5).api
    remote = scripted_agent(waits_for(gate := threading.Event()))
    client = official_client(api, api.connect(remote.url))
    run = client.run("Hi", runId="slow")
    while not client.answers:
        run = client.run(runId="slow")
    assert (run.ending, client.answers) == ("run_timeout", ["Hel"])

    gate.set()
    api.wait_for_state({"id": client.state["taskId"]}, "completed")
    assert (client.run(runId="slow").ending, client.answers) == ("success", ["Hello"])
    assert len(sent(remote)) == 1


def test_text_arrives_while_the_agent_works_and_a_dropped_client_changes_nothing(
    api, scripted_agent
):
    agent = api.connect(scripted_agent(waits_for(gate := threading.Event())).url)
    with api.stream("POST", path_of(agent), json=(body := run_input())) as response:
        lines_until(lines := response.iter_lines(), '"delta":"Hel"')
        lines_until(lines, ": keep-alive")
    gate.set()
    assert post(api, agent, body).texts == ["Hello"]


def test_waiting_runs_hold_no_connection(api, scripted_agent, cleanup):
    agent = api.connect(scripted_agent(waits_for(gate := threading.Event())).url)
    body, streams = run_input(), []
    for _ in range(40):  # More than PostgreSQL's pool has connections.
        response = cleanup.enter_context(api.stream("POST", path_of(agent), json=body))
        streams.append(lines := response.iter_lines())
        lines_until(lines, '"delta":"Hel"')
    gate.set()
    for lines in streams:
        lines_until(lines, "RUN_FINISHED")


def test_a_stream_ends_with_its_grant(api, agui_server, scripted_agent, cleanup):
    cleanup.callback((gate := threading.Event()).set)
    agent = api.connect(scripted_agent(waits_for(gate)).url)
    operator = agui_server.add_user("operator", "operator")
    grant = api.grant(agent, "operator")
    with operator.stream("POST", path_of(agent), json=run_input()) as response:
        read = lines_until(lines := response.iter_lines(), '"delta":"Hel"')
        assert api.delete(f"/api/agents/{agent['id']}/grants/{grant['id']}").is_success
        assert Run.parse("\n".join([*read, *lines])).ending == "access_ended"


def test_a_stream_ends_with_its_token(api, agui_server, scripted_agent, cleanup):
    cleanup.callback((gate := threading.Event()).set)
    agent = api.connect(scripted_agent(waits_for(gate)).url)
    leaver = agui_server.add_user("second-admin", "admin")
    with leaver.stream("POST", path_of(agent), json=run_input()) as response:
        read = lines_until(lines := response.iter_lines(), '"delta":"Hel"')
        agui_server.python(
            "from taskbay.accounts.models import ApiToken\n"
            "ApiToken.objects.filter(user__username='second-admin').delete()"
        )
        assert Run.parse("\n".join([*read, *lines])).ending == "access_ended"


def test_a_surface_arrives_as_a_custom_event(api, scripted_agent, official_client):
    surface = {"version": "v0.9", "createSurface": {"surfaceId": "s", "catalogId": "basic"}}
    part = {"data": [surface], "mediaType": extensions.A2UI_TYPES[0]}
    agent = api.connect(scripted_agent(asks(part), **offering(*extensions.A2UI)).url)
    run = official_client(api, agent).run("Book")
    assert (run.custom("a2a.part"), run.ending) == ([part], "interrupt")


def test_a_file_travels_as_its_download_url(api, scripted_agent):
    update = chunk("")
    update["artifactUpdate"]["artifact"]["parts"] = [{"raw": "YSxi", "filename": "a.csv"}]
    remote = scripted_agent(lambda call: call.stream(update, status_update("completed")))
    (artifact,) = post(api, api.connect(remote.url), run_input()).custom("a2a.artifact")
    assert api.get(artifact["parts"][0]["url"]).content == b"a,b"


def test_an_approval_is_a_link_that_a_resume_can_only_cancel(api, scripted_agent, official_client):
    agent = api.connect(scripted_agent(asks(request()), **offering(extensions.APPROVAL)).url)
    client = official_client(api, agent)
    asked = client.run("Book")
    (approval,) = api.read("/api/approvals", taskId=client.state["taskId"])["items"]
    link = f"/approvals/{approval['id']}"
    assert asked.interrupt["metadata"] == {"approvalId": approval["id"], "approvalUrl": link}

    yes = run_input(threadId=asked[0]["threadId"], resume=asked.resume("Yes"))
    refusal = api.post(path_of(agent), json=yes)
    assert (refusal.status_code, refusal.json()["error"]["code"]) == (409, "held")
    assert link in refusal.text
    cancel = {"interruptId": asked.interrupt["id"], "status": "cancelled"}
    assert client.run(resume=[cancel]).ending == "cancelled"


@pytest.mark.parametrize(("then", "ending"), [("approve", "success"), ("reject", "cancelled")])
def test_a_run_goes_on_past_what_a_rule_decides(api, scripted_agent, then, ending):
    agent = api.connect(scripted_agent(asks(request()), **offering(extensions.APPROVAL)).url)
    api.post(f"/api/agents/{agent['id']}/rules", json={"name": "All", "when": "true", "then": then})
    run = post(api, agent, body := run_input())
    assert (run.ending, "Booked" in run.texts) == (ending, then == "approve")
    assert post(api, agent, body) == run


def test_a_run_ends_if_a_rules_decision_does_not_arrive(api, scripted_agent):
    def script(call):
        if "taskId" in call.json["params"].get("message", {}):
            call.error(-32602, "No")
        else:
            asks(request())(call)

    agent = api.connect(scripted_agent(script, **offering(extensions.APPROVAL)).url)
    rule = {"name": "All", "when": "true", "then": "approve"}
    api.post(f"/api/agents/{agent['id']}/rules", json=rule)
    assert post(api, agent, run_input()).ending == "command_rejected"


def test_a_resume_that_needs_approval_says_so_and_can_be_repeated_once_it_has_that(
    api, scripted_agent, official_client
):
    agent = api.connect(scripted_agent(asks({"text": "Book it?"})).url)
    api.put(f"/api/agents/{agent['id']}/policy", json={"everyReply": True})
    client = official_client(api, agent)
    asked = client.run("Book")
    yes = run_input(threadId=asked[0]["threadId"], resume=asked.resume("Yes"))
    refusal = api.post(path_of(agent), json=yes)
    assert (refusal.status_code, refusal.json()["error"]["code"]) == (409, "awaits_approval")
    post_decision(api, approval_of(api, {"id": client.state["taskId"]}))
    assert "RUN_FINISHED" in api.post(path_of(agent), json=yes).text


@pytest.mark.parametrize(
    ("command", "text", "answer"),
    [
        (["adk"], "hello", "Hello from ADK."),
        (["adk", "tuned"], "slow", "Hello from ADK."),
        (["adk", "tuned"], "tool", "Result: get_weather {'city': 'Oslo', 'temp': 21}"),
        (["fasta2a"], "slow", "Hello from pydantic."),
        (["sdk1"], "slow", "0 1 2 3 4 5 6 7 "),
        (["sdk03"], "status", "Answer only in status."),
        (["sdk03"], "direct", "Direct answer."),
    ],
)
def test_real_agents_answer_once(api, peer, official_client, command, text, answer):
    client = official_client(api, api.connect(peer(*command).url))
    assert (client.run(text).ending, client.answers) == ("success", [answer])


def test_the_manuals_first_runs_work(api, agui_server, scripted_agent, node):
    manual = (ROOT / "docs/ag-ui.md").read_text()

    def execute(language, marker, script, *command):
        blocks = re.findall(rf"```{language}\n(.*?)```", manual, re.DOTALL)
        (code,) = (block for block in blocks if marker in block)
        agent = api.connect(scripted_agent(script).url)
        env = clean_environment(
            TASKBAY=agui_server.url, API_TOKEN=api.token, AGENT_ID=agent["id"], no_proxy="*"
        )
        options = {"env": env, "cwd": ROOT / "tests/agui", "text": True, "timeout": PATIENCE}
        return subprocess.check_output([*command, code], **options)

    run = Run.parse(execute("sh", "curl", greets, "sh", "-ec"))
    shown = re.findall(r'^data: \{"type":"(\w+)"', manual, re.MULTILINE)
    assert (run.texts, [event["type"] for event in run]) == (["Hello"], shown)
    printed = execute("js", "HttpAgent", asks(), node, "--input-type=module", "--eval")
    assert printed == "user: Book a table\nassistant: How many?\nassistant: Booked\n"
