"""However an agent sends its tokens, they make one growing answer."""

import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from taskbay.tasks.models import Kind, Place
from tests.console.pages import main_of, words
from tests.tasks.events import artifact, call, message, report, shown, snapshot, status

pytestmark = pytest.mark.one_profile

TOKENS = ["Inv", "oice", " 42", " is", " ", "paid", ".", "\n\n", "Thanks", "!"]
WHOLE = "".join(TOKENS)
names = map(str, itertools.count())


def each_a_status(tokens, task="t"):
    return [status("working", each, id=f"m{n}", task=task) for n, each in enumerate(tokens)]


def all_so_far(tokens, task="t"):
    return each_a_status(itertools.accumulate(tokens), task)


def marked(tokens, task="t"):
    events = each_a_status([*tokens, "".join(tokens)], task)
    for event in events[:-1]:
        event["statusUpdate"]["status"]["message"]["metadata"] = {"kagent_adk_partial": True}
    return events


def bare_messages(tokens, task="t"):
    said = ({"message": message(each, id="m") | {"taskId": task}} for each in tokens)
    return [status("working", task=task), *said]


STYLES = [each_a_status, all_so_far, marked, bare_messages]


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize(
    "ending",
    [[], [artifact(WHOLE)], [artifact(WHOLE + "\n")], [status("completed", WHOLE, id="end")]],
)
def test_tokens_grow_as_one_answer_that_is_shown_once(fold, style, ending):
    events = style(TOKENS)
    growing = fold(*events[:5]).entries.get(place=Place.MAIN)
    assert growing.streaming
    assert WHOLE.startswith(growing.content[0].text)
    task = fold(*events[5:], *ending, status("completed"))
    assert ([each.strip() for each in shown(task)], shown(task, Place.STEP)) == ([WHOLE], [])
    assert not task.entries.filter(streaming=True).exists()


@given(st.lists(st.text("ab \n", min_size=1, max_size=3), min_size=1, max_size=12))
def test_tokens_that_are_marked_or_cumulative_are_kept_exactly(agent, tokens):
    for style in marked, all_so_far:
        name = next(names)
        task = report(agent, *style(tokens, name), status("completed", task=name))
        assert shown(task) == ["".join(tokens)]


@pytest.mark.parametrize("tokens", [["发票", "已", "支付", "。"], ["Hello ", "World"], ["I", "'m"]])
def test_a_text_without_leading_spaces_is_known_for_tokens_too(fold, tokens):
    assert shown(fold(*each_a_status(tokens))) == ["".join(tokens)]


def test_tokens_that_gave_no_sign_give_way_to_their_text(fold):
    task = fold(*each_a_status(["Inv", "oice"]), artifact("Invoice"))
    assert (shown(task), shown(task, Place.STEP)) == (["Invoice"], [])


def test_equal_tokens_under_one_id_are_both_kept(fold):
    assert shown(fold(*bare_messages(["ha", "ha", "!"]))) == ["haha!"]


def test_a_message_that_is_only_repeated_is_shown_once(fold):
    assert shown(fold(*bare_messages(["Done", "Done"]), status("completed"))) == ["Done"]


@pytest.mark.parametrize(
    "lines",
    [
        ["Fetching", "Building", "Testing"],
        ["10%", "20%", "30%"],
        ["step 1\n", "step 2\n"],
        ["Plan:", "  - build", "./deploy.sh"],
        ["正在下载", "正在处理"],
        ["Building image: ", "Pushing to registry", "Deploying", "Done"],
    ],
)
def test_lines_of_progress_stay_apart(fold, lines):
    task = fold(*each_a_status(lines))
    assert (shown(task), shown(task, Place.STEP)) == ([], lines)


def test_lines_of_progress_may_share_an_id(fold):
    task = fold(*(status("working", each, id="m") for each in ("10%", "20%", "30%")))
    assert (shown(task), shown(task, Place.STEP)) == ([], ["10%", "20%", "30%"])


def test_whole_messages_stay_apart(fold):
    said = ["Here is the summary: ", "All 3 builds passed.", "Anything else?"]
    sent = ({"message": message(each, id=each) | {"taskId": "t"}} for each in said)
    assert shown(fold(status("working"), *sent)) == said


def test_progress_before_the_tokens_is_no_part_of_the_answer(fold):
    task = fold(*each_a_status(["Thinking…", "it", " is"]))
    assert (shown(task), shown(task, Place.STEP)) == (["it is"], ["Thinking…"])


def test_text_before_a_tool_call_turns_out_to_be_a_step(fold):
    task = fold(*each_a_status(["Let", " me", " look."]), status("working", call("weather")))
    assert (shown(task), shown(task, Place.STEP)) == ([], ["Let me look.", ""])


def test_tokens_that_a_lost_stream_missed_come_from_the_history(fold):
    events = each_a_status(TOKENS)
    history = [each["statusUpdate"]["status"]["message"] for each in events]
    task = fold(*events[:4], snapshot("working", history=history))
    assert (shown(task), shown(task, Place.STEP)) == ([WHOLE], [])


def test_storage_grows_with_the_text_and_not_with_its_square(agent):
    def stored(count):
        tokens = [f" word{n:04}" for n in range(count)]
        task = report(agent, *all_so_far(tokens, f"t{count}"))
        assert shown(task) == ["".join(tokens)]
        return sum(len(each.body) for each in task.events.all())

    assert stored(800) < 4.2 * stored(200)


@pytest.mark.parametrize(
    ("events", "says_so"),
    [
        ([status("completed")], True),
        ([status("working", call("weather")), artifact(""), status("completed")], True),
        ([status("working", "42"), status("completed")], False),
        ([status("completed"), artifact("late")], False),
        ([status("failed")], False),
    ],
)
def test_a_task_that_completes_with_nothing_says_so(fold, admin_client, events, says_so):
    task = fold(*events)
    page = main_of(admin_client.get(task.conversation.get_absolute_url()))
    assert task.entries.filter(kind=Kind.OUTCOME).count() == 1
    assert ("The agent sent no answer." in words(page)) == says_so
