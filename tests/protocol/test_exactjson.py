import pytest
from hypothesis import given
from hypothesis import strategies as st

from taskbay.protocol import exactjson
from taskbay.protocol.exactjson import MAX_DEPTH, Malformed

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=8,
)


@pytest.mark.parametrize(
    "text",
    [
        '{"invoice":1234567890123456789}',
        "0.1234567890123456789012345",
        "2.5",
        r'{"x\u0000y":"ok \ud83d"}',
        '{"z":1,"a":2}',
    ],
)
def test_digits_code_units_and_order_survive(text):
    assert exactjson.dumps(exactjson.loads(text)) == text


def test_a_whole_float_is_an_integer():
    assert exactjson.dumps(exactjson.loads("[40.0, 4e1, -0.0]")) == "[40,40,0]"


def test_a_digest_ignores_what_protobuf_changes():
    one, other, different = map(
        exactjson.loads, ['{"a":40,"b":1}', '{"b":1.0,"a":40.0}', '{"a":41,"b":1}']
    )
    assert exactjson.digest(one) == exactjson.digest(other) != exactjson.digest(different)


def test_the_depth_limit_is_exact():
    assert exactjson.loads("[" * MAX_DEPTH + "]" * MAX_DEPTH)
    for depth in MAX_DEPTH + 1, 100_000:
        with pytest.raises(Malformed, match="128 levels"):
            exactjson.loads("[" * depth + "]" * depth)


@pytest.mark.parametrize("text", ["", "{", "nan", "[1,]", "[1 2]", "[1] x", "[1", "9" * 5000])
def test_what_is_not_json_is_malformed(text):
    with pytest.raises(Malformed, match="Not valid JSON"):
        list(exactjson.load_each(text))


def test_only_an_agent_may_write_nan_and_it_is_written_back_as_json():
    text = "[NaN,Infinity,-Infinity]"
    read = exactjson.loads(text, from_agent=True)
    assert exactjson.dumps(read) == '["NaN","Infinity","-Infinity"]'
    assert [value for value, _ in exactjson.load_each(text)] == exactjson.load_stored(text) == read
    with pytest.raises(Malformed, match="Not valid JSON"):
        exactjson.loads(text)


def test_a_bom_is_dropped_and_other_encodings_are_named():
    assert exactjson.decode(b"\xef\xbb\xbf{}") == "{}"
    with pytest.raises(Malformed, match="must be UTF-8"):
        exactjson.decode("{}".encode("utf-16"))


@given(st.lists(VALUES, max_size=4), st.sampled_from(["", " ", "\r\n\t"]))
def test_each_item_of_an_array_comes_with_its_exact_source(values, space):
    sources = [exactjson.dumps(value) for value in values]
    text = f"{space}[{space}{f'{space},{space}'.join(sources)}{space}]{space}"
    assert list(exactjson.load_each(text)) == list(zip(values, sources, strict=True))
