"""AG-UI as its specification has it, from a server that does what each test says."""

import asyncio
import base64
import json
import threading

import pytest
from ag_ui.core import RunAgentInput
from django.utils import timezone

from taskbay.agents import registry
from taskbay.agents.models import Agent
from taskbay.errors import Conflict, Invalid
from taskbay.protocol.events import State
from taskbay.protocol.parts import RawPart, TextPart
from taskbay.tasks.commands.submit import Submission, submit
from taskbay.tasks.models import Action, Command, Place, Surface, Task
from taskbay.tasks.relay import claims, follower, sender
from tests.a2ui import messages as a2ui
from tests.approvals.requests import rule
from tests.console.pages import main_of, words
from tests.protocol.requests import shapes
from tests.support.waiting import PATIENCE
from tests.tasks.events import shown

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.one_profile]

FINISHED = {"type": "RUN_FINISHED"}


def event(kind, **fields):
    return {"type": kind, **fields}


def said(*deltas, id="m"):
    contents = (event("TEXT_MESSAGE_CONTENT", messageId=id, delta=each) for each in deltas)
    return [
        event("TEXT_MESSAGE_START", messageId=id),
        *contents,
        event("TEXT_MESSAGE_END", messageId=id),
    ]


def called(id="c", name="pay"):
    return [
        event("TOOL_CALL_START", toolCallId=id, toolCallName=name),
        *(event("TOOL_CALL_ARGS", toolCallId=id, delta=each) for each in ('{"sum":', " 40}")),
        event("TOOL_CALL_END", toolCallId=id),
    ]


def interrupted(**interrupt):
    outcome = {"type": "interrupt", "interrupts": [{"id": "i", **interrupt}]}
    return event("RUN_FINISHED", outcome=outcome)


class Endpoint:
    def __init__(self, scripted_agent, user):
        self.user, self.events = user, []
        self.server = scripted_agent(self._answer, card_path=None)
        self.agent = Agent(protocol="ag-ui")
        registry.inspect(self.agent, f"{self.server.url}/run")
        registry.connect(self.agent)
        self.here = {}

    def _answer(self, call):
        if call.verb == "GET":
            return call.reply({}, 405)
        for each in self.events:
            call.write(f"data: {json.dumps(each)}\n\n".encode())

    @property
    def last_run(self):
        RunAgentInput.model_validate(run := self.server.calls[-1].json)
        return run

    @property
    def roles(self):
        return [each["role"] for each in self.last_run["messages"]]

    def relay(self, *events):
        """Let the relay do all that is due. Returns the conversation's last task."""
        self.events = [event("RUN_STARTED"), *events] if events else []
        for command in claims.claim_due(0).commands:
            asyncio.run(sender.dispatch(command))
        Task.objects.exclude(due_at=None).update(due_at=timezone.now())
        for task in claims.claim_due(1).tasks:
            asyncio.run(follower.follow(task))
        return Task.objects.order_by("created_at").last()

    def send(self, *parts, **target):
        parts = parts or (TextPart("Hi"),)
        command = submit(
            self.user, Submission(agent=self.agent, parts=parts, **self.here, **target)
        )
        self.here = {"conversation_id": command.conversation_id}
        return command

    def run(self, *events, **target):
        self.send(**target)
        return self.relay(*events)


@pytest.fixture
def endpoint(scripted_agent, admin):
    return Endpoint(scripted_agent, admin)


def test_connecting_starts_no_run(endpoint):
    assert [call.verb for call in endpoint.server.calls] == ["GET"]
    with pytest.raises(Invalid, match="If it is an AG-UI endpoint, choose that"):
        registry.inspect(Agent(), f"{endpoint.server.url}/run")
    assert {call.verb for call in endpoint.server.calls} == {"GET"}


def test_the_connect_page_takes_an_endpoint_whose_runs_carry_its_credentials(
    endpoint, admin_client
):
    url = f"{endpoint.server.url}/other"
    form = {"url": url, "protocol": "ag-ui", "scheme": "bearer", "secret": "key", "name": "Mine"}
    page = main_of(admin_client.post("/agents/connect", form))
    hidden = {each["name"]: each["value"] for each in page.select("input[type=hidden]")}
    admin_client.post("/agents/connect", form | hidden | {"connect": ""})
    endpoint.agent = Agent.objects.get(name="Mine")
    assert endpoint.run(FINISHED).state == State.COMPLETED
    run = endpoint.server.calls[-1]
    assert (run.path, run.headers["Authorization"]) == ("/other", "Bearer key")


