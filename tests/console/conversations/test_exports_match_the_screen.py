"""Whatever the timeline says of an entry, both exports say too, and in the same order."""

import json
import tracemalloc

import pytest
from asgiref.sync import async_to_sync
from bs4 import BeautifulSoup
from django.utils import timezone
from markdown_it import MarkdownIt

from taskbay.approvals.models import Policy
from taskbay.protocol.parts import TextPart
from taskbay.protocol.transport import Refused, Unanswered, Unreachable
from taskbay.tasks.commands import cancellation, mailbox
from taskbay.tasks.commands.submit import Submission, send_again, submit
from taskbay.tasks.models import Action, Command, Conversation, Task
from taskbay.tasks.relay import follower
from taskbay.timeline import exports
from tests.approvals.requests import ask, program, rule, say, served
from tests.console.pages import main_of, words
from tests.tasks.events import artifact, message, report, snapshot, status
from tests.tasks.relay.steps import answer, lose_answer

pytestmark = pytest.mark.one_profile

# Controls, times, what is only there for a screen reader, and advice on how to answer.
NOT_THE_RECORD = (
    "a, button, .pressed > summary, time, .visually-hidden, .cluster, .part-foot,"
    " .question > p.small"
)


def asked(user):
    say(user, served())
    return answer(snapshot("input-required", said=message("Ship it?", id="q")))


def reply(user, task, text="Approved, go ahead"):
    return submit(user, Submission(agent=task.agent, task_id=task.pk, parts=(TextPart(text),)))


def cancel(user, task):
    return submit(user, Submission(agent=task.agent, task_id=task.pk, action=Action.CANCEL))


def never_sent_and_then_refused(user):
    first = reply(user, asked(user))
    Command.objects.filter(pk=first.pk).update(attempts=100)
    lose_answer(Unreachable("Could not connect."))
    send_again(user, Command.objects.get(pk=first.pk))
    lose_answer(Refused("No <b>such</b> *approver*."))
    return ["Not sent.", "It was sent again.", "The agent refused this.", "such</b> *approver*"]


def uncertain_and_waiting(user):
    task = asked(user)
    reply(user, task)
    lose_answer(Unanswered("The connection broke off."))
    for _ in range(2):
        say(user, task.agent, conversation_id=task.conversation_id)
    return ["Delivery is uncertain.", "may start the work twice", "Sending…", "Waiting behind"]


def withdrawn_and_closed(user):
    task = asked(user)
    cancellation.withdraw(user, reply(user, task))
    cancellation.close_task(user, task)
    return ["Ada (admin) withdrew it.", "Canceled", "Closed by Ada (admin)"]


def refused_cancellation(user):
    cancel(user, asked(user))
    lose_answer(Refused("It cannot be canceled."))
    return ["Ada (admin) asked to cancel the task", "It cannot be canceled.", "Needs input"]


def lost_stream(user):
    say(user, served())
    task = answer(snapshot("working"))
    Task.objects.filter(pk=task.pk).update(problem="The connection broke off.")
    follower._stop_following(Task.objects.get(pk=task.pk))
    return ["Failed", "The connection broke off."]


def named_artifact_and_failure(user):
    described = artifact("Rows: 3")
    described["artifactUpdate"]["artifact"] |= {"name": "Q3 *report*", "description": "Net of tax"}
    report(program(), described, status("failed", "The disk is full."))
    return ["Q3 *report*", "Net of tax", "The disk is full.", "Failed"]


def silent_pauses_and_no_answer(user):
    agent = program()
    for event in status("auth-required", task="a"), status("completed", task="b"):
        event["statusUpdate"]["contextId"] = "shared"
        report(agent, event)
    return ["needs authorization", "did not say what it needs", "The agent sent no answer."]


def approved_and_collected(user):
    approval = ask(agent := program())
    rule(user, approval)
    mailbox.collect(agent, 0)
    cancellation.close_task(user, approval.task)
    return [
        "Release",
        "Approved",
        "sent the outcome: approved",
        "Collected",
        "Ada (admin) closed the task",
    ]


def restored_request(user):
    approval = ask(program())
    approval.restored_from = timezone.now()
    approval.save()
    return ["Pending", "may already have been decided", "Needs approval"]


def reply_that_awaits_approval(user):
    Policy.objects.create(agent=(agent := program()), every_reply=True)
    reply(user, report(agent, status("input-required", "Ship it?")))
    return ["Not sent until it is approved."]


STORIES = [
    never_sent_and_then_refused,
    uncertain_and_waiting,
    withdrawn_and_closed,
    refused_cancellation,
    lost_stream,
    named_artifact_and_failure,
    silent_pauses_and_no_answer,
    approved_and_collected,
    restored_request,
    reply_that_awaits_approval,
]


def phrases_of(entry):
    for element in entry.select(NOT_THE_RECORD):
        element.extract()
    return [" ".join(each.split()) for each in entry.stripped_strings]


