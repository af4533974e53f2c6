"""The client as users get it: installed alone, as a command, and inside a framework's tool."""

import json
import re
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from uv import find_uv_bin

from taskbay_client import Desk
from tests.client.people import Program
from tests.manual.pages import blocks_of
from tests.server.test_packaging import install, run
from tests.support.processes import ROOT
from tests.support.waiting import PATIENCE, wait_for

pytestmark = pytest.mark.one_profile

SECTION = (
    (ROOT / "README.md").read_text().split("## Ask a person from a script")[1].split("\n## ")[0]
)
EXAMPLES = dict(re.findall(r"```(\w+)\n(.*?)```", SECTION, re.DOTALL))


@pytest.fixture(scope="module")
def installed(tmp_path_factory, find_program):
    """The `bin` of an environment with nothing but the client, by where that came from."""
    repository = tmp_path_factory.mktemp("repository")
    shutil.copytree(ROOT / "client", repository / "client", ignore=lambda *_: ["__pycache__"])
    author = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    git = [find_program("git"), *author, "-C", repository]
    for command in ["init"], ["add", "--all"], ["commit", "--no-gpg-sign", "--message", "Snapshot"]:
        run(*git, *command)
    run(find_uv_bin(), "build", "--out-dir", repository / "dist", repository / "client")
    sources = {
        "wheel": next(repository.glob("dist/*.whl")),
        "git": f"git+{repository.as_uri()}#subdirectory=client",
    }
    return {name: install(tmp_path_factory.mktemp(name), each) for name, each in sources.items()}


@pytest.fixture
def start(installed, program, cleanup, tmp_path):
    def start(*command, source="wheel"):
        env = {"PATH": str(installed[source]), **program.env}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        # Run in the background, pytest ignores Ctrl-C, and a child would inherit that.
        earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
        cleanup.callback(signal.signal, signal.SIGINT, earlier)
        process = subprocess.Popen(command, env=env, cwd=tmp_path, text=True, **pipes)
        cleanup.enter_context(process)
        cleanup.callback(process.kill)
        return process

    return start


def end_of(process):
    return *process.communicate(timeout=PATIENCE), process.returncode


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_readmes_examples_run_as_printed(installed, start, program, find_program, source):
    assert EXAMPLES.keys() == {"python", "bash"}
    packages = next(installed[source].parent.glob("lib/*/site-packages"))
    assert (packages / "taskbay_client/py.typed").exists()
    assert not (packages / "django").exists()

    script = start("python", "-c", EXAMPLES["python"], source=source)
    program.decide()
    assert end_of(script) == ("Shipping\n", "", 0)

    shell = start(find_program("bash"), "-c", EXAMPLES["bash"], source=source)
    link = f"{program.api.base_url}/approvals/{program.approval()['id']}"
    assert shell.stderr.readline() == f"Waiting for a person: {link}\n"
    program.decide()
    assert end_of(shell) == ("Shipping\n", "Approved by admin.\n", 0)


def test_the_guides_questions_and_approval_run_as_printed(start, program, tmp_path):
    questions, approval, *_ = blocks_of("client", "python")
    (tmp_path / "changes.diff").write_text("+ one line")
    script = start("python", "-c", f"{questions}print(name, colour, scale)\n{approval}")
    program.say("Otter")
    program.say(None, {"data": {"answer": "red"}})
    program.say(None, {"data": {"region": "eu", "replicas": 5}})
    program.decide("edit", action={"text": "Ship build 41"})
    printed = "Otter red Scale(region='eu', replicas=5, note=None)\nNot shipping: edited\n"
    assert end_of(script) == (printed, "", 0)


def test_the_command_tells_of_an_edit_in_json(start, program):
    command = start("taskbay-client", "approve", "Ship 42", "--json")
    program.decide("edit", action={"text": "Ship 41"}, rationale="Safer")
    printed, _, code = end_of(command)
    expected = {"status": "edited", "text": "Ship 41", "by": "admin", "rationale": "Safer"}
    assert code == 4
    assert json.loads(printed).items() > expected.items()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_withdraws_the_commands_request(start, program, number):
    command = start("taskbay-client", "approve", "Ship 42")
    assert command.stderr.readline().startswith("Waiting")
    command.send_signal(number)
    assert end_of(command)[2] == 128 + number
    assert program.ending()[0] == "canceled"


def test_starting_imports_neither_httpx_nor_asyncio(subprocesses):
    code = "import sys, taskbay_client.cli; print({'httpx', 'asyncio'} & sys.modules.keys())"
    assert run(sys.executable, "-c", code, cwd=ROOT / "client") == "set()\n"


def test_a_langgraph_tool_survives_a_restart_and_runs_once_with_the_edit(start_server):
    from langchain_core.messages import AIMessage
    from langchain_core.runnables import RunnableConfig
    from langchain_core.tools import tool
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.prebuilt import ToolNode

    server = start_server(TASKBAY_PUBLIC_URL="{url}")
    program, runs, links = Program(server), [], []

    @tool
    @Desk(program.url, program.token, on_waiting=links.append).needs_approval(timeout=2 * PATIENCE)
    def refund(order: str, amount: float, config: RunnableConfig) -> str:
        """Give money back."""
        runs.append((order, amount, config["configurable"]["thread_id"]))
        return f"Refunded {amount}"

    assert (refund.description, list(refund.args)) == ("Give money back.", ["order", "amount"])
    graph = StateGraph(MessagesState).add_node("tools", ToolNode([refund])).add_edge(START, "tools")
    call = {"id": "c1", "name": "refund", "args": {"order": "A-1", "amount": 40}}
    state = {"messages": [AIMessage("", tool_calls=[call])]}

    with ThreadPoolExecutor() as pool:
        running = pool.submit(graph.compile().invoke, state, {"configurable": {"thread_id": "t"}})
        approval = program.approval()
        wait_for(lambda: links)
        server.kill()
        server.start()
        program.edit_call(args={"order": "A-1", "amount": 12.5})
        assert running.result()["messages"][-1].content == "Refunded 12.5"
    assert runs == [("A-1", 12.5, "t")]
    assert links == [f"{server.url}/approvals/{approval['id']}"]
    assert [each["state"] for each in program.tasks()] == ["TASK_STATE_COMPLETED"]
