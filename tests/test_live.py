import asyncio

import pytest
from asgiref.sync import async_to_sync

from taskbay.live import listen


@async_to_sync
async def leftovers():
    """Stop listening at each step of subscribing, and return what still runs."""
    async with asyncio.timeout(60):
        for steps in [*range(30)] * 5:
            async with listen("brief"):
                for _ in range(steps):
                    await asyncio.sleep(0)
    return [task for task in asyncio.all_tasks() if "taskbay/live.py" in repr(task)]


@pytest.mark.cluster
def test_a_listener_ends_however_soon_it_is_left():
    assert leftovers() == []