def strings_in(value):
    if isinstance(value, dict):
        value = list(value.values())
    return " ".join(map(strings_in, value)) if isinstance(value, list) else str(value)


@pytest.fixture(params=STORIES)
def told(request, admin, admin_client):
    """What must be said, each entry of the screen as its phrases, and the conversation's URL."""
    admin.name = "Ada"
    admin.save()
    expected = request.param(admin)
    url = Conversation.objects.get().get_absolute_url()
    page = main_of(admin_client.get(url))
    for phrase in expected:
        assert phrase in words(page)
    shown = [*page.select("#timeline > .entry"), *page.select("#status > [id^=status-] .badge")]
    return expected, list(map(phrases_of, shown)), url


def test_markdown_says_all_that_the_screen_does(admin_client, told):
    expected, screen, url = told
    html = MarkdownIt().render(admin_client.get(f"{url}/export.md").text)
    text, start = words(BeautifulSoup(html, "html.parser")), 0
    assert [phrase for phrase in expected if phrase not in text] == []
    for phrases in screen:
        assert [phrase for phrase in phrases if phrase not in text[start:]] == []
        start = max(text.index(phrase, start) + len(phrase) for phrase in phrases)


def test_json_says_all_that_the_screen_does(admin_client, told):
    _, screen, url = told
    exported = admin_client.get(f"{url}/export.json").json()
    open_tasks = [task for task in exported["tasks"] if not task.get("finishedAt")]
    for phrases, item in zip(screen, exported["entries"] + open_tasks, strict=True):
        said = f"{exported['agent']} {strings_in(item)}"
        assert [phrase for phrase in phrases if phrase not in said] == []


def test_a_reader_learns_that_a_message_did_not_arrive_before_reading_it(admin, admin_client):
    never_sent_and_then_refused(admin)
    url = Conversation.objects.get().get_absolute_url()
    first, second, _ = admin_client.get(f"{url}/export.md").text.split("> Approved, go ahead")
    assert ("**Not sent.**" in first, "**The agent refused this.**" in second) == (True, True)
    sent = admin_client.get(f"{url}/export.json").json()["entries"][-2:]
    assert [(each["delivery"], each["error"]) for each in sent] == [
        ("failed", "Could not connect."),
        ("rejected", "No <b>such</b> *approver*."),
    ]


def test_an_agents_words_around_its_content_stay_text_and_stay_quoted(admin_client, agent):
    named = artifact("Rows")
    hostile = "![x](https://example.com/p.png)\n## admin <img src=x>"
    named["artifactUpdate"]["artifact"] |= {"name": hostile, "description": hostile}
    url = report(agent, named, status("completed")).conversation.get_absolute_url()
    html = MarkdownIt().render(admin_client.get(f"{url}/export.md").text)
    page = BeautifulSoup(html, "html.parser")
    assert (page.select("img, a"), len(page.select("h2"))) == ([], 1)
    assert sum(quote.text.count("example.com") for quote in page.select("blockquote")) == 2


def test_an_uncertain_cancellation_does_not_warn_of_work_done_twice(admin, admin_client):
    cancel(admin, task := asked(admin))
    lose_answer(Unanswered("The connection broke off."))
    page = main_of(admin_client.get(task.conversation.get_absolute_url()))
    said = words(page.select_one("[data-delivery=uncertain]"))
    assert ("twice" in said, "does no harm" in said, "Send again" in said) == (False, True, True)


@pytest.mark.parametrize("suffix", ["md", "json"])
def test_a_long_export_is_streamed_whole_in_little_memory(
    transactional_db, admin_client, agent, suffix, tmp_path
):
    for number in range(60):
        said = {"message": message(f"<{number}>" + "x" * 400_000, id=str(number)) | {"taskId": "t"}}
        conversation = report(agent, said).conversation

    async def save(response):
        with (tmp_path / "export").open("wb") as file:
            async for piece in response:
                file.write(piece)

    admin_client.get("/tasks")  # What the first request imports is not the export's.
    tracemalloc.start()
    try:
        response = admin_client.get(f"{conversation.get_absolute_url()}/export.{suffix}")
        assert response.streaming
        async_to_sync(save)(response)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    text = (tmp_path / "export").read_text()
    assert peak < len(text) / 3
    assert [text.count(f"<{number}>x") for number in range(60)] == [1] * 60
    if suffix == "json":
        assert json.loads(text) == json.loads(exports.as_json(conversation))


def test_an_export_has_every_task_and_entry_once_however_many(admin_client, agent):
    events = [status("completed", f"Done {number}.", task=str(number)) for number in range(230)]
    for event in events:
        event["statusUpdate"]["contextId"] = "shared"
    conversation = report(agent, *events).conversation
    conversation.tasks.update(created_at=timezone.now())
    exported = json.loads(exports.as_json(conversation))
    assert sorted(int(task["remoteId"]) for task in exported["tasks"]) == list(range(230))
    assert len(exported["entries"]) == 460
    assert exports.as_markdown(conversation, "").count("> Done ") == 230
