import pytest

from taskbay.errors import Conflict
from taskbay.protocol.events import State
from taskbay.tasks.models import Kind, Place, Task
from tests.tasks.events import (
    artifact,
    call,
    message,
    report,
    shown,
    snapshot,
    status,
    thought,
)


@pytest.mark.parametrize(
    ("chunks", "text"),
    [
        (["ha", "ha"], "haha"),
        (["Inv", "oice", "", " paid"], "Invoice paid"),
        (["", "late start"], "late start"),
        (["ok \ud83d", "\ude00"], "ok 😀"),
    ],
)
def test_chunks_are_joined_exactly(fold, chunks, text):
    assert shown(fold(*(artifact(chunk, append=True) for chunk in chunks))) == [text]


def test_an_artifact_that_began_with_an_append_can_be_replaced_whole(fold):
    task = fold(artifact("Hel", append=True), artifact("l", append=True), artifact("Hello"))
    assert shown(task) == ["Hello"]


def test_progress_folds_into_one_activity(fold):
    task = fold(status("working", "One"), status("working", "Two"), status("completed", "Done"))
    assert shown(task) == ["Done"]
    assert shown(task, Place.STEP) == ["One", "Two"]
    assert task.entries.get(kind=Kind.ACTIVITY).size == 2


@pytest.mark.parametrize(
    "events",
    [
        [status("working", "42"), artifact("42"), status("completed")],
        [artifact("4"), artifact("2", append=True), status("completed", "42")],
        [status("working", "42", id="m"), status("completed", "42", id="m")],
        [status("working", "42", id="m1"), status("completed", "42", id="m2")],
        [status("working", "42"), status("completed")],
        [{"message": message("42") | {"taskId": "t"}}, status("completed", "42", id="m")],
        [snapshot("completed", history=[message("42", id="m")], artifacts={"a": ["4", "2"]})],
        [artifact("42"), status("completed"), snapshot("completed", artifacts={"a": ["42"]})],
    ],
)
def test_the_answer_appears_once(fold, events):
    task = fold(*events)
    assert shown(task) == ["42"]
    assert shown(task, Place.STEP) == []
    assert not task.entries.in_timeline().filter(kind=Kind.ACTIVITY).exists()


def test_reasoning_and_tool_calls_are_steps_even_inside_the_artifact(fold):
    task = fold(
        status("working", thought("Hm."), call("weather")),
        status("working", thought("So."), "Sunny"),
        artifact(thought("So."), "Sunny"),
        status("completed"),
    )
    assert shown(task) == ["Sunny"]
    assert shown(task, Place.STEP) == ["Hm.", "", "So."]


def test_a_tool_call_that_waits_stays_in_its_question(fold):
    task = fold(status("input-required", thought("Ask."), call("refund")))
    assert [part.data["name"] for part in task.question.content] == ["refund"]


@pytest.mark.parametrize("tokens", [["Hello ", "from ", "ADK."], ["ha", "ha"], ["ha", "ha", "!"]])
def test_tokens_stream_as_one_answer_that_is_not_said_again(fold, tokens):
    whole = "".join(tokens)
    said = [status("working", t, id=f"m{i}", utterance="u") for i, t in enumerate([*tokens, whole])]
    task = fold(*said)
    assert shown(task) == [whole]

    history = [event["statusUpdate"]["status"]["message"] for event in said]
    task = fold(artifact(whole), snapshot("completed", history=history, artifacts={"a": [whole]}))
    assert (shown(task), shown(task, Place.STEP)) == ([whole], [])


def test_streamed_text_before_a_tool_call_turns_out_to_be_a_step(fold):
    task = fold(
        status("working", "Let me ", id="1", utterance="u"),
        status("working", "look.", id="2", utterance="u"),
        status("working", call("weather"), id="3", utterance="v"),
    )
    assert (shown(task), shown(task, Place.STEP)) == ([], ["Let me look.", ""])


def texts_in(task):
    return [part.text for part in task.entries.get(kind=Kind.ARTIFACT).content]


