"""No read grows with a task: past its limit there is an excerpt, and a download of the whole."""

import json
import tracemalloc
from uuid import UUID

import pytest

from console.conversations import timeline
from console.conversations.frames import Audience, Framer
from taskbay.api import content, conversations
from taskbay.approvals.models import Revision
from taskbay.db.budgets import READ_BYTES
from taskbay.errors import Conflict
from taskbay.protocol.parts import TextPart, from_stored, to_stored
from taskbay.search import index
from taskbay.tasks import excerpts, pieces
from taskbay.tasks.commands.submit import Submission, submit
from taskbay.tasks.excerpts import PAGE_WEIGHT
from taskbay.tasks.models import Chunk, Conversation, Entry, Task
from tests.api.test_downloads import file
from tests.approvals.requests import ask, program, request
from tests.console.pages import main_of, words
from tests.tasks.events import artifact, call, report, snapshot, status

MB = 1024 * 1024


@pytest.fixture
def browsing(client, admin):
    client.force_login(admin)
    return client


def stream(agent, *texts, id="a"):
    """A batch each, so that each is a chunk."""
    return [report(agent, artifact(text, id=id, append=True)) for text in texts][-1]


def whole(write, entry):
    return b"".join(write(entry))


@pytest.mark.parametrize("event", [artifact("One", "Two"), status("working", "One", "Two")])
def test_a_download_has_a_line_break_between_two_texts(agent, event):
    entry = report(agent, event).entries.last()
    assert whole(pieces.as_text, entry) == b"One\nTwo"


def test_a_read_of_the_ledger_stops_at_a_few_megabytes(agent):
    task = [report(agent, snapshot("working", artifacts={"a": [c * MB]})) for c in "abcdef"][-1]
    report(agent, artifact("x" * (READ_BYTES + 1)), status("completed"))
    reads, after, more = [], 0, True
    while more:
        events, more = task.events.read_after(after, 200)
        reads.append([event.number for event in events])
        after = events[-1].number
    assert reads == [[1, 2, 3], [4, 5, 6], [7], [8]]


def test_a_huge_answer_is_an_excerpt_and_a_download(agent, browsing):
    task = stream(agent, "It begins. ", *["x" * MB] * 5, "It ends.")
    for subject in task, task.conversation:
        page = browsing.get(subject.get_absolute_url())
        assert len(page.content) < MB
        assert "It begins." in main_of(page).text
        notice = main_of(page).select_one("[data-excerpt]")
        assert "about 5.0 MB so far, so only an excerpt is shown" in words(notice)
        assert "Cancel" in words(main_of(page).select_one("#status"))
    entry = task.entries.get()
    assert notice.a["href"] == f"/api/entries/{entry.pk}/text"
    assert whole(pieces.as_text, entry) == b"It begins. " + b"x" * 5 * MB + b"It ends."
    assert len(browsing.get(f"/entries/{entry.pk}/parts/0?view=text").content) < MB


@pytest.mark.django_db(transaction=True)
@pytest.mark.filterwarnings("ignore:StreamingHttpResponse must consume")
def test_each_part_of_a_huge_entry_is_downloaded_whole_and_alone(agent, browsing):
    report(agent, artifact({"text": "a,b", "filename": "d.csv"}, {"data": [1]}, append=True))
    entry = stream(agent, "It begins. ", *["x" * MB] * 5, "It ends.").entries.get()
    saved = [browsing.get(f"/entries/{entry.pk}/parts/{index}/download") for index in range(3)]
    assert [b"".join(each) for each in saved] == [
        b"a,b",
        b"[1]",
        b"It begins. " + b"x" * 5 * MB + b"It ends.",
    ]
    assert saved[0]["Content-Disposition"] == 'attachment; filename="d.csv"'


def test_an_answer_below_the_limit_is_whole(agent, browsing):
    task = stream(agent, *["x" * MB] * 3, "It ends.")
    main = main_of(browsing.get(task.conversation.get_absolute_url()))
    assert "It ends." in main.text
    assert not main.select("[data-excerpt]")


@pytest.mark.parametrize(
    "parts",
    [
        [{"data": {"rows": "x" * 5 * MB}}],
        [{"data": "Short", "metadata": {"trace": "x" * 5 * MB}}],
        [{"data": number} for number in range(5000)],
        [{"url": "https://example.com/" + "x" * 5 * MB}],
    ],
    ids=["data", "metadata", "many parts", "address"],
)
def test_whatever_makes_an_entry_heavy_its_small_parts_are_still_shown(agent, browsing, parts):
    task = report(agent, artifact("The summary", *parts))
    page = browsing.get(task.conversation.get_absolute_url())
    assert len(page.content) < MB
    assert "The summary" in main_of(page).text
    assert main_of(page).select("[data-excerpt]")
    assert json.loads(whole(pieces.as_parts, task.entries.get()))[1:] == parts


