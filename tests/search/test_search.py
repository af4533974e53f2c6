import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from hypothesis import given
from hypothesis import strategies as st

from taskbay.agents.access import give_grant
from taskbay.protocol.extensions import A2UI
from taskbay.protocol.parts import TextPart
from taskbay.search import engines, index
from taskbay.search import queries as finding
from taskbay.search.models import Document
from taskbay.tasks.titles import rename
from tests.a2ui import messages as ui
from tests.console.pages import main_of, titles
from tests.inbox.work import say, served_agent
from tests.tasks.events import artifact, message, report, status


def found(user, query):
    return [hit.subject.title for hit in finding.find(user, query).items]


@pytest.fixture
def drawer(agent):
    agent.declared_extensions = [A2UI[0]]
    agent.save()
    return agent


LOGIN = ui.part(
    [
        ui.create(),
        ui.column(
            ui.text("greeting", ui.at("/greeting")),
            ui.c("token", "TextField", label="Passphrase", variant="obscured", value=ui.at("/t")),
            ui.text("echo", ui.at("/t")),
        ),
        ui.data({"greeting": "Welcome to Lyon", "t": "hunter2", "unused": "zebra"}),
    ]
)


@pytest.mark.parametrize(
    ("text", "query", "matches"),
    [
        ("Built nightly-42-retry.", "nightly-42", True),
        ("nightly-41 ran 42 tests", "nightly-42", False),
        ("Built nightly-42.", "42 NIGHTLY", True),
        ("Café in der Straße", "cafe STRASSE", True),
        ("Cafe\u0301", "CAFÉ", True),
        ("ПРИВЕТ, мир", "привет", True),
        ("東京都の天気", "天気", True),
        ("東京都の天気", "東天", False),
        ("배송이 완료되었습니다.", "배송 완료", True),
        ("집에 갑니다", "집", True),
        ("The invoices are late", "INVOICE la", True),
        ("The invoices are late", "voices", False),
        ("The invoices are late", "i", False),
        ("Built nightly-retry.", "nightly-re", True),
        ("\x1b[1;31mError\x1b[0m", "error", True),
        ("Mail ops@example.com", "ops@example.com", True),
        ("max_retries is 3", "retries", True),
        ("this or that", '"this" OR (that*', True),
        ("only this", "this OR that", False),
        ("odd \0 \ud83d half", "half", True),
    ],
)
def test_what_a_query_finds(admin, agent, text, query, matches):
    report(agent, status("completed", text))
    assert found(admin, query) == (["t"] if matches else [])


@pytest.mark.parametrize("event", [artifact("Lyon", "Oslo"), status("completed", "Lyon", "Oslo")])
def test_separate_texts_do_not_run_into_one_word(admin, agent, event):
    report(agent, event)
    assert (found(admin, "oslo"), found(admin, "lyonoslo")) == (["t"], [])


def test_a_common_word_is_found_among_the_newest_and_beyond_them(agent):
    other = served_agent()
    texts = ["invoices a", *["filler"] * 1100, *["invoiced a", "an invoice", "reinvoice a"] * 30]
    made = Document.objects.bulk_create(Document(agent=agent, terms=text) for text in texts)
    Document.objects.create(agent=other, terms="invoices a")
    ids, before = [], finding.NEWEST
    while batch := engines.newest_with(["inv", "a"], [agent.pk], before, 25):
        ids, before = ids + batch, batch[-1]
    assert ids == [each.pk for each in made[::-1] if each.terms.startswith("inv")]


def test_titles_values_and_file_names_are_found(admin, agent):
    parts = [{"data": {"key": [{"city": "Lyon"}, 4711]}}, {"raw": "aGk=", "filename": "costs.csv"}]
    report(agent, status("working", task="nightly-42"))
    assert found(admin, "nightly-42") == ["nightly-42"]
    report(agent, artifact(*parts, task="nightly-42"))
    for query in "lyon", "4711", "costs.csv", "nightly lyon":
        assert found(admin, query) == ["nightly-42"]


def test_the_last_progress_is_found_with_its_title_once_it_is_the_answer(admin, agent):
    report(agent, status("working", "Paid to Lyon", task="refund"))
    report(agent, status("completed", task="refund"))
    assert found(admin, "refund lyon") == ["refund"]


@pytest.mark.parametrize("event", [status("completed", "Done"), {"message": message("Hello")}])
def test_a_renamed_conversation_is_found_by_its_latest_title(admin, viewer, agent, event):
    report(agent, event)
    for title in "Layoffs", "Quarterly budget":
        rename(admin, agent.conversations.get(), title)
    assert (found(admin, "layoffs"), found(admin, "budget")) == ([], ["Quarterly budget"])
    give_grant(served_agent(), viewer, "read")
    assert found(viewer, "budget") == []


