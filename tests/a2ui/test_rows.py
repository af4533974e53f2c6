"""Input stays with its row or its form, even in a press from a page that has not seen it move."""

from dataclasses import replace

import pytest

from a2ui.actions import Changed, Press
from a2ui.limits import short_digest
from a2ui.nodes import Button, Field
from a2ui.surface.answers import answer
from a2ui.surface.layout import draw
from a2ui.tree import answers as tree_answers
from a2ui.tree import layout as tree_layout
from tests.a2ui.messages import at, button, c, components, create, data, node, surface_of, tree_of

LAYOUT = components(
    c("root", "Column", children=["rows", "go"]),
    c("rows", "List", children={"componentId": "row", "path": "/rows"}),
    c("row", "Row", children=["amount", "pay"]),
    c("amount", "TextField", label="Amount", variant="number", value=at("amount")),
    *button("pay", "Pay", {"to": at("name"), "amount": at("amount")}),
    *button("go", "Go"),
)
ANN, BOB, CY = ({"name": name} for name in ("Ann", "Bob", "Cy"))


def listing(rows, *more):
    return surface_of(create(sendDataModel=True), LAYOUT, data({"rows": rows}), *more)


def typing_in_last(drawing, label):
    *_, field = (each for each in drawing.nodes() if isinstance(each, Field))
    *_, pressed = (n for n in drawing.nodes() if isinstance(n, Button) and n.label == label)
    return Press(pressed.id, pressed.action.seal, {field.id: ["500"]})


def stale(seen, now, label="Go"):
    press = typing_in_last(draw(seen, functions=False), label)
    return answer("s", now, press, functions=False)


def rows_in(result):
    return result.metadata["a2uiClientDataModel"]["surfaces"]["s"]["rows"]


@pytest.mark.parametrize(
    ("seen", "now", "index"),
    [
        ([ANN, BOB], [CY, ANN, BOB], 2),
        ([ANN, BOB], [BOB, ANN], 0),
        ([ANN, BOB], [BOB], 0),
        ([BOB], [ANN, BOB | {"amount": 7}], 1),
        ([BOB | {"id": 0}], [BOB | {"id": 1}, {"id": 0, "name": "Robert"}], 1),
        ([{"amount": 1}, {"amount": 2}], [{"amount": 2}, {"amount": 1}], 0),
        ([ANN | {"id": 1}, BOB | {"id": 1}], [BOB | {"id": 1}, ANN | {"id": 1}], 0),
        ([{}, {}], [{}, {}], 1),
    ],
)
def test_input_follows_its_row(seen, now, index):
    expected = [row | {"amount": 500} if i == index else row for i, row in enumerate(now)]
    assert rows_in(stale(listing(seen), listing(now))) == expected


@pytest.mark.parametrize(
    ("seen", "now"),
    [
        ([ANN, BOB], [ANN]),
        ([ANN, BOB], [ANN, CY]),
        ([BOB], [BOB, BOB]),
        ([{}, {}], [{}, {}, {}]),
        ([{"amount": 1, "paid": False}], [{"amount": 2, "paid": False}]),
    ],
)
def test_nothing_is_sent_if_the_row_is_gone_or_cannot_be_told(seen, now):
    with pytest.raises(Changed):
        stale(listing(seen), listing(now))


def test_the_button_of_a_row_that_moved_sends_that_row():
    result = stale(listing([ANN, BOB]), listing([CY, ANN, BOB]), "Pay")
    assert result.data["action"]["context"] == {"to": "Bob", "amount": 500}


def test_input_follows_a_row_within_a_row():
    nested = components(
        c("rows", "List", children={"componentId": "team", "path": "/rows"}),
        c("team", "List", children={"componentId": "row", "path": "people"}),
    )
    seen = listing([{"name": "Ops", "people": [BOB]}], nested)
    now = listing(
        [{"name": "Dev", "people": [{**BOB}]}, {"name": "Ops", "people": [CY, BOB]}], nested
    )
    people = [team["people"] for team in rows_in(stale(seen, now))]
    assert people == [[BOB], [CY, BOB | {"amount": 500}]]


def test_input_does_not_pass_to_other_data_under_the_same_component():
    rebound = components(c("amount", "TextField", label="Amount", value=at("fee")))
    with pytest.raises(Changed):
        stale(listing([BOB]), listing([BOB], rebound))


def forms(*titles):
    field = node("input", name="amount")
    listed = (node("form", field, title=each, action="pay") for each in titles)
    return tree_of(node("container", *listed))


def test_input_follows_its_form_among_forms_with_the_same_names():
    press = typing_in_last(tree_layout.draw(forms("Ann", "Bob")), "Submit")
    result = tree_answers.answer(forms("Cy", "Ann", "Bob"), press, thread_id="")
    receipt = tree_layout.draw(result.state).nodes()
    assert [each.value for each in receipt if isinstance(each, Field)] == ["", "", "500"]
    assert [each.chosen for each in receipt if isinstance(each, Button)] == [False, False, True]


def test_nothing_is_sent_from_one_of_several_equal_forms_once_they_change():
    press = typing_in_last(tree_layout.draw(forms("Pay", "Pay")), "Submit")
    with pytest.raises(Changed):
        tree_answers.answer(forms("Pay", "Pay", "Pay"), press, thread_id="")


def test_an_answer_that_was_stored_by_place_is_still_shown():
    stored = replace(forms("Ann", "Bob"), entered={short_digest("field", "amount", 2): "500"})
    receipt = tree_layout.draw(stored).nodes()
    assert [each.value for each in receipt if isinstance(each, Field)] == ["", "500"]
