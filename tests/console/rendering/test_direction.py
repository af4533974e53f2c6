import pytest
from hypothesis import given
from hypothesis import strategies as st

from console.rendering.direction import direction_of, runs


@pytest.mark.parametrize(
    ("text", "direction"),
    [
        ("", "ltr"),
        ("١٢٣", "ltr"),
        ("Redis مخزن سريع للبيانات", "rtl"),
        ("התקן את https://example.com/a/very/long/address", "rtl"),
        ("שלום means peace", "ltr"),
        ("שלום Kubernetes", "rtl"),
        ("阿拉伯语的问候是 السلام عليكم", "ltr"),
    ],
)
def test_most_words_decide(text, direction):
    assert direction_of(text) == direction


def test_lines_without_letters_stay_with_their_neighbours():
    assert runs("1.\nבדק\n\n42\nHello\nthere") == [
        ("rtl", "1.\nבדק\n\n42\n"),
        ("ltr", "Hello\nthere"),
    ]


@given(st.text("aש1 \r\n\u2028"))
def test_runs_add_up_to_the_text(text):
    assert "".join(lines for _, lines in runs(text)) == text