def test_streamed_text_is_found_once_it_is_complete(admin, agent):
    report(agent, status("working"), artifact("A zeb", lastChunk=False))
    report(agent, artifact("ra crossing", append=True))
    assert found(admin, "zebra") == []
    report(agent, status("completed"))
    assert found(admin, "zebra") == ["t"]


def test_replaced_text_is_no_longer_found(admin, agent):
    report(agent, artifact("Draft"))
    report(agent, artifact("Final"))
    assert (found(admin, "draft"), found(admin, "final")) == ([], ["t"])


def test_only_the_start_of_a_long_entry_is_indexed(admin, agent):
    many = " ".join(chr(0x4E00 + n % 20_000) + chr(0x4E00 + n // 7) for n in range(30_000))
    report(agent, artifact(f"first {many} last"))
    assert (found(admin, "first"), found(admin, "last")) == (["t"], [])


def test_a_masked_value_is_not_indexed(admin):
    say(admin, served_agent(), "hunter2", shown=(TextPart("Password given"),))
    assert (found(admin, "hunter2"), found(admin, "password")) == ([], ["Password given"])


@pytest.mark.parametrize(
    "events",
    [
        [status("input-required", LOGIN)],
        [status("input-required", "Sign in", LOGIN)],
        [status("working", LOGIN), status("completed")],
        [artifact("Sign in", LOGIN), status("failed")],
        [status("completed"), artifact(LOGIN)],
        [{"message": message(LOGIN)}],
    ],
)
def test_an_interface_is_found_by_what_it_shows_and_not_by_its_source(admin, drawer, events):
    for event in events:
        report(drawer, event)
    (hit,) = finding.find(admin, "lyon passphrase").items
    assert hit.position == drawer.conversations.get().entries.get(kind="surface").position
    for hidden in "hunter2", "zebra", "TextField":
        assert found(admin, hidden) == []


def test_a_tree_is_found_as_its_patches_left_it(admin, drawer):
    steps = ui.node("list", items=[{"text": "Warm caches"}])
    table = ui.node("table", columns=["Region"], rows=[["Oslo"]])
    tree = ui.node("card", ui.node("badge", label="Queued"), steps, table, title="Canary")
    report(drawer, status("input-required", ui.part(tree)))
    assert found(admin, "canary queued caches region oslo") == ["t"]
    report(drawer, status("working", ui.part(ui.patch("children[0].label", "Promoted"))))
    report(drawer, status("completed"))
    assert (found(admin, "queued"), found(admin, "canary promoted")) == ([], ["t"])


def test_search_stays_within_grants(admin, viewer, agent):
    served = served_agent()
    report(agent, status("completed", "Secret"))
    for skill in "refunds", "payroll":
        say(admin, served, f"Secret {skill}", skill_id=skill)
    assert found(viewer, "secret") == []
    give_grant(served, viewer, "read", "refunds")
    assert found(viewer, "secret") == ["Secret refunds"]
    give_grant(agent, viewer, "read")
    assert found(viewer, "secret") == ["Secret refunds", "t"]


def test_pages_hold_each_task_once_newest_first(admin_client, agent):
    names = [f"job-{n}" for n in range(finding.PAGE_SIZE + 2)]
    for name in names:
        steps = [status("working", f"Step {n} <b>rolled</b>", task=name) for n in range(5)]
        report(agent, *steps)
    first = admin_client.get("/search", {"q": "rolled"})
    second = admin_client.get("/search" + main_of(first).select_one("[rel=next]")["href"])
    assert titles(first) + titles(second) == names[::-1]
    assert main_of(first).mark.text == "<b>rolled</b>"
    assert admin_client.get("/search", {"after": "x"}).status_code == 400


@given(query=st.text(st.sampled_from("\"'*:&|!()^-+\\{}·%\0 aé東") | st.characters(codec="utf-8")))
def test_any_query_is_answered(admin_client, query):
    assert admin_client.get("/search", {"q": query}).status_code == 200


def test_a_batch_costs_one_statement(agent):
    with CaptureQueriesContext(connection) as queries:
        report(agent, *(status("working", f"Step {n}") for n in range(50)))
    assert len([each for each in queries if "inbox_" in each["sql"]]) == 1


def test_the_index_forgets_a_deleted_conversation(agent):
    report(agent, status("completed", "Zebra")).conversation.delete()
    assert not Document.objects.exists()
    assert engines.newest_with(["zebra"], None, finding.NEWEST, 10) == []


def test_a_rebuilt_index_is_the_same(admin, drawer):
    report(drawer, status("working", "Counting"), artifact("A zeb", lastChunk=False))
    report(drawer, artifact("ra", append=True), status("completed", LOGIN))
    say(admin, served_agent(), "Another zebra")
    rename(admin, drawer.conversations.get(), "Stripes")
    documents = Document.objects.values_list("entry", "task", "conversation", "text", "terms")
    before = set(documents.all())
    Document.objects.all().delete()
    index.rebuild()
    assert set(documents.all()) == before
    assert found(admin, "zebra") == ["Another zebra", "t"]