def test_a_run_shows_its_answer_and_folds_the_rest_into_steps(endpoint, admin_client):
    task = endpoint.run(
        event("STEP_STARTED", stepName="plan"),
        *(event("REASONING_MESSAGE_CHUNK", messageId="r", delta=each) for each in ("H", "m.")),
        *called(),
        event("TOOL_CALL_RESULT", messageId="t", toolCallId="c", content="paid"),
        event("STATE_SNAPSHOT", snapshot={"paid": []}),
        event("STATE_DELTA", delta=[{"op": "add", "path": "/paid/-", "value": 40}]),
        event("RAW", event={}),
        event("FROM_THE_FUTURE"),
        event("TEXT_MESSAGE_CONTENT", messageId=7),
        *(event("TEXT_MESSAGE_CHUNK", delta=each) for each in ("ha", "ha")),
        FINISHED,
    )
    assert (task.state, shown(task)) == (State.COMPLETED, ["Hi", "haha"])
    page = main_of(admin_client.get(task.conversation.get_absolute_url()))
    labels = [words(each) for each in page.select(".step-label")]
    assert labels == ["Step", "Reasoning", "Called pay", "Result of pay", "State"]
    assert shown(task, Place.STEP)[:2] == ["plan", "Hm."]
    assert task.events.filter(body__contains="FROM_THE_FUTURE").exists()

    endpoint.run(*said("Again"), FINISHED)
    assert endpoint.last_run["state"] == {"paid": [40]}
    assert endpoint.roles == ["user", "reasoning", "assistant", "tool", "assistant", "user"]
    assert len({call.json["threadId"] for call in endpoint.server.calls[1:]}) == 1


def test_ids_may_repeat_from_run_to_run(endpoint, admin):
    for _ in range(2):
        task = endpoint.run(*said("Paying"), *called(), FINISHED)
        rule(admin, task.approvals.get())
        task = endpoint.relay(*said("Paid"), FINISHED)
        assert shown(task) == ["Hi", "Paying", "", "Paid"]
    assert endpoint.roles == ["user", "assistant", "tool", "assistant", "user", "assistant", "tool"]


def test_a_snapshot_of_the_messages_replaces_the_thread(endpoint):
    endpoint.run(*said("One"), FINISHED)
    messages = [
        {"id": "s", "role": "user", "content": "A summary"},
        {"id": "a", "role": "assistant", "content": "Two"},
        {"id": "b", "role": "assistant", "content": "Three"},
    ]
    task = endpoint.run(*said("Two"), event("MESSAGES_SNAPSHOT", messages=messages), FINISHED)
    assert shown(task) == ["Hi", "Two", "Three"]
    endpoint.run(FINISHED)
    assert endpoint.last_run["messages"][:-1] == messages


@pytest.mark.parametrize("name", ["ask_human", "pay"])
def test_a_new_call_may_have_the_id_of_the_one_that_was_answered(endpoint, admin, name):
    task = endpoint.run(*called(name="ask_human"), FINISHED)
    task = endpoint.run(*called(name=name), FINISHED, task_id=task.pk)
    assert (task.is_waiting, task.turn, task.approvals.count()) == (True, 1, name == "pay")


def test_the_arguments_that_are_approved_are_those_that_go_back(endpoint):
    call = {"id": "c", "function": {"name": "pay", "arguments": '{"sum": 4000}'}}
    changed = event(
        "MESSAGES_SNAPSHOT", messages=[{"id": "a", "role": "assistant", "toolCalls": [call]}]
    )
    task = endpoint.run(*called(), changed, interrupted(reason="tool_call", toolCallId="c"))
    assert task.approvals.get().latest.action["calls"][0]["args"] == {"sum": 4000}


@pytest.mark.parametrize("odd", [{"reason": "acme:gate"}, {"responseSchema": True, "message": {}}])
def test_any_interrupt_that_holds_a_call_back_is_an_approval(endpoint, odd):
    task = endpoint.run(*called(), interrupted(**{"reason": "tool_call", "toolCallId": "c"} | odd))
    assert task.approvals.get().title == "Run pay"


@pytest.mark.parametrize(("outcome", "state"), [("success", State.COMPLETED), (7, State.FAILED)])
def test_an_odd_end_still_ends_the_run(endpoint, outcome, state):
    task = endpoint.run(event("RUN_FINISHED", outcome=outcome))
    assert (task.state, task.problem) == (state, "")


def test_an_answer_with_a_file_is_refused_and_the_question_stays(endpoint):
    task = endpoint.run(*called(name="ask_human"), FINISHED)
    with pytest.raises(Invalid, match="no file"):
        endpoint.send(TextPart("Here"), RawPart(b"a"), task_id=task.pk)


