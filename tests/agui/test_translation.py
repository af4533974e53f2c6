"""Histories go through the real ingestion, and their ledgers through the translation."""

import itertools
import json
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from agui import event_stream
from agui.inputs import RunInput
from agui.translation import Reading, Translation
from taskbay.agents.models import Agent
from taskbay.protocol import extensions
from taskbay.protocol.events import Received
from taskbay.protocol.exactjson import MAX_DEPTH, dumps, loads
from taskbay.protocol.parser import read_event
from taskbay.protocol.parts import text_of
from taskbay.tasks.changes import changing
from taskbay.tasks.ingest import ingest
from taskbay.tasks.models import Command, Conversation, Kind, Place, Source, Task
from tests.a2ui import messages as ui
from tests.agui.streams import Run
from tests.tasks.events import artifact, call, message, snapshot, status, thought
from tests.tasks.fold.test_batches_property import events as any_event

pytestmark = pytest.mark.one_profile

DONE = status("completed")


def record(agent, events):
    """A task with one event at each version."""
    conversation = Conversation.objects.create(agent=agent, title="Run")
    task = Task.objects.create(
        conversation=conversation, agent=agent, remote_id="t", id_reused=True
    )
    for event in events:
        with changing(conversation.pk) as change:
            received = Received(read_event(loads(original := dumps(event))), original)
            ingest(change, change.lock_task(task.pk), [received], Source.POLL)
    task.refresh_from_db()
    return task


def advertising(agent, uris):
    Agent.objects.filter(pk=agent.pk).update(declared_extensions=list(uris))
    return Agent.objects.get(pk=agent.pk)


def stream_of(task, begins_at=1, portion=1000):
    command = Command(pk=task.pk, agent=task.agent, task=task, effective_version=begins_at)
    translation = Translation(RunInput("thread", "run"), command)
    rows = list(task.events.order_by("number"))
    events = list(translation.start())
    for start in range(0, len(rows), portion):
        if not translation.ended:
            read = rows[start : start + portion]
            # Whoever sees a command take effect also sees the ledger up to there.
            more = read[-1].version < begins_at and start + portion < len(rows)
            events += translation.follow(Reading(command, read, more))
    if not translation.ended:
        events += translation.abort("run_timeout", "Still working.")
    return "".join(map(event_stream.encoder.encode, events))


@pytest.fixture
def translate(agent):
    return lambda *events, **options: Run.parse(stream_of(record(agent, events), **options))


histories = st.lists(any_event, min_size=1, max_size=14)
advertised = st.sampled_from([(), extensions.A2UI])


@hypothesis_settings(max_examples=120)
@given(histories, st.integers(1, 4), advertised)
def test_any_history_gives_one_well_ordered_run_however_it_is_read(agent, history, begins_at, uris):
    agent = advertising(agent, uris)
    task = record(agent, history)
    stream = stream_of(task, begins_at)
    assert stream_of(task, begins_at, portion=1) == stream
    run = Run.parse(stream)
    if run.ending == "interrupt":
        turn = int(run.interrupt["id"].partition(":")[2])
        assert task.entries.filter(place=Place.QUESTION, turn=turn).exclude(name="").exists()


@hypothesis_settings(max_examples=120)
@given(histories, advertised)
def test_whatever_the_console_shows_as_the_answer_is_said(agent, history, uris):
    agent = advertising(agent, uris)

    def works(event):
        return "-required" not in (text := json.dumps(event)) and "completed" not in text

    task = record(agent, [*filter(works, history), DONE])
    said = [text.replace("\n", "") for text in Run.parse(stream_of(task)).texts]
    answers = task.entries.filter(place=Place.MAIN, kind__in=[Kind.MESSAGE, Kind.ARTIFACT])
    for entry in answers.filter(role="ROLE_AGENT"):
        letters = "".join(filter(str.isalpha, text_of(entry.content)))
        assert letters in "".join(filter(str.isalpha, "".join(said)))


def test_the_official_client_accepts_any_history(agent, official_client):
    client = official_client()

    @given(histories)
    def accepts(history):
        stream = stream_of(record(agent, history))
        texts = Run.parse(stream).texts
        client.run(stream=stream)
        assert client.answers == texts

    accepts()


def test_chunks_are_deltas_beside_one_whole_artifact(translate):
    rest = [artifact(text, append=True) for text in ("oice", "", " paid")]
    run = translate(artifact("Inv"), *rest, DONE)
    assert (run.deltas, run.texts) == (["Inv", "oice", " paid"], ["Invoice paid"])
    assert run.custom("a2a.artifact") == [
        {"artifactId": "a", "name": "", "description": "", "parts": [{"text": "Invoice paid"}]}
    ]


def test_each_change_of_state_is_a_snapshot(translate):
    run = translate(status("submitted"), status("working"), status("working", "Busy"), DONE)
    assert run.states == ["submitted", "working", "completed"]


def test_a_polled_text_that_grows_continues_and_one_that_changes_starts_again(translate):
    run = translate(
        *(snapshot("working", artifacts={"a": [t]}) for t in ("On", "One", "Two")), DONE
    )
    assert (run.deltas, run.texts) == (["On", "e", "Two"], ["One", "Two"])


@pytest.mark.parametrize(
    "again",
    [
        [artifact("Hello there")],
        [artifact("Hello"), artifact(" there", append=True, lastChunk=True)],
        [snapshot("completed", artifacts={"a": ["Hello", " there"]})],
        [status("completed", "Hello there", id="final")],
        [status("input-required", "Hello there", id="question")],
    ],
)
def test_tokens_that_come_again_as_a_whole_are_said_once(translate, again):
    texts = "Hel", "lo", " there", "Hello there"
    tokens = [status("working", text, id=text, utterance="u") for text in texts]
    assert translate(*tokens, *again, DONE).deltas == ["Hello", " there"]