TABLE = {"text": "item,cost\ntea,2", "mediaType": "text/csv"}


@pytest.mark.parametrize(
    "event", [artifact(TABLE, "That is"), snapshot("working", artifacts={"a": [TABLE, "That is"]})]
)
def test_the_texts_of_an_artifact_stay_apart_and_the_last_one_grows(fold, event):
    task = fold(event, artifact(" all.", append=True))
    assert texts_in(task) == [TABLE["text"], "That is all."]


@pytest.mark.parametrize(
    ("events", "texts"),
    [
        ([], ["alphabeta"]),
        ([artifact("alpha"), artifact("beta", append=True)], ["alphabeta"]),
        ([artifact("alpha", "beta")], ["alpha", "beta"]),
    ],
)
def test_a_snapshot_leaves_texts_as_their_events_made_them(fold, events, texts):
    task = fold(*events, snapshot("completed", artifacts={"a": ["alpha", "beta"]}))
    assert texts_in(task) == texts


def test_a_long_text_that_follows_another_goes_on_in_the_next_snapshot(fold):
    long = "It is long. " * 10_000 + "The end."
    stated = [[TABLE, long], [TABLE, f"{long} Or not."]]
    task = fold(*(snapshot("working", artifacts={"a": parts}) for parts in stated))
    assert texts_in(task) == [TABLE["text"], f"{long} Or not."]


def test_a_snapshot_equal_to_the_last_is_not_stored(fold):
    same = snapshot("working", artifacts={"a": ["x"]})
    assert fold(same, same, same).events.count() == 1


def test_a_changed_snapshot_replaces_artifacts_and_merges_messages(fold):
    first, second = message("One", id="1"), message("Two", id="2")
    task = fold(
        snapshot("working", history=[first], artifacts={"a": ["old"], "gone": ["draft"]}),
        artifact("streamed only", id="b", append=True),
        snapshot("working", history=[first, second], artifacts={"a": ["new"]}),
    )
    assert shown(task) == ["new", "streamed only"]
    assert shown(task, Place.STEP) == ["One", "Two"]
    assert [each.remote_id for each in task.entries.artifacts()] == ["a", "b"]


def test_a_late_event_never_reopens_a_finished_task(fold):
    task = fold(status("canceled"), artifact("late", append=True), status("completed"))
    assert task.state == State.CANCELED
    assert shown(task) == ["late"]
    assert not task.entries.filter(streaming=True).exists()
    assert task.entries.filter(kind=Kind.OUTCOME).count() == 1


def test_a_batch_that_would_reopen_a_task_stores_nothing(agent):
    with pytest.raises(Conflict):
        report(agent, status("completed"), status("working"))
    assert not Task.objects.exists()


def test_an_unknown_state_is_kept_and_counts_as_work(fold):
    task = fold(status("TASK_STATE_PONDERING", "Hm"))
    assert (task.state, task.is_active) == ("TASK_STATE_PONDERING", True)


def test_an_open_question_is_not_asked_twice(fold):
    asked = status("input-required", "Ship?")
    task = fold(asked, asked, snapshot("input-required", said=message("Ship?")))
    assert shown(task, Place.QUESTION) == ["Ship?"]


def test_the_same_question_in_a_later_turn_is_a_new_one(fold):
    asked = status("input-required", "Ship?", id="m")
    task = fold(asked, status("working"), asked)
    assert shown(task, Place.QUESTION) == ["Ship?", "Ship?"]
    assert task.question.turn == task.turn == 1


def test_remote_ids_are_scoped_by_agent(agent):
    from taskbay.agents import registry

    registry.connect(other := registry.webhook_agent("Other"))
    assert report(agent, status("completed")) != report(other, status("working"))


@pytest.mark.parametrize("event", [artifact("x", append=True), status("working", "Step")])
def test_an_event_costs_the_same_queries_late_in_a_task(
    agent, django_assert_max_num_queries, event
):
    report(agent, *[event] * 500)
    with django_assert_max_num_queries(17):
        report(agent, event)
