"""Arguments and forms as JSON, and back."""

import inspect
import io
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from enum import Enum
from pathlib import Path
from typing import Annotated, Any, Generic, Literal, NamedTuple, TypedDict, TypeVar

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel, Field

from taskbay.protocol import exactjson as servers_json
from taskbay.protocol.approvals import digest_of, read_action
from taskbay.protocol.forms import read_form
from taskbay_client import Desk, exactjson, forms
from taskbay_client.arguments import Arguments, unshown
from taskbay_client.json_values import from_json


class Colour(Enum):
    RED = "red"
    GREEN = "green"


@dataclass
class Line:
    price: Decimal
    due: date | None = None


class Order(BaseModel):
    count: int = Field(gt=0, alias="n")
    note: str = Field("", exclude=True)


class Point(NamedTuple):
    x: float
    y: float


class Named(TypedDict):
    day: date


DAY, NEXT_DAY = date(2030, 1, 1), date(2030, 1, 2)
JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.decimals(allow_nan=False, allow_infinity=False)
    | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)


@settings(max_examples=30)
@given(JSON)
def test_the_digest_is_the_servers_before_and_after_the_way_back(data):
    action = {"kind": "send_message", "text": "x", "data": data}
    received = servers_json.loads(exactjson.dumps(action))
    returned = exactjson.loads(servers_json.dumps(received))
    assert (
        digest_of(read_action(received)) == exactjson.digest(action) == exactjson.digest(returned)
    )


@pytest.mark.parametrize(
    ("hint", "was", "edit", "runs"),
    [
        (float, 40, 12.5, 12.5),
        (Any, 40, 12.5, 12.5),
        (Annotated[float, "Euros"], 40.0, 25, 25.0),
        (Decimal, Decimal("10.50"), 9.99, Decimal("9.99")),
        (Any, Decimal("10.50"), 10.5, Decimal("10.50")),
        (Any, Path("a"), "b", Path("b")),
        (Any, None, [1], [1]),
        (Any, (DAY,), ["2030-01-02", "2030-01-01"], (NEXT_DAY, DAY)),
        (str | date, DAY, "2030-01-02", NEXT_DAY),
        (date | None, DAY, None, None),
        (Colour, Colour.RED, "green", Colour.GREEN),
        (Sequence[Line], [], [{"price": 1, "due": "2030-01-01"}], [Line(Decimal(1), DAY)]),
        (dict[str, set[int]], {}, {"a": [1]}, {"a": {1}}),
        (Point, Point(0, 0), [1, 0], Point(1.0, 0)),
        (Named, {"day": DAY}, {"day": "2030-01-02"}, {"day": NEXT_DAY}),
        (Order, Order(n=1, note="x"), {"count": 2, "note": "x"}, Order(n=2, note="x")),
    ],
)
def test_an_edit_comes_back_with_its_type(hint, was, edit, runs):
    assert repr(from_json(edit, hint, was)) == repr(runs)


@pytest.mark.parametrize(
    ("hint", "was", "edit"),
    [
        (int, 1, 1.5),
        (int, 1, True),
        (Any, 1, "2"),
        (bool, True, 1),
        (str, "a", None),
        (float, 1.0, 2**70 + 1),
        (float, 1.0, Decimal("0.10000000000000000001")),
        (date, DAY, "tomorrow"),
        (Colour, Colour.RED, "blue"),
        (Literal["a", "b"], "a", "c"),
        (tuple[int, int], (1, 2), [1]),
        (Line, Line(Decimal(1)), {"price": 2}),
        (Line, Line(Decimal(1)), {"price": 2, "due": None, "more": 1}),
        (Named, {"day": DAY}, {}),
        (Order, Order(n=1), {"count": 0, "note": ""}),
        (Order, Order(n=1), {"count": 2}),
    ],
)
def test_an_edit_that_does_not_fit_is_refused(hint, was, edit):
    with pytest.raises(ValueError, match="does not fit"):
        from_json(edit, hint, was)


