import random

from hypothesis import given, settings
from hypothesis import strategies as st

from taskbay.db import deltas


def words(size, seed=0):
    return random.Random(seed).randbytes(size // 2).hex()


def stored(texts):
    """The size of each text's own body. Each must come back exactly, within the bounds."""
    last, sizes = deltas.Stored(), []
    for number, text in enumerate(texts, 1):
        last = deltas.store(text, number, last)
        assert last.text() == text
        assert len(last.pieces) <= deltas.MOST_PIECES
        assert sum(len(body) for body in last.bodies.values() if len(body) > 1024) <= 4 * len(text)
        sizes.append(len(last.bodies[number]))
    return sizes


@settings(max_examples=50, deadline=None)
@given(st.lists(st.tuples(*[st.integers(0, 6000)] * 3, st.sampled_from(["", "x", "报😀"]))))
def test_a_text_comes_back_after_any_edits(edits):
    texts = [words(5000)]
    for start, stop, size, repeated in edits:
        added = repeated * size or words(size, start)
        texts.append(texts[-1][:start] + added + texts[-1][stop:])
    stored(texts)


def test_changes_far_apart_cost_only_themselves():
    a, b, c = (words(100_000, seed) for seed in range(3))
    texts = f"1{a}{b}{c}1", f"2{a}{words(5000, 9)}{b}{c}2", f"3{c}{a}3"
    assert stored(texts) == [300_002, 5002, 2]


def test_a_text_that_keeps_growing_is_stored_only_a_few_times():
    whole = words(150_000)
    texts = (f"{size}{whole[:size]}{size}" for size in range(50_000, 150_001, 200))
    assert sum(stored(texts)) < 2 * len(whole)


def test_many_small_changes_do_not_cost_a_long_stretch_that_has_none():
    def stamped(stamp):
        messages = "".join(f"{stamp}{words(400, seed)}" for seed in range(1, 300))
        return f"{messages}{words(500_000)}{messages}"

    assert stored(map(stamped, "xyz"))[-1] < 250_000
