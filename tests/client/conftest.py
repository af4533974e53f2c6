import time

import pytest

from tests.client.people import Program


@pytest.fixture
def program(server):
    return Program(server)


@pytest.fixture
def pauses(monkeypatch):
    """The client's pauses, which pass at once on a clock of their own."""

    class Clock:
        time = staticmethod(time.time)
        sleep = (slept := []).append

        @staticmethod
        def monotonic():
            return sum(Clock.slept)

    for module in "sync_driver", "flows":
        monkeypatch.setattr(f"taskbay_client.{module}.time", Clock)
    return Clock.slept