def test_a_text_that_only_begins_like_an_earlier_one_is_said_whole(translate):
    tokens = [status("working", text, id=text, utterance="u") for text in ("Hel", "lo")]
    run = translate(*tokens, artifact("He"), artifact("lp", append=True), DONE)
    assert run.texts == ["Hello", "Help"]


def test_two_artifacts_may_say_the_same(translate):
    assert translate(artifact("ok"), artifact("ok", id="b"), DONE).texts == ["ok", "ok"]


def test_progress_reasoning_and_tool_calls_are_not_the_answer(translate):
    steps = status("working", "Looking"), status("working", thought("Hm"), call("search"))
    run = translate(*steps, artifact(thought("Hm"), call("search"), "Found"), DONE)
    assert run.texts == ["Found"]
    assert [part["data"] for part in run.custom("a2a.part")] == [call("search")["data"]]


def test_an_answer_given_only_as_progress_is_said_at_the_end(translate):
    assert translate(status("working", "Looking"), status("working", "42"), DONE).texts == ["42"]


def test_a_tracker_does_not_take_the_place_of_such_an_answer(agent):
    history = status("working", "42"), status("working", ui.part(ui.node("progress"))), DONE
    task = record(advertising(agent, extensions.A2UI), history)
    assert Run.parse(stream_of(task)).texts == ["42"]


def test_an_artifact_extended_in_a_later_turn_gives_each_run_its_own_text(translate):
    history = [artifact("One."), status("input-required", "More?"), status("working")]
    history += [artifact(" Two.", append=True), DONE]
    assert translate(*history).texts == ["One.", "More?"]
    assert translate(*history, begins_at=3).texts == [" Two."]


def test_an_earlier_turns_message_is_not_said_again_when_its_id_is_reused(translate):
    old, new = ({"message": message(text, id="m") | {"taskId": "t"}} for text in ("Old", "New"))
    history = old, status("input-required", "More?"), status("working"), new, DONE
    assert translate(*history, begins_at=3).texts == ["New"]


@pytest.mark.parametrize("state", ["failed", "rejected"])
def test_text_ends_before_a_failure(translate, state):
    run = translate(artifact("So far", append=True), status(state, "Out of disk"))
    assert run.texts == ["So far", "Out of disk"]
    assert (run.ending, run[-1]["message"]) == (f"task_{state}", "Out of disk")


def test_a_split_surrogate_pair_is_whole_and_a_lone_half_is_replaced(translate):
    chunks = [artifact(text, append=True) for text in ("a\x00\ud83d", "\ude00", "\ud83d")]
    assert translate(*chunks, DONE).deltas == ["a\x00", "😀", "\ufffd"]


def test_data_keeps_every_digit_code_unit_and_level(translate):
    deep = json.loads("[" * (MAX_DEPTH - 10) + "]" * (MAX_DEPTH - 10))
    data = {"\ud83d\x00": [1234567890123456789012, Decimal("0.12345678901234567890123")], "": deep}
    run = translate(artifact({"data": data}), status("completed", {"data": data}, "\ud83d"))
    assert run.custom("a2a.artifact")[0]["parts"] == run.custom("a2a.part") == [{"data": data}]


@pytest.mark.parametrize("state", ["working", "input-required", "completed"])
def test_a2ui_parts_are_custom_events(agent, state):
    agent = advertising(agent, extensions.A2UI)
    surface = {"version": "v0.9", "createSurface": {"surfaceId": "s", "catalogId": "basic"}}
    part = {"data": [surface], "mediaType": extensions.A2UI_TYPES[0]}
    run = Run.parse(stream_of(record(agent, [artifact(part), status(state, part, "Look")])))
    assert run.custom("a2a.part") == run.custom("a2a.artifact")[0]["parts"] == [part]


def test_a_huge_artifact_stays_within_what_the_client_buffers(agent):
    text = "x" * (11 * 2**20)
    stream = stream_of(record(agent, [artifact(text), DONE]))
    assert max(map(len, stream.splitlines())) < 2**20
    assert Run.parse(stream).texts == [text]
    assert "too large" in Run.parse(stream).custom("a2a.artifact")[0]["error"]


def test_translating_makes_no_query_and_a_chunk_costs_its_own_size(
    agent, django_assert_num_queries
):
    task = record(
        agent, [artifact("x" * 100_000), *itertools.repeat(artifact("y", append=True), 3)]
    )
    command = Command(agent=agent, task=task, effective_version=1)
    translation = Translation(RunInput("thread", "run"), command)
    first, *rest = task.events.order_by("number")
    with django_assert_num_queries(0):
        list(translation.follow(Reading(command, [first])))
        assert [event.delta for event in translation.follow(Reading(command, rest))] == ["y"] * 3


def test_a_run_ends_once_it_would_hold_too_much(translate, monkeypatch):
    monkeypatch.setattr("agui.translation.MOST_HELD", 25_000)
    rewritten = [artifact(letter * 10_000) for letter in "abcd"]
    assert translate(*rewritten, DONE).ending == "success"
    growing = [artifact(letter * 10_000, append=True) for letter in "abcd"]
    assert translate(*growing, DONE).ending == "too_large"


def test_the_texts_of_an_artifact_are_paragraphs(translate):
    named = {"text": "x,y", "filename": "more.csv"}
    rest = [artifact(named, append=True), artifact("z", append=True)]
    run = translate(artifact('{"a":1}', '{"b":2}'), *rest, DONE)
    assert run.texts == ['{"a":1}\n\n{"b":2}\n\nx,yz']
    (whole,) = run.custom("a2a.artifact")
    assert [part["text"] for part in whole["parts"]] == ['{"a":1}', '{"b":2}', "x,yz"]
