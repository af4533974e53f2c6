from decimal import Decimal
from typing import Literal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel, Field

from taskbay.errors import Invalid
from taskbay.protocol.exactjson import Malformed, dumps
from taskbay.protocol.forms import read_form
from taskbay.tasks.forms import Answers, clean_values


def form_of(properties, required=(), **fields):
    schema = {"type": "object", "properties": properties, "required": list(required)}
    return read_form({"schema": schema, **fields})


def entered(spec, text, start=None):
    answers = Answers(form_of({"a": spec}), {"a": start}, {"field-0": text})
    return answers.values if answers.is_valid() else answers.errors["field-0"][0]


@pytest.mark.parametrize(
    ("spec", "complaint"),
    [
        ({"type": "object", "properties": {}}, "a.properties is not supported"),
        ({"type": "array"}, "type must be one of"),
        ({"type": ["string", "integer"]}, "type must be a string"),
        ({"anyOf": [{"type": "string"}, {"type": "integer"}]}, "anyOf is not supported"),
        ({"anyOf": [{"$ref": "#/x"}, {"type": "null"}]}, r"\$ref is not supported"),
        ({"$ref": "#/x"}, r"\$ref is not supported"),
        ({"type": "string", "pattern": "a+"}, "pattern is not supported"),
        ({"type": "string", "format": "email"}, "can only be"),
        ({"type": "string", "enum": [1]}, "only strings"),
        ({"type": "string", "enum": []}, "1 to 50 options"),
        ({"type": "string", "enum": list(map(str, range(51)))}, "1 to 50 options"),
        ({"type": "string", "enum": ["x"], "enumNames": []}, "one name for each"),
        ({"type": "string", "enum": ["x"], "default": "y"}, "one of the options"),
        ({"type": "string", "maxLength": -1}, "0 or more"),
        ({"type": "integer", "default": True}, "of type integer"),
        ({"type": "number", "minimum": 2, "maximum": 1}, "greater than"),
        (None, "must be an object"),
    ],
)
def test_one_property_outside_the_subset_rejects_the_whole_form(spec, complaint):
    with pytest.raises(Malformed, match=complaint):
        form_of({"fine": {"type": "string"}, "a": spec})


def test_a_form_as_pydantic_writes_it_is_read():
    class Trip(BaseModel, extra="forbid"):
        """Where to."""

        home_city: str = Field(min_length=2, examples=["Oslo"])
        nights: int = Field(gt=0, le=30, multiple_of=1)
        kind: Literal["trip"] = "trip"
        stars: Literal[3, 4, 5] = 3
        board: Literal["half", "full"] | None = None
        budget: float | None = Field(None, ge=0)

    schema = Trip.model_json_schema() | {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    form = read_form({"schema": schema})
    assert {each.title: each.control for each in form.properties} == {
        "Home City": "line",
        "Nights": "integer",
        "Kind": "choice",
        "Stars": "integer",
        "Board": "choice",
        "Budget": "number",
    }
    given = {"home_city": "Oslo", "nights": 2, "board": "half"}
    assert Trip(**clean_values(form, given)) == Trip(**given)
    with pytest.raises(Invalid, match="kind: "):
        clean_values(form, given | {"kind": "zzz"})
    with pytest.raises(Invalid, match="budget: Ensure"):
        clean_values(form, given | {"budget": -1})


def test_a_form_has_at_most_30_properties_and_requires_only_those():
    properties = {str(number): {"type": "boolean"} for number in range(30)}
    assert len(form_of(properties).properties) == 30
    with pytest.raises(Malformed, match="at most 30"):
        form_of(properties | {"more": {"type": "boolean"}})
    with pytest.raises(Malformed, match="names other"):
        form_of(properties, ["other"])


def test_order_never_comes_from_keys():
    form = form_of({name: {"type": "string"} for name in "dbca"}, ["d"], order=["c", "gone"])
    assert [each.name for each in form.properties] == ["c", "d", "a", "b"]


@pytest.mark.parametrize(
    ("spec", "text", "result"),
    [
        ({"type": "integer"}, " 1234567890123456789 ", {"a": 1234567890123456789}),
        ({"type": "integer"}, "40.0", {"a": 40}),
        ({"type": "integer"}, "0", {"a": 0}),
        ({"type": "integer"}, "1.5", "Enter a whole number."),
        ({"type": "integer"}, "", {}),
        ({"type": "number", "minimum": 0.1}, "0.1", {"a": 0.1}),
        ({"type": "number"}, "0.10000000000000000001", {"a": Decimal("0.10000000000000000001")}),
        ({"type": "number"}, "NaN", "Enter a number."),
        ({"type": "number"}, "2,50", "Enter a number."),
        (
            {"type": "integer"},
            "1e999999",
            "Ensure that there are no more than 400 digits in total.",
        ),
        ({"type": "string", "format": "multiline", "maxLength": 3}, "a\r\nb", {"a": "a\nb"}),
        ({"type": "string"}, " x\0 ", {"a": " x\0 "}),
        ({"type": "string", "enum": ["", "x"]}, "0", {"a": ""}),
        ({"type": "string", "enum": ["x"]}, "x", "Choose one of the options."),
        ({"type": "boolean"}, "on", {"a": True}),
        ({"type": "boolean"}, "", {"a": False}),
    ],
)
def test_what_is_entered_is_coerced_exactly(spec, text, result):
    assert repr(entered(spec, text)) == repr(result)


def test_a_value_that_a_browser_cannot_hold_is_kept_while_untouched():
    assert entered({"type": "string"}, "a\ufffdb", start="a\0\nb") == {"a": "a\0\nb"}
    assert entered({"type": "string"}, "", start="a") == {}
    assert entered({"type": "boolean"}, "", start=True) == {"a": False}


def test_an_empty_text_is_left_out_unless_it_is_an_option():
    assert entered({"type": "string", "minLength": 3}, "", start="") == {}
    form = form_of({"text": {"type": "string"}, "choice": {"type": "string", "enum": ["", "a"]}})
    assert clean_values(form, {"text": "", "choice": ""}) == {"choice": ""}


def test_json_values_are_coerced_and_undeclared_ones_dropped():
    properties = {"n": {"type": "integer"}, "ok": {"type": "boolean"}}
    form = form_of(properties | {"s": {"type": "string", "default": "x"}}, ["n", "ok"])
    assert clean_values(form, {"n": "7", "other": 1}) == {"n": 7, "ok": False, "s": "x"}
    with pytest.raises(Invalid, match=r"n: This field is required\. s: Enter text"):
        clean_values(form, {"s": 1})


SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text()
VALUES = SCALARS | st.lists(SCALARS, max_size=2) | st.dictionaries(st.text(), SCALARS, max_size=1)
KINDS = ["string", "number", "integer", "boolean"]


@given(st.dictionaries(st.sampled_from([*KINDS, "choice"]), VALUES, max_size=2))
def test_any_values_are_refused_or_come_out_as_json_of_the_declared_types(values):
    choice = {"choice": {"type": "string", "enum": ["x"]}}
    form = form_of({kind: {"type": kind} for kind in KINDS} | choice)
    try:
        cleaned = clean_values(form, values)
    except Invalid:
        return
    assert all(
        each.has_type(cleaned[each.name]) for each in form.properties if each.name in cleaned
    )
    assert dumps(cleaned)


def test_other_keywords_are_ignored():
    properties = {"a": {"type": "string", "examples": ["x"]}}
    schema = {
        "type": "object",
        "title": "A",
        "additionalProperties": False,
        "properties": properties,
    }
    assert [each.name for each in read_form({"schema": schema}).properties] == ["a"]
