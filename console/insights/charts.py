"""The shapes of the charts. Templates draw them as SVG."""

from collections import Counter
from datetime import date, timedelta
from itertools import accumulate
from typing import NamedTuple

from taskbay.approvals.insights import Fate, Wait

_UNITS = (("d", 86_400), ("h", 3600), ("m", 60), ("s", 1))


class Segment(NamedTuple):
    fate: Fate
    requests: int
    top: int


class Column(NamedTuple):
    day: date
    requests: int
    segments: list[Segment]  # One for each fate that any day has.


class DayChart(NamedTuple):
    """It is one unit wide for each day, and one high for each request of the busiest."""

    columns: list[Column]
    height: int


class WaitBar(NamedTuple):
    """The shares are percentages of the longest wait of all."""

    agent: str
    requests: int
    median: str
    longest: str
    median_share: str
    longest_share: str


def by_day(days: dict[date, Counter[Fate]]) -> DayChart:
    height = max(counts.total() for counts in days.values())
    fates = [fate for fate in Fate if any(counts[fate] for counts in days.values())]

    def column(day: date, counts: Counter[Fate]) -> Column:
        stacked = zip(fates, accumulate(counts[fate] for fate in fates), strict=True)
        segments = [Segment(fate, counts[fate], height - below) for fate, below in stacked]
        return Column(day, counts.total(), segments)

    return DayChart([column(day, counts) for day, counts in days.items()], height)


def by_agent(waits: list[Wait]) -> list[WaitBar]:
    scale = max([timedelta(seconds=1), *(wait.longest for wait in waits)])
    return [
        WaitBar(
            wait.agent,
            wait.requests,
            duration(wait.median),
            duration(wait.longest),
            f"{wait.median / scale:.1%}",
            f"{wait.longest / scale:.1%}",
        )
        for wait in waits
    ]


def duration(time: timedelta) -> str:
    """In its two largest units, such as `2h 5m`. Django's `timesince` stops at minutes."""
    rest, parts = round(time.total_seconds()), list[str]()
    for unit, size in _UNITS:
        amount, rest = divmod(rest, size)
        if amount or parts:
            parts.append(f"{amount}{unit}" if amount else "")
    return " ".join(parts[:2]).strip() or "0s"
