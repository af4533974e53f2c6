import asyncio

import pytest
from asgiref.sync import async_to_sync, sync_to_async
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
        while not layer.groups:
            await asyncio.sleep(0)
        wakeups.clear()
        for channel in layer.groups[live.EVERYONE]:
            layer.groups[live.EVERYONE][channel] -= layer.group_expiry + 1
        while not wakeups.is_set():
            await layer.group_send(live.EVERYONE, {"type": "wake", "groups": ["long"]})
            await asyncio.sleep(0.01)
    return wakeups.is_set()


def test_a_listener_is_still_woken_after_a_day(settings, monkeypatch):
    settings.CHANNEL_LAYERS = {"default": {"BACKEND": "channels.layers.InMemoryChannelLayer"}}
    monkeypatch.setattr(live, "REJOIN_SECONDS", 0.05, raising=False)
    assert hears_after_being_dropped()


@async_to_sync
async def woken_by_a_burst(groups):
    async with asyncio.timeout(60), listen("first") as wakeups, listen("other") as other:
        while True:  # Until the subscription stands.
            await wakeups.next(0)
            await sync_to_async(live.announce)("first")
            if await wakeups.next(0.1):
                break
        for group in groups:
            wakeups.join(group)
        await wakeups.next(0), await other.next(0)
        await sync_to_async(lambda: [live.announce(group) for group in groups])()
        woken = set()
        while not woken >= groups:
            woken |= await wakeups.next(60)
        for group in groups:
            wakeups.leave(group)
        return woken - {"first"}, other.is_set()


def test_a_burst_wakes_each_of_its_groups_and_no_other(transactional_db):
    groups = {f"group-{number}" for number in range(500)}
    assert woken_by_a_burst(groups) == (groups, False)
