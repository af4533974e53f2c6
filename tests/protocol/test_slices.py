"""Large input is read in slices, with the same results wherever those fall."""

import binascii
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from taskbay.protocol import exactjson, parser, slices
from taskbay.protocol.parts import BrokenPart, RawPart

quickly = settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])


@pytest.fixture(autouse=True)
def small_slices(monkeypatch):
    monkeypatch.setattr(slices, "LARGE", 1)
    monkeypatch.setattr(slices, "SLICE", 7)
    monkeypatch.setattr(exactjson, "_LEAST_BYTES_A_VALUE", 1)


def strings(*pieces):
    return st.lists(st.sampled_from(pieces), max_size=30).map("".join)


@quickly
@given(strings("a", "letters", "报", r"\\", r"\"", r"\n", r"\ud83d", r"\ude00", '", "'))
def test_strings_are_read_exactly(content):
    text = f'["{content}", "a plain string that follows"]'
    assert exactjson.loads(exactjson.decode(text.encode())) == json.loads(text)
    assert [json.loads(source) for _, source in exactjson.load_each(text)] == json.loads(text)


@pytest.mark.parametrize(
    ("ending", "complaint"),
    [(b"", "Unterminated"), (b'\n"', "char 41"), (b'\xff"', "byte 41"), (b'"]', "character 42")],
)
def test_a_fault_is_named_by_its_place_in_the_whole(ending, complaint):
    with pytest.raises(exactjson.Malformed, match=complaint):
        exactjson.loads(exactjson.decode(b'"' + b"a" * 40 + ending))


@pytest.mark.parametrize("text", ["[" * 200 + "]" * 200, "[" * 5000, "[NaN]", "[1\u0661]"])
def test_what_is_refused_when_small_is_refused_when_large(text):
    with pytest.raises(exactjson.Malformed):
        exactjson.loads(text)


@quickly
@given(strings("QUJD", "Q", "-", "/", "\n"), strings("=", "Q", "é").map(lambda end: end[:2]))
def test_base64_is_decoded_as_if_at_once(start, end):
    plain = (start + end).replace("\n", "").replace("-", "+")
    try:
        expected = RawPart(binascii.a2b_base64(plain + "=" * (-len(plain) % 4), strict_mode=True))
    except ValueError:
        expected = BrokenPart("The file's bytes are not valid base64.")
    assert parser.inline_file(start + end, {}) == expected
