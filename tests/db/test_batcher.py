import asyncio

import pytest

from taskbay.db.batcher import Batcher, rest_after
from taskbay.turns import working_for


def run(batcher, items):
    async def submit(item):
        working_for.set(item[0])
        return await batcher.submit(item)

    async def submit_all():
        return await asyncio.gather(*map(submit, items), return_exceptions=True)

    return asyncio.run(submit_all())


def recording(batches, most=100):
    def work(items):
        batches.append(items)
        if "a-bad" in items:
            raise ValueError("No.")
        return [item.upper() for item in items]

    return Batcher("test", work, most)


def test_what_comes_together_is_done_together_and_each_gets_its_own_result():
    assert run(recording(batches := []), ["a1", "a2", "a3"]) == ["A1", "A2", "A3"]
    assert batches == [["a1", "a2", "a3"]]


def test_one_owners_backlog_leaves_room_for_another_in_the_first_batch():
    run(recording(batches := [], most=4), [*(f"a{number}" for number in range(20)), "b"])
    assert "b" in batches[0]
    assert max(map(len, batches)) == 4


def test_a_batch_that_fails_spares_the_next():
    failure, result = run(recording([], most=1), ["a-bad", "a-good"])
    assert (type(failure), result) == (ValueError, "A-GOOD")


def test_an_item_whose_caller_has_left_is_not_done():
    batcher = recording(batches := [])

    async def leave_one():
        leaving, staying = (asyncio.create_task(batcher.submit(each)) for each in "ab")
        await asyncio.sleep(0)
        leaving.cancel()
        return await staying

    assert asyncio.run(leave_one()) == "B"
    assert batches == [["b"]]


@pytest.mark.parametrize(("count", "rest"), [(1, 0), (2, 0.03)])
def test_only_a_crowd_waits_and_never_past_the_limit(count, rest):
    assert rest_after(0, count, 0.03) == rest