def test_a_surface_grows_by_what_a_delta_adds(endpoint):
    content = {
        "a2ui_operations": [a2ui.create(), a2ui.components(a2ui.text("root", a2ui.at("/n")))]
    }
    deltas = (
        event(
            "ACTIVITY_DELTA",
            messageId="a",
            patch=[{"op": "add", "path": "/a2ui_operations/-", "value": a2ui.data({"n": n})}],
        )
        for n in range(50)
    )
    task = endpoint.run(
        event("ACTIVITY_SNAPSHOT", messageId="a", content=content), *deltas, FINISHED
    )
    assert Surface.objects.get().state["data"] == {"n": 49}
    assert max(len(str(each.translation)) for each in task.events.all()) < 1000


def test_encrypted_reasoning_goes_back(endpoint):
    secret = event("REASONING_ENCRYPTED_VALUE", subtype="message", entityId="r", encryptedValue="x")
    endpoint.run(secret, FINISHED)
    endpoint.run(FINISHED)
    assert endpoint.last_run["messages"][1]["encryptedValue"] == "x"


def test_files_go_both_ways(endpoint):
    source = {"type": "data", "value": base64.b64encode(b"a,b\n").decode(), "mimeType": "text/csv"}
    file = {"type": "document", "source": source, "metadata": {"filename": "r.csv"}}
    endpoint.send(RawPart(b"a,b\n", media_type="text/csv", filename="r.csv"))
    result = event("TOOL_CALL_RESULT", messageId="t", toolCallId="c", content=[file])
    task = endpoint.relay(*called(), result, FINISHED)
    assert endpoint.last_run["messages"][0]["content"] == [file]
    (part,) = task.entries.artifacts().get().content
    assert (part.filename, part.size) == ("r.csv", 4)


def test_a_surface_is_drawn_once_and_its_button_starts_the_next_run(endpoint, admin_client):
    button = {
        "id": "root",
        "component": "Button",
        "child": "t",
        "action": {"event": {"name": "go"}},
    }
    content = {"a2ui_operations": [a2ui.create(), a2ui.components(button, a2ui.text("t", "Go"))]}
    task = endpoint.run(
        event("ACTIVITY_SNAPSHOT", messageId="a", activityType="a2ui-surface", content=content),
        *called(),
        event("TOOL_CALL_RESULT", messageId="t", toolCallId="c", content=json.dumps(content)),
        FINISHED,
    )
    assert (task.is_waiting, Surface.objects.count()) == (True, 1)
    form = main_of(admin_client.get(task.conversation.get_absolute_url())).select_one(
        "[data-surface]"
    )
    posted = {each["name"]: each["value"] for each in form.select("input[name], button[name]")}
    admin_client.post(form["hx-post"], posted)
    assert endpoint.relay(*said("Gone"), FINISHED).state == State.COMPLETED
    assert endpoint.last_run["forwardedProps"]["a2uiAction"]["userAction"]["name"] == "go"


def test_an_error_fails_the_task_with_its_message(endpoint):
    task = endpoint.run(*said("Half"), event("RUN_ERROR", message="Out of tokens"))
    assert (task.state, shown(task)) == (State.FAILED, ["Hi", "Half", "Out of tokens"])


def test_a_lost_stream_fails_the_task_and_the_thread_goes_on(endpoint):
    task = endpoint.run(*said("Half")[:-1], *called())
    assert (task.state, shown(task)) == (State.FAILED, ["Hi", "Half"])
    endpoint.run(FINISHED)
    assert endpoint.roles == ["user", "assistant", "tool", "user"]


def test_a_resume_without_an_answer_is_uncertain_and_is_not_repeated(endpoint, admin):
    task = endpoint.run(*called(), interrupted(reason="tool_call", toolCallId="c"))
    rule(admin, approval := task.approvals.get())
    for _ in range(2):
        endpoint.relay()
    assert Command.objects.get(approval=approval).status == "uncertain"
    assert sum("resume" in call.json for call in endpoint.server.calls) == 1


def test_a_thread_with_an_abandoned_interrupt_goes_on_under_a_new_id(endpoint, admin):
    task = endpoint.run(interrupted(reason="input_required"))
    with pytest.raises(Conflict, match="waiting for an answer"):
        endpoint.send()
    submit(admin, Submission(agent=endpoint.agent, action=Action.CANCEL, task_id=task.pk))
    assert endpoint.relay().state == State.CANCELED
    endpoint.run(FINISHED)
    assert ("resume" in endpoint.last_run, endpoint.roles) == (False, ["user", "user"])
    endpoint.run(FINISHED)
    first, second, third = (call.json["threadId"] for call in endpoint.server.calls[1:])
    assert first != second == third


REVIEW = shapes.langchain()["data"]["value"]