def test_a_page_holds_the_latest_entries_that_fit_and_leads_to_the_rest(agent, browsing):
    task = report(agent, *(artifact(c * (3 * MB // 2), id=c) for c in "abcde"))
    viewing, before, pages = timeline.Scope(task.conversation), None, []
    while not pages or before:
        window = timeline.window(viewing, before)
        pages.append([item.entry.remote_id for item in window.items])
        before = window.before
    assert pages == [["d", "e"], ["b", "c"], ["a"]]


def test_steps_that_do_not_fit_wait_behind_a_button(agent):
    def result(name):
        return call(name) | {"data": {"name": name, "args": "x" * (3 * MB // 2)}}

    report(agent, status("working", result("a")), status("working", result("b")), artifact("Half"))
    task = report(agent, status("working", result("c")), status("working", result("d")))
    older, _, newer = timeline.window(timeline.Scope(task.conversation)).items
    assert (len(newer.steps.items), newer.steps.before) == (2, None)
    assert older.steps.items == []
    assert len(timeline.steps(older.entry, older.steps.before).items) == 2


def test_a_viewer_is_sent_no_more_once_an_answer_outgrows_the_page(agent):
    task, framer = stream(agent, "It begins. "), Framer()

    def frame(version):
        viewing = timeline.Scope(Conversation.objects.get())
        audience = Audience(version, may_operate=True, joining=False)
        return framer.frames(viewing, [audience])[audience], viewing.conversation.version

    sent, version = frame(0)
    lengths = []
    for _ in range(6):
        stream(agent, "x" * MB)
        sent, version = frame(version)
        lengths.append(len(sent) // MB)
    assert lengths == [1, 1, 1, 0, 0, 0]
    assert "only an excerpt is shown" in sent
    report(agent, *(artifact(c * 3 * MB, id=c) for c in "bcd"))
    assert len(frame(version)[0]) < PAGE_WEIGHT
    assert task.entries.count() == 4


def test_the_api_gives_the_heaviest_as_excerpts_once_all_would_not_fit(
    agent, browsing, monkeypatch
):
    monkeypatch.setattr(content, "MOST_WEIGHT", 4 * MB)
    task = report(agent, *(artifact("x" * n * MB, id=str(n)) for n in (3, 1, 2)))
    detail = browsing.get(f"/api/tasks/{task.pk}").json()
    lengths = [len(each["parts"][0]["text"]) for each in detail["artifacts"]]
    assert lengths == [excerpts.EXCERPT_CHARACTERS, MB, 2 * MB]
    first = task.entries.first()
    links = [each["download"] for each in detail["artifacts"]]
    assert links == [f"/api/entries/{first.pk}/parts", None, None]
    assert browsing.get(f"/api/conversations/{task.conversation_id}").json()["tasks"] == [detail]


def test_the_api_says_how_much_it_leaves_out(agent, browsing, monkeypatch):
    monkeypatch.setattr(content, "MOST_ENTRIES", 2)
    monkeypatch.setattr(conversations, "MOST_TASKS", 1)
    for name in "earlier", "t":
        report(agent, {"task": {"id": name, "contextId": "c", "status": {"state": "working"}}})
    task = report(agent, *(artifact(c, id=c) for c in "abcde"))
    conversation = browsing.get(f"/api/conversations/{task.conversation_id}").json()
    (detail,) = conversation["tasks"]
    assert [each["artifactId"] for each in detail["artifacts"]] == ["d", "e"]
    assert (detail["omitted"], conversation["omitted"]) == (3, 1)


def test_a_list_of_tasks_reads_only_the_start_of_a_huge_question(agent, browsing, monkeypatch):
    report(agent, status("input-required", "Really? " + "x" * 2 * MB))
    read = []
    spy = lambda stored: read.append(len(stored["text"])) or from_stored(stored)  # noqa: E731
    monkeypatch.setattr("taskbay.tasks.models.entries.from_stored", spy)
    (listed,) = browsing.get("/api/tasks").json()["items"]
    assert listed["question"]["text"].startswith("Really? x")
    assert read == [excerpts.EXCERPT_CHARACTERS]


def test_a_download_joins_text_and_sets_other_parts_apart(agent, monkeypatch):
    monkeypatch.setattr(pieces, "_CHUNKS_A_READ", 1)
    task = stream(agent, "a\ud83d", "\ude00b", {"data": {"n": 10**20}}, "c", "\ud800")
    entry = task.entries.get()
    assert whole(pieces.as_text, entry).decode() == 'a😀b\n{"n":100000000000000000000}\nc\\ud800'
    assert json.loads(whole(pieces.as_parts, entry))[2] == {"data": {"n": 10**20}}


def test_a_download_breaks_off_if_its_content_is_replaced(agent):
    download = pieces.as_text(stream(agent, "a", "b").entries.get())
    assert next(download) == b"a"
    report(agent, artifact("Other"))
    with pytest.raises(Conflict, match="replaced"):
        next(download)
    assert not Chunk.objects.exists()


def test_a_heavy_entry_that_is_replaced_by_a_light_one_has_no_excerpt(agent):
    stream(agent, "a", "x" * MB)
    assert Entry.objects.get().excerpt
    report(agent, artifact("Short"))
    assert (Entry.objects.get().excerpt, Entry.objects.get().weight < 2000) == (None, True)


def test_what_a_person_sends_is_weighed_too(agent, admin, browsing):
    task = report(agent, status("working"))
    submit(admin, Submission(agent=agent, task_id=task.pk, parts=(TextPart("x" * 5 * MB),)))
    page = browsing.get(task.get_absolute_url())
    assert (len(page.content) < MB, "Download all" in main_of(page).text) == (True, True)


def test_an_excerpt_draws_one_large_table_at_most(agent):
    tables = [file(f"{n},b\n".encode() * 200_000, filename="t.csv") for n in range(6)]
    entry = report(agent, artifact(*tables)).entries.with_content(PAGE_WEIGHT).get()
    assert (entry.is_excerpt, len(entry.content)) == (True, 1)


def test_an_export_says_that_it_has_an_excerpt_and_where_the_rest_is(agent, browsing):
    task = stream(agent, *["x" * MB] * 5)
    export, entry = f"{task.conversation.get_absolute_url()}/export", task.entries.get()
    markdown = browsing.get(f"{export}.md").text
    assert "only an excerpt is shown" in markdown
    assert f"[Download all](http://testserver{entry.download_url()})" in markdown
    (exported,) = browsing.get(f"{export}.json").json()["entries"]
    assert exported["download"] == entry.download_url("parts")
    assert len(exported["parts"][0]["text"]) == excerpts.EXCERPT_CHARACTERS


def test_a_page_of_large_approvals_is_short_and_leads_to_the_rest(agent, browsing):
    agent = program()
    action = {"kind": "send_message", "text": "Ship"}
    asked = [ask(agent, request(action), task=str(n)).pk for n in range(3)]
    Revision.objects.update(action=action | {"text": "x" * (READ_BYTES * 2 // 5)})
    first = browsing.get("/api/approvals").json()
    second = browsing.get("/api/approvals", {"cursor": first["next"]}).json()
    pages = [[UUID(each["id"]) for each in page["items"]] for page in (first, second)]
    assert (pages, second["next"]) == ([asked[:0:-1], asked[:1]], None)


def peak_of(work):
    work()  # Once to import and to compile templates.
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_a_tasks_memory_is_not_read_with_each_entry(agent):
    task = report(agent, *(artifact("Small", id=str(n)) for n in range(20)))
    Task.objects.update(memory=task.memory | {"offered": ["x" * MB]})
    assert peak_of(lambda: timeline.window(timeline.Scope(task.conversation))) < MB


def test_an_answer_of_many_tokens_is_read_in_order_and_in_little_memory(agent):
    entry, tokens = stream(agent, "").entries.get(), [f"{n}\n" for n in range(20_000)]
    chunks = [
        Chunk(entry=entry, version=n, parts=[to_stored(TextPart(text))])
        for n, text in enumerate(tokens)
    ]
    Chunk.objects.bulk_create(reversed(chunks))

    def read():
        return Entry.objects.with_content(PAGE_WEIGHT).get().content

    assert read() == Entry.objects.get().content == (TextPart("".join(tokens)),)
    assert peak_of(read) < 2 * MB


def test_search_reads_only_the_start_of_a_huge_answer(agent):
    entry = stream(agent, *["word " * (MB // 5)] * 10).entries.get()
    assert peak_of(lambda: index._appended(entry)) < 5 * MB


def test_the_api_counts_names_and_descriptions(agent, browsing, monkeypatch):
    monkeypatch.setattr(content, "MOST_WEIGHT", 25_000)
    task = report(agent, *(artifact("Small", id=name) for name in "abc"))
    Entry.objects.update(description="x" * 10_000)
    shown = browsing.get(f"/api/tasks/{task.pk}").json()
    assert ([each["artifactId"] for each in shown["artifacts"]], shown["omitted"]) == (
        ["b", "c"],
        1,
    )
