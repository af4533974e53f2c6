import asyncio
import queue

import pytest
from a2a.server.agent_execution import AgentExecutor
from a2a.server.tasks import TaskUpdater
from a2a.types import Part, Task, TaskState, TaskStatus
from playwright.sync_api import expect

from tests.support.browser import sign_in
from tests.support.scripted import chunk, status_update


class Dictated(AgentExecutor):
    """Streams the chunks that the test hands it, then asks, then answers with a file."""

    def __init__(self):
        self.chunks = queue.Queue()

    async def execute(self, context, event_queue):
        updater = TaskUpdater(event_queue, context.task_id, context.context_id)
        if context.current_task:
            report = Part(raw=context.get_user_input().encode(), filename="Übersicht.bin")
            await updater.add_artifact([report])
            return await updater.complete()
        submitted = TaskStatus(state=TaskState.TASK_STATE_SUBMITTED)
        await event_queue.enqueue_event(
            Task(id=context.task_id, context_id=context.context_id, status=submitted)
        )
        await updater.start_work(updater.new_agent_message([Part(text="Reading the ledger")]))
        begun = False
        while text := await asyncio.to_thread(self.chunks.get, timeout=120):
            await updater.add_artifact([Part(text=text)], "answer", append=begun, last_chunk=False)
            begun = True
        await updater.requires_input(updater.new_agent_message([Part(text="Which quarter?")]))

    async def cancel(self, context, event_queue):
        await TaskUpdater(event_queue, context.task_id, context.context_id).cancel()


@pytest.mark.cluster
def test_from_signing_in_to_a_downloaded_file(server, sdk_agent, page):
    remote = sdk_agent(dictated := Dictated(), name="Bookkeeper")
    sign_in(page, server).goto(f"{server.url}/agents")
    page.get_by_role("link", name="Connect").first.click()
    page.get_by_label("URL").first.fill(remote.url)
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Connect", exact=True).click()
    page.get_by_role("link", name="New conversation").click()

    page.get_by_label("Message", exact=True).fill("Sum it up")
    page.keyboard.press("Enter")
    timeline = page.locator("#timeline")
    for text, so_far in ("Inv", "Inv"), ("oice", "Invoice"):
        dictated.chunks.put(text)
        expect(timeline).to_contain_text(so_far)
    page.reload()
    page.get_by_label("Message", exact=True).fill("The third")
    dictated.chunks.put(" paid")
    expect(timeline.get_by_text("Invoice paid", exact=True)).to_be_visible()

    dictated.chunks.put("")
    expect(page.locator(".question.open")).to_contain_text("Which quarter?")
    expect(timeline.get_by_text("Reading the ledger")).to_be_hidden()
    page.get_by_role("button", name="Reply to this").click()
    page.keyboard.press("Enter")
    with page.expect_download() as download:
        timeline.get_by_role("link", name="Download").click()
    assert download.value.suggested_filename == "Übersicht.bin"
    assert download.value.path().read_bytes() == b"The third"
    expect(timeline).to_contain_text("Completed")
    assert len(remote.messages) == 2


def watch(server, page, *events):
    agent = server.api.connect(name="Script")
    task = server.api.webhook(agent, list(events))["tasks"][0]
    sign_in(page, server).goto(f"{server.url}/conversations/{task['conversationId']}")
    return agent


def test_an_update_leaves_selection_and_open_steps_alone(server, page):
    agent = watch(server, page, status_update("working", "First step"), chunk("Keep these words"))
    page.locator(".activity > summary").click()
    page.locator("[data-tail]").evaluate(
        "tail => getSelection().setBaseAndExtent(tail.firstChild, 5, tail.firstChild, 10)"
    )
    server.api.webhook(agent, chunk(" in mind.\n\nNext"))
    expect(page.locator("#timeline")).to_contain_text("Next")
    server.api.webhook(agent, status_update("completed"))
    expect(page.locator("#timeline")).to_contain_text("Completed")
    assert page.evaluate("String(getSelection())") == "these"
    expect(page.get_by_text("First step")).to_be_visible()


def test_the_page_follows_the_stream_unless_the_person_scrolled_up(server, page):
    agent = watch(server, page, chunk("line\n" * 60))
    server.api.webhook(agent, chunk("line\n" * 60 + "middle\n"))
    expect(page.locator("#timeline")).to_contain_text("middle")
    assert page.evaluate("document.documentElement.scrollHeight - scrollY - innerHeight") < 2
    page.evaluate("scrollTo(0, 300)")
    server.api.webhook(agent, chunk("line\n" * 60 + "end"))
    expect(page.locator("#timeline")).to_contain_text("end")
    assert page.evaluate("scrollY") == 300


def test_older_entries_load_on_scroll(server, page):
    said = [{"message": {"taskId": "t1", "parts": [{"text": f"Note {n}."}]}} for n in range(70)]
    watch(server, page, *said)
    expect(page.get_by_text("Note 69.")).to_be_in_viewport()
    expect(page.get_by_text("Note 5.")).to_have_count(0)
    page.evaluate("scrollTo(0, 0)")
    expect(page.locator("#timeline > .entry")).to_have_count(70)
    expect(page.get_by_text("Note 20.")).to_be_in_viewport()


@pytest.mark.cluster
def test_a_page_catches_up_after_a_restart_without_a_reload(start_server, page):
    server = start_server()
    agent = watch(server, page, chunk("Before"))
    server.api.webhook(agent, chunk(","))
    expect(page.locator("#timeline")).to_contain_text("Before,")
    server.stop()
    expect(page.get_by_text("The connection is lost")).to_be_visible()
    server.start()
    server.api.webhook(agent, chunk(" after"))
    expect(page.get_by_text("Before, after", exact=True)).to_be_visible()
    expect(page.locator("#connection")).to_be_hidden()


def test_a_refused_message_keeps_its_text_and_can_be_sent_again(server, scripted_agent, page):
    remote = scripted_agent(lambda call: call.error(-32005, "Not <today>"))
    command = server.api.command(server.api.connect(remote.url), text="Please")
    sign_in(page, server).goto(f"{server.url}/conversations/{command['conversationId']}")
    expect(page.locator("[data-delivery=rejected]")).to_contain_text("Not <today>")
    remote.script = lambda call: call.result({"message": {"parts": [{"text": "Very well"}]}})
    page.get_by_role("button", name="Send again").click()
    expect(page.get_by_text("Very well")).to_be_visible()
    expect(page.get_by_role("button", name="Send again")).to_have_count(0)
    assert remote.calls[-1].json["params"]["message"]["parts"] == [{"text": "Please"}]


def test_reasoning_is_folded_as_it_arrives_and_the_tail_finds_its_direction(server, page):
    agent = watch(server, page, chunk("<think>Perhaps"))
    tail = page.locator("[data-tail]")
    expect(page.locator(".thinking")).to_be_visible()
    expect(tail).to_be_hidden()
    server.api.webhook(agent, chunk("</think>Redis هو مخزن"))
    expect(tail).to_be_visible()
    expect(tail).to_have_css("direction", "rtl")
    expect(page.locator(".reasoning:visible")).to_have_count(1)
