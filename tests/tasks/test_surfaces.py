"""Folding A2UI parts into surfaces."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from a2ui.nodes import MASK
from taskbay.protocol.extensions import A2UI
from taskbay.tasks.fold.surfaces import LONGEST_LAG
from taskbay.tasks.fold.timeline import Memory
from taskbay.tasks.models import Kind, Place, Surface
from taskbay.tasks.surfaces import drawing_of
from tests.a2ui.messages import components, create, data, node, part, patch, text, texts
from tests.tasks.events import artifact, message, report, shown, snapshot, status


@pytest.fixture
def agent(agent):
    agent.declared_extensions = [A2UI[1]]
    agent.save()
    return agent


def words(content):
    return node("text", content=content)


def surfaces():
    return Surface.objects.filter(entry__place=Place.MAIN).order_by("entry__position")


def seen():
    return ["".join(texts(drawing_of(each, each.conversation.agent))) for each in surfaces()]


def in_context(event):
    next(iter(event.values()))["contextId"] = "c"
    return event


HELLO = [create(), components(text("root", "hello"))]
TREE = part(node("card", words("a"), words("b"), words("c")))
# Applied twice, this one takes two children away.
DROP = part(patch("children[0]", None))


@pytest.mark.parametrize(
    "events",
    [
        [status("working", part(HELLO))],
        [status("working", part(HELLO), utterance="u")],
        [status("input-required", *map(part, HELLO))],
        [status("completed", part(HELLO, "application/json+a2ui"))],
        [artifact({"data": HELLO, "metadata": {"mimeType": "application/a2ui+json"}})],
        [artifact(part(each), append=True) for each in HELLO],
        [{"message": message(part(HELLO))}],
        [snapshot("working", history=[message(part(HELLO), id="m")])],
    ],
)
def test_a_surface_may_come_in_any_kind_of_event(agent, events):
    report(agent, *events)
    assert seen() == ["hello"]
    timeline = surfaces().get().conversation.entries.in_timeline()
    assert {entry.kind for entry in timeline if entry.shown_parts} == set()
    assert not timeline.filter(kind=Kind.ACTIVITY).exists()


def test_without_the_extension_the_part_is_ordinary_data(agent):
    agent.declared_extensions = []
    agent.save()
    task = report(agent, artifact(part(HELLO)))
    assert seen() == []
    assert len(task.entries.get(place=Place.MAIN).shown_parts) == 1


def test_text_beside_a_surface_is_still_shown(agent):
    task = report(agent, artifact(part(HELLO), append=True), artifact("Look", append=True))
    assert (shown(task), seen()) == (["Look"], ["hello"])


@pytest.mark.parametrize(
    "events",
    [
        [status("working", DROP, id="m")] * 2,
        [status("working", DROP, id="m"), status("input-required", DROP, id="m")],
        [status("working", DROP, id="m"), snapshot("completed", history=[message(DROP, id="m")])],
        [status("working", DROP), snapshot("working", said=message(DROP))],
        [status("working", DROP), artifact(DROP, id="final")],
        [artifact(DROP, append=True), snapshot("working", artifacts={"a": [TREE, DROP]})],
        [artifact(DROP, append=True), artifact(TREE, DROP)],
        [artifact(DROP, append=True), snapshot("working", artifacts={"a": [TREE]})],
        [status("working", DROP), snapshot("completed", artifacts={"a": [TREE], "b": ["Done"]})],
        [snapshot(state, artifacts={"a": [TREE, DROP]}) for state in ("working", "completed")],
    ],
)
def test_what_comes_again_is_applied_once_and_resets_nothing(agent, events):
    report(agent, artifact(TREE))
    for event in events:
        report(agent, event)
    assert seen() == ["bc"]


@pytest.mark.parametrize(
    ("catching_up", "expected"),
    [
        ([snapshot("completed", artifacts={"a": [TREE, DROP]})], "bc"),
        ([snapshot("completed", artifacts={"a": [TREE, DROP, DROP]})], "c"),
        ([artifact(DROP, append=True)], "bc"),
        ([artifact(DROP, append=True)] * 2, "c"),
        ([snapshot("working", artifacts={"a": [TREE], "b": ["."]}), artifact(TREE, DROP)], "bc"),
        ([artifact(TREE), artifact(DROP, append=True)], "bc"),
        ([status("input-required"), snapshot("completed", artifacts={"a": [TREE, DROP]})], "bc"),
        ([snapshot("completed", artifacts={"a": [TREE, part(patch("children[2]", None))]})], "ab"),
    ],
)
def test_what_a_lagging_snapshot_left_out_is_not_applied_again(agent, catching_up, expected):
    report(agent, artifact(TREE), artifact(DROP, append=True))
    for event in snapshot("working", artifacts={"a": [TREE]}), *catching_up:
        report(agent, event)
    assert seen() == [expected]


def test_a_lagging_snapshot_may_hold_none_of_an_artifacts_patches(agent):
    for event in (
        status("working", TREE),
        artifact("Log", DROP),
        status("working", part(patch("title", "Later"))),
        snapshot("working", artifacts={"a": ["Log"]}),
        snapshot("completed", artifacts={"a": ["Log", DROP]}),
    ):
        report(agent, event)
    assert seen() == ["bc"]


def test_a_snapshot_that_is_far_behind_starts_the_tree_afresh(agent):
    renames = [part(patch("children[0].content", n)) for n in range(LONGEST_LAG + 1)]
    report(agent, artifact(TREE, *renames))
    task = report(agent, snapshot("working", artifacts={"a": [TREE]}))
    assert (seen(), Memory(**task.memory).ahead) == (["abc"], {})


@pytest.mark.parametrize(
    "carry",
    [
        lambda _: status("working", DROP),
        lambda name: artifact(DROP, id=name),
        lambda name: {"message": message(DROP, id=name) | {"taskId": "t"}},
    ],
)
def test_equal_patches_in_a_stream_are_both_applied(agent, carry):
    report(agent, artifact(TREE), carry("first"), carry("second"))
    assert seen() == ["c"]


def test_equal_patches_in_successive_snapshots_are_both_applied(agent):
    for count in range(3):
        report(agent, snapshot("working", artifacts={"a": [TREE, *[DROP] * count]}))
    assert seen() == ["c"]


def test_a_replaced_artifact_replaces_its_tree(agent):
    report(agent, artifact(TREE), artifact(DROP, append=True), artifact(TREE))
    assert seen() == ["abc"]


def test_a_first_snapshot_puts_patches_after_their_tree(agent):
    report(agent, snapshot("working", history=[message(DROP, id="m")], artifacts={"a": [TREE]}))
    assert (seen(), surfaces().get().skipped) == (["bc"], 0)


def test_a_later_task_updates_a_surface_in_place_and_takes_it_over(agent):
    report(agent, in_context(status("completed", part(HELLO))))
    position = surfaces().get().entry.position
    update = part(components(text("root", "again")))
    later = report(agent, in_context(status("input-required", update, task="later")))
    assert seen() == ["again"]
    assert (surfaces().get().entry.position, surfaces().get().entry.task) == (position, later)


def test_creating_a_surface_again_empties_it_only_in_a_new_turn(agent):
    report(agent, status("working", part(HELLO)), status("input-required", part(create())))
    assert seen() == ["hello"]
    report(agent, status("working", part(create())))
    assert seen() == [""]


def test_trees_are_told_apart_by_their_task_and_id(agent):
    named = part(words("x") | {"id": "other"})
    report(
        agent, in_context(status("working", TREE, named, part(patch("content", "y", id="other"))))
    )
    report(agent, in_context(status("working", part(words("z")), task="later")))
    assert seen() == ["abc", "y", "z"]


def direct(*sent):
    return in_context({"message": message(part(list(sent)))})


def test_each_direct_answer_keeps_its_own_tree_unless_it_names_one(agent):
    for content in "Oslo", "Rome":
        report(agent, direct(words("Soon"), words(content), words(content) | {"id": "last"}))
    report(agent, direct(patch("content", "Roma")))
    assert seen() == ["Oslo", "Rome", "Roma"]


def test_direct_answers_never_run_out_of_surfaces_but_one_answer_does(agent):
    for name in "0123456789":
        report(agent, direct(create(name)))
    assert [each.takes_input for each in surfaces()] == [False] * 2 + [True] * 8
    report(agent, direct(*(create(name) for name in "abcdefghi")))
    assert "".join(each.name for each in surfaces().filter(current=True)) == "abcdefgh"
    assert surfaces().last().skipped == 1


def test_a_deleted_surface_leaves_the_timeline_and_frees_its_place(agent):
    report(agent, status("working", part([create(str(i)) for i in range(9)])))
    assert (len(seen()), surfaces().last().reasons) == (8, ["A task may have at most 8 surfaces."])
    report(agent, status("working", part([{"deleteSurface": {"surfaceId": "0"}}, create("8")])))
    assert [each.name for each in surfaces()] == list("12345678")


def test_an_invalid_message_is_skipped_and_counted_and_the_rest_apply(agent):
    bad = ["nonsense", data(1, "/__proto__"), data(1, name="unknown")] * 10
    report(agent, status("working", part([HELLO[0], *bad, HELLO[1]])))
    surface = surfaces().get()
    assert (seen(), surface.skipped, len(surface.reasons)) == (["hello"], 30, 20)
    assert surface.reasons[-1] == "There is no surface with the id “unknown”."


def test_an_action_that_comes_back_under_another_id_is_masked(agent):
    action = part([{"action": {"name": "go", "context": {"token": "hunter2"}}}])
    submit = {"data": {"action": "a", "params": {}, "values": {"t": "hunter2"}, "threadId": "c"}}
    task = report(agent, snapshot("working", history=[message(action, submit, role="ROLE_USER")]))
    stored = repr(task.entries.get().content)
    assert "hunter2" not in stored
    assert stored.count(MASK) == 2


@pytest.mark.parametrize(
    "carry", [lambda p: status("working", p), lambda p: artifact(p, append=True)]
)
def test_one_more_patch_reads_no_more_than_the_first(agent, carry):
    def queries(value):
        with CaptureQueriesContext(connection) as captured:
            report(agent, carry(part(patch("children[0].content", value))))
        return [each["sql"] for each in captured]

    report(agent, artifact(TREE, append=True), status("working", DROP))
    first = queries("first")
    task = report(agent, *(carry(part(patch("children[0].content", str(i)))) for i in range(200)))
    last = queries("last")
    assert len(last) == len(first)
    assert not [sql for sql in last if sql.startswith("SELECT") and 'FROM "tasks_chunk"' in sql]
    assert (seen(), task.entries.in_timeline().count()) == (["lastc"], 1)
