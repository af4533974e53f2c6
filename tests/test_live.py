import asyncio

import pytest
from asgiref.sync import async_to_sync
from channels.layers import get_channel_layer

from taskbay import live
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


@async_to_sync
async def hears_after_being_dropped():
    layer = get_channel_layer()
    async with asyncio.timeout(10), listen("long") as wakeups:
        await wakeups.wait()
        wakeups.clear()
        for channel in layer.groups["long"]:
            layer.groups["long"][channel] -= layer.group_expiry + 1
        while not wakeups.is_set():
            await layer.group_send("long", {"type": "wake"})
            await asyncio.sleep(0.01)
    return wakeups.is_set()


def test_a_listener_is_still_woken_after_a_day(settings, monkeypatch):
    settings.CHANNEL_LAYERS = {"default": {"BACKEND": "channels.layers.InMemoryChannelLayer"}}
    monkeypatch.setattr(live, "REJOIN_SECONDS", 0.05, raising=False)
    assert hears_after_being_dropped()