def arguments_of(function, *args, **kwargs):
    signature = inspect.signature(function)
    return Arguments(signature.bind(*args, **kwargs), unshown(signature, ()), __name__)


def test_a_change_while_waiting_does_not_reach_the_call():
    arguments = arguments_of(lambda lines: lines, lines := [Line(Decimal(1))])
    lines[0].price = Decimal(1000)
    arguments.edit(arguments.shown)
    assert arguments.pass_to(lambda lines: lines) == [Line(Decimal(1))]


def test_variable_arguments_can_be_edited_but_not_added_to():
    def pay(context: "ai.RunContext[int]", *amounts: "float", **days: date):  # noqa: F821
        return context, amounts, days

    arguments = arguments_of(pay, print, 1.0, due=DAY)
    assert arguments.shown == {"amounts": [1.0], "days": {"due": "2030-01-01"}}
    for more in {"amounts": [1, 2]}, {"days": {"due": "2030-01-01", "paid": "2030-01-01"}}:
        with pytest.raises(ValueError, match="adds or drops"):
            arguments.edit(arguments.shown | more)
    arguments.edit({"amounts": [2], "days": {"due": "2030-01-02"}})
    assert arguments.pass_to(pay) == (print, (2.0,), {"due": NEXT_DAY})


class RunContext(Generic[TypeVar("T")]):
    pass


@pytest.mark.parametrize(
    ("annotation", "is_shown"),
    [
        (RunContext[int], False),
        (RunContext | None, False),
        (RunContext[int] | None, False),
        (Annotated[RunContext, "Injected"], False),
        ("RunnableConfig | None", False),
        ("Optional[RunContext[int]]", False),
        (list[RunContext], True),
        ("RunContext | str", True),
    ],
)
def test_a_frameworks_context_is_not_shown_even_if_optional(annotation, is_shown):
    def act(context: annotation): ...

    assert bool(arguments_of(act, None).shown) is is_shown


@pytest.mark.parametrize(
    ("value", "error"),
    [(io.BytesIO(), TypeError), (b"", TypeError), ({1: 2}, TypeError), ([1e999], ValueError)],
)
def test_what_cannot_be_shown_is_refused_by_name(value, error):
    with pytest.raises(error, match=r"^thing: "):
        arguments_of(lambda thing: None, value)


@pytest.mark.parametrize(
    ("options", "function"),
    [
        ({"timout": 1}, lambda: None),
        ({"hide": ["db"]}, lambda: None),
        ({}, lambda: (yield)),
        ({}, "A title"),
        ({}, staticmethod(lambda: None)),
    ],
)
def test_a_mistaken_guard_fails_where_it_is_written(options, function):
    with pytest.raises(TypeError):
        Desk("http://taskbay.test", "token").needs_approval(**options)(function)


@dataclass
class Paint:
    colour: Colour
    wall_name: str | None
    litres: float = field(default=1.5, metadata={"maximum": 10})
    gloss: bool = False


def test_a_dataclass_is_a_form_that_taskbay_draws():
    schema = forms.schema_of(Paint)
    drawn = {each.title: each for each in read_form({"schema": schema}).properties}
    assert [title for title, each in drawn.items() if each.required] == ["Colour"]
    assert (drawn["Litres"].default, drawn["Litres"].most) == (1.5, 10)
    filled = forms.read(Paint, schema, {"colour": "red", "litres": 2})
    assert repr(filled) == repr(Paint(Colour.RED, None, 2.0, False))
    with pytest.raises(TypeError, match="The field due"):
        forms.schema_of(Line)


@pytest.mark.parametrize(
    "data",
    [[], {}, {"colour": "blue"}, {"colour": "red", "litres": 11}, {"colour": "red", "other": 1}],
)
def test_values_that_bypassed_the_form_are_checked(data):
    schema = forms.schema_of(Paint)
    with pytest.raises(ValueError, match=r"answer|value"):
        forms.read(schema, schema, data)
