"""Each control sends what it shows, whatever value it was given."""

import pytest

from a2ui.fields import Unacceptable
from a2ui.nodes import MASK, Field
from a2ui.surface.answers import answer
from a2ui.surface.layout import draw
from a2ui.tree import answers as tree_answers
from a2ui.tree import layout as tree_layout
from tests.a2ui.messages import at, button, c, column, data, node, press, surface_of, tree_of

NUMBER = {"component": "TextField", "variant": "number"}
SLIDER = {"component": "Slider", "min": 10, "max": 100}
DATE = {"component": "DateTimeInput", "enableDate": True}
TIME = {"component": "DateTimeInput", "enableTime": True}


def picker(*values):
    options = [{"label": each, "value": each} for each in values]
    return {"component": "ChoicePicker", "variant": "multipleSelection", "options": options}


def holding(value, **controls):
    bound = (c(label, label=label, value=at("/v"), **each) for label, each in controls.items())
    layout = column(*bound, *button("go", "Go", {"v": at("/v")}), *button("back", "Back"))
    return surface_of(layout, data({"v": value}))


def shown(state):
    return next(each for each in draw(state, functions=False).nodes() if isinstance(each, Field))


def sent(state, label="Go", **values):
    given = press(draw(state, functions=False), label, **values)
    return answer("s", state, given, functions=False).data["action"]["context"]


@pytest.mark.parametrize("typed", ["01234", "10.00", "1e3", ""])
def test_a_number_over_a_string_is_sent_as_typed(typed):
    assert sent(holding("7", A=NUMBER), A=typed) == {"v": typed}


@pytest.mark.parametrize(
    ("control", "held", "on_screen", "expected"),
    [
        (SLIDER, 150, "100", 100),
        (SLIDER, -5, "10", 10),
        (SLIDER, "many", "10", 10),
        (SLIDER, 12.5, "12.5", 12.5),
        (DATE, "tomorrow", "", ""),
        (NUMBER, "1,000", "1,000", "1,000"),
    ],
)
def test_a_field_that_is_left_alone_sends_what_it_shows(control, held, on_screen, expected):
    state = holding(held, A=control)
    assert (shown(state).value, sent(state, A=on_screen)) == (on_screen, {"v": expected})


@pytest.mark.parametrize(
    ("control", "held", "kind"),
    [
        (NUMBER, "1,000", "text"),
        (NUMBER, "+5", "text"),
        (NUMBER, "-0.50", "number"),
        ({"component": "TextField"}, "a\nb", "textarea"),
    ],
)
def test_a_value_gets_an_input_that_can_show_it(control, held, kind):
    assert shown(holding(held, A=control)).type == kind


@pytest.mark.parametrize(
    ("control", "held", "is_spelt_out"),
    [
        (DATE | TIME, "2026-03-02T19:05:30+02:00", True),
        (DATE | TIME, "2026-03-02T19:05:00.000Z", False),
        (DATE, "2026-03-02T23:30:00-08:00", True),
        (DATE, "2026-03-02", False),
        (TIME, "2026-03-02T19:05:00", True),
        (TIME, "19:05:00+02:00", False),
    ],
)
def test_what_a_date_input_leaves_out_is_spelt_out(control, held, is_spelt_out):
    state = holding(held, A=control)
    assert shown(state).exact == (held if is_spelt_out else "")
    assert sent(state, A=shown(state).value) == {"v": held}


def test_an_obscured_field_shows_that_it_holds_something():
    control = {"component": "TextField", "variant": "obscured"}
    assert [shown(holding(held, A=control)).hint for held in ("hunter2", "")] == [MASK, ""]


def test_what_boxes_cannot_show_is_not_sent():
    assert sent(holding("yes", A={"component": "CheckBox"}), A="") == {"v": False}
    assert sent(holding(["a", "gone"], A=picker("a")), A=["", "a"]) == {"v": ["a"]}


def test_fields_that_each_show_a_part_of_one_value_send_all_of_it():
    state = holding("2026-03-02T19:05:00Z", A=DATE, B=TIME)
    assert sent(state, A="2026-04-01", B="19:05") == {"v": "2026-04-01T19:05:00Z"}
    state = holding([], A=picker("a"), B=picker("b"), C=picker("c"))
    assert sent(state, A="a", B="b", C="") == {"v": ["a", "b"]}


def test_fields_that_show_one_value_differently_send_nothing():
    state = holding(20, A=NUMBER, B=SLIDER)
    assert sent(state, A="50.0", B="50") == {"v": 50}
    with pytest.raises(Unacceptable) as raised:
        sent(state, A="150", B="100")
    assert len(raised.value.errors) == 2


def test_bad_input_holds_up_only_a_button_that_would_send_it():
    state = holding(1, A=NUMBER)
    assert sent(state, "Back", A="?") == {}
    with pytest.raises(Unacceptable):
        sent(state, A="?")


def submitted(*children, label="Go", **values):
    state = tree_of(node("form", *children))
    given = press(tree_layout.draw(state), label, **values)
    return tree_answers.answer(state, given, thread_id="").data["values"]


def acting(label, action="act", **more):
    return node("button", label=label, action=action, **more)


@pytest.mark.parametrize("typed", ["ann", "ann@", "ann@example", "a b@example.com", "a@b.c,d@e.f"])
def test_an_email_input_takes_only_an_address(typed):
    form = node("input", name="A", inputType="email"), acting("Go")
    for good in "", "o'neil+x@mail.example.com":
        assert submitted(*form, A=good) == {"A": good}
    with pytest.raises(Unacceptable, match="email address"):
        submitted(*form, A=typed)


REASON = node("input", name="A", required=True)


@pytest.mark.parametrize(
    "buttons",
    [
        [acting("Later"), acting("Approve", variant="primary")],
        [acting("Decline"), acting("Approve")],
        [acting("Ablehnen", "reject_order"), acting("Annehmen")],
        [acting("Save draft", validate=False)],
    ],
)
def test_a_way_out_does_not_need_required_fields(buttons):
    assert submitted(REASON, *buttons, label=buttons[0]["label"], A="") == {"A": ""}


@pytest.mark.parametrize(
    "buttons",
    [
        [acting("Cancel the order")],
        [acting("Cancel the order", variant="primary"), acting("Keep it")],
        [acting("Notify", variant="danger"), acting("Cancel")],
        [acting("Reject", validate=True), acting("Approve", variant="primary")],
    ],
)
def test_the_way_forward_needs_required_fields(buttons):
    with pytest.raises(Unacceptable, match="required"):
        submitted(REASON, *buttons, label=buttons[0]["label"], A="")


def test_options_that_read_alike_are_told_apart():
    select = node("select", name="A", options=[{"value": 1}, "1", {"value": True}], value=True)
    options = tree_layout.draw(tree_of(select)).root.options
    assert [each.chosen for each in options] == [False, False, True]
    values = [submitted(select, acting("Go"), A=each.token)["A"] for each in options]
    assert list(map(repr, values)) == ["1", "'1'", "True"]


def test_a_select_does_not_choose_in_place_of_a_value_that_it_lacks():
    select = node("select", name="A", options=["Monday"], value="Sunday")
    assert tree_layout.draw(tree_of(select)).root.hint == "Choose…"