@pytest.mark.parametrize(
    "ending",
    [
        [
            event("CUSTOM", name="on_interrupt", value="", rawEvent=shapes.langchain()["data"]),
            FINISHED,
        ],
        [interrupted(id=shapes.ID, reason="x", metadata={"langgraph": {"raw": REVIEW}})],
    ],
    ids=["custom event", "outcome"],
)
def test_a_graphs_interrupt_is_read_as_langchains(endpoint, admin, ending):
    approval = endpoint.run(*called(), *ending).approvals.get()
    rule(admin, approval)
    endpoint.relay(FINISHED)
    (entry,) = endpoint.last_run["resume"]
    assert approval.format == "langchain"
    assert entry["payload"] == {shapes.ID: {"decisions": [{"type": "approve"}]}}


def test_a_call_that_only_asks_for_another_ones_approval_is_left_out_of_the_thread(endpoint, admin):
    echo = event("TOOL_CALL_CHUNK", toolCallId="e", toolCallName="confirm", delta='{"call": "c"}')
    task = endpoint.run(*called(), echo, interrupted(reason="tool_call", toolCallId="c"))
    rule(admin, task.approvals.get())
    endpoint.relay(FINISHED)
    _, assistant = endpoint.last_run["messages"]
    assert [call["id"] for call in assistant["toolCalls"]] == ["c"]


@pytest.mark.parametrize(
    "patch",
    [
        [{"op": "copy", "from": "", "path": f"/{n}"} for n in range(60)],
        [{"op": "add", "path": "/0" * (n + 1), "value": {}} for n in range(200)],
        [{"op": "remove", "path": "/none"}],
        ["nonsense"],
    ],
    ids=["doubling", "deep", "unfit", "nonsense"],
)
def test_a_bad_patch_does_not_stop_the_run(endpoint, patch):
    state = event("STATE_SNAPSHOT", snapshot={"text": "x" * 100_000})
    task = endpoint.run(state, event("STATE_DELTA", delta=patch), *said("Done"), FINISHED)
    assert (task.state, shown(task)) == (State.COMPLETED, ["Hi", "Done"])
    assert sum(len(each.body) for each in task.events.all()) < 1_000_000


@pytest.mark.parametrize(
    ("answer", "status", "complaint"),
    [
        (lambda call: call.reply({"detail": "Not Found"}, 404), "rejected", "HTTP 404: Not Found"),
        (lambda call: call.write(b"<html>", "text/html"), "uncertain", "not a stream of AG-UI"),
        (lambda call: call.write(b"data: 1\n\n"), "uncertain", "not a stream of AG-UI"),
        (
            lambda call: call.write(b"", status=307, headers={"Location": "http://127.0.0.1:1/"}),
            "rejected",
            "redirected away",
        ),
    ],
)
def test_an_answer_that_is_not_a_run_says_what_it_was(endpoint, answer, status, complaint):
    endpoint.server.script = answer
    assert endpoint.run() is None
    assert (Command.objects.get().status, complaint in Command.objects.get().error) == (
        status,
        True,
    )


def test_an_endless_event_fails_the_run_with_the_text_so_far(endpoint):
    def endless(call):
        for each in (event("RUN_STARTED"), *said("Half")):
            call.write(f"data: {json.dumps(each)}\n\n".encode())
        call.write(b"data: ")
        for _ in range(70):
            call.write(b"x" * 2**20)

    endpoint.server.script = endless
    task = endpoint.run()
    assert (task.state, shown(task)) == (State.FAILED, ["Hi", "Half"])
    assert "more than 64 MiB" in task.problem


def test_a_follow_up_waits_for_the_run_and_cancelling_closes_its_stream(server, scripted_agent):
    closed = threading.Event()

    def answer(call):
        if call.verb == "GET":
            return call.reply({}, 405)
        call.write(b'data: {"type": "RUN_STARTED"}\n\n')
        if len(call.json["messages"]) == 1:
            call.wait_for_close()
            closed.set()
        else:
            call.write(b'data: {"type": "RUN_FINISHED"}\n\n')

    api, endpoint = server.api, scripted_agent(answer, card_path=None)
    agent = api.connect(url=endpoint.url, protocol="ag-ui")
    task = api.start(agent, "One")
    follow_up = api.command(agent, text="Two", taskId=task["id"])
    api.start(agent, "Elsewhere")  # The relay has had its turn at the follow-up by then.
    assert api.read(f"/api/commands/{follow_up['id']}")["status"] == "pending"
    api.cancel(agent, task)
    assert closed.wait(PATIENCE)
    api.wait_for_state(task, "canceled")
    api.wait_for_state({"id": api.settled(follow_up)["taskId"]}, "completed")
