"""The tutorial, from an empty folder: its commands as printed, and its steps in a browser."""

import re
import shutil
import signal
import subprocess
from contextlib import ExitStack, suppress
from os import killpg

import pytest
from playwright.sync_api import expect

from tests.manual.pages import blocks_of, text_of_page
from tests.server.test_packaging import repository  # noqa: F401
from tests.support.processes import Process
from tests.support.server import PASSWORD, clean_environment

pytestmark = [pytest.mark.slow, pytest.mark.one_profile]

TEXT = " ".join(text_of_page("tutorial").split())
INSTALL, SERVE, START_AGENT = blocks_of("tutorial", "sh")
(AGENT,) = blocks_of("tutorial", "python")


def printed(words, marks=""):
    """The test may use only what the page tells its reader."""
    assert f"{marks}{words}{marks}" in TEXT
    return words


@pytest.fixture
def terminal(tmp_path, find_program):
    env = clean_environment(PIP_NO_COMPILE="0")  # To pip, this turns compiling off.
    env.pop("PYTHONPATH", None)

    def in_own_group(*arguments, **options):
        return subprocess.Popen(*arguments, start_new_session=True, **options)

    def end(shell):
        with suppress(ProcessLookupError):
            killpg(shell.popen.pid, signal.SIGKILL)
        shell.popen.wait()

    def start(script, folder):
        command, log = [find_program("bash"), "-e", "-c", script], tmp_path / f"{folder.name}.log"
        shell = Process(command, log, env=env, cwd=folder, popen=in_own_group)
        shells.callback(end, shell)
        return shell

    with ExitStack() as shells:
        yield start


def test_a_newcomer_approves_their_agents_tool_call(repository, terminal, tmp_path, page):  # noqa: F811
    def press(label, role="button"):
        page.get_by_role(role, name=printed(label, "**"), exact=True).last.click()

    def enter(label, value):
        page.get_by_label(printed(label, "**"), exact=True).fill(printed(value, "`"))

    def say(words):
        page.locator("#composer-text").fill(printed(words, "`"))
        page.keyboard.press("Enter")

    clone, folder = shutil.copytree(repository, tmp_path / "clone"), tmp_path / "first-agent"
    first = terminal(INSTALL + SERVE, clone)
    link = first.wait_until(lambda: re.search(r"http://\S+/setup\S+", first.output), timeout=600)
    (folder / printed("shop.py", "`")).write_text(AGENT)
    second = terminal(START_AGENT, folder)

    page.goto(link[0])
    page.get_by_label("Username").fill("ada")
    for field in page.locator("[type=password]").all():
        field.fill(PASSWORD)
    press("Create admin")

    second.wait_until(lambda: "Uvicorn running" in second.output)
    press("Agents", "link")
    press("Connect an agent", "link")
    enter("Agent URL", "http://127.0.0.1:8101")
    page.get_by_label(printed("Protocol", "**")).select_option(label=printed("AG-UI", "**"))
    press("Read the card")
    enter("Name in Taskbay", "Shop")
    press("Connect")

    press("New conversation", "link")
    say("Please refund order A-1001")
    press("Review the request", "link")
    expect(page.get_by_role("heading", name=printed("Run refund", '"'))).to_be_visible()
    assert "Refunding" not in second.output
    press("Approve")
    press("Open conversation", "link")
    answer = printed("The tool said: Refunded 40 euros for A-1001.", '"')
    expect(page.get_by_text(answer)).to_be_visible()

    say("Now refund order B-2002")
    press("Review the request", "link")
    page.get_by_text(printed("Edit first", "**")).click()
    enter("amount", "25")
    press("Approve with these edits")
    press("Open conversation", "link")
    answer = printed("The tool said: Refunded 25 euros for B-2002.", '"')
    expect(page.get_by_text(answer)).to_be_visible()

    ran = re.findall(r"Refunding (.*)", second.output)
    assert ran == ["40 euros for A-1001", "25 euros for B-2002"]
    assert "Traceback" not in first.output + second.output
