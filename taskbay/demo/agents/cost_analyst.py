"""Streams an answer, with the reasoning, tool calls, data and file that lead to it."""

import csv
import io
from typing import NamedTuple

from a2a.types import Part

from taskbay.demo.sample import Sample, Script, Turn, part


class Line(NamedTuple):
    service: str
    team: str
    previous: int
    current: int
    cause: str

    @property
    def change(self) -> int:
        return self.current - self.previous


BILL = [
    Line("Compute", "Platform", 18_400, 19_150, "two more build runners"),
    Line("Warehouse", "Data", 9_200, 14_870, "an hourly job that scans a whole table"),
    Line("Storage", "Data", 4_100, 3_620, "old snapshots expiring"),
    Line("Logging", "Platform", 2_950, 4_310, "debug logging left on in staging"),
    Line("CDN", "Web", 1_780, 1_840, "ordinary growth in traffic"),
    Line("Search", "Web", 2_300, 2_210, "a smaller index"),
]


async def respond(turn: Turn) -> None:
    asked = turn.text.lower()
    named = [line for line in BILL if line.team.lower() in asked or line.service.lower() in asked]
    lines = sorted(named or BILL, key=lambda line: line.change, reverse=True)
    services = [line.service for line in lines]

    await turn.progress("Reading the billing export")
    await turn.think("Totals hide the cause. I will compare both months by service.")
    await turn.use_tool("query_billing", {"services": services, "months": 2}, {"rows": len(lines)})
    await turn.stream(_report(lines))
    summary = {
        "currency": "USD",
        "previous": sum(line.previous for line in lines),
        "current": sum(line.current for line in lines),
        "rising": [line.service for line in lines if line.change > 0],
    }
    await turn.add_artifact([part(data=summary, mediaType="application/json")], name="Summary")
    export = Part(raw=_as_csv(lines), filename="cloud-costs.csv", media_type="text/csv")
    await turn.add_artifact([export], name="Costs by service")
    await turn.complete()


def _report(lines: list[Line]) -> str:
    total, change = sum(line.current for line in lines), sum(line.change for line in lines)
    direction = "up" if change > 0 else "down"
    return "\n".join(
        [
            f"The sample bill comes to **${total:,}** this month, {direction} ${abs(change):,}.",
            "",
            "| Service | Team | This month | Change |",
            "|---|---|--:|--:|",
            *(f"| {it.service} | {it.team} | ${it.current:,} | {it.change:+,} |" for it in lines),
            "",
            "### What moved it",
            "",
            *(f"- **{line.service}**: {line.cause}." for line in lines[:3]),
            "",
            "Name a team or a service, such as `Data` or `Logging`, to narrow this down.",
        ]
    )


def _as_csv(lines: list[Line]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows([Line._fields, *lines])
    return text.getvalue().encode()


SAMPLE = Sample(
    card={
        "name": "Cost analyst",
        "description": "Explains a made-up cloud bill. A scripted sample: it calls no model.",
        "defaultOutputModes": ["text/markdown", "application/json", "text/csv"],
        "skills": [
            {
                "id": "explain-costs",
                "name": "Explain costs",
                "description": "Compares this month with the last, by team or by service.",
                "tags": ["finance"],
                "examples": ["Why did our cloud bill go up?", "What did the Platform team spend?"],
            }
        ],
    },
    executor=Script(respond),
    openings=("Why did our cloud bill go up?",),
)
