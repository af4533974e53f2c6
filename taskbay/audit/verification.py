"""Checking each record against its link in the chain."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from taskbay.audit import chain
from taskbay.audit.models import Link, Record

MOST_NAMED = 20
# Records are linked in about the order of their times. Clocks and transactions differ by less.
_LATENESS = timedelta(hours=1)


@dataclass(slots=True)
class Findings:
    named: list[str] = field(default_factory=list)
    count: int = 0

    def add(self, finding: str) -> None:
        self.count += 1
        if self.count <= MOST_NAMED:
            self.named.append(finding)

    def __str__(self) -> str:
        more = self.count - len(self.named)
        return "\n".join([*self.named, f"And {more:,} more."] if more else self.named)


@dataclass(slots=True)
class Report:
    head: Link = field(default_factory=chain.start)
    faults: Findings = field(default_factory=Findings)
    backdated: Findings = field(default_factory=Findings)
    kept_head: Link | None = None  # The link that has the digest which was asked for.


def verify(kept_digest: str | None = None) -> Report:
    """Each link is checked against the one stored before it, so one fault hides no other."""
    report = Report()
    latest: datetime | None = None
    if kept_digest == report.head.digest:
        report.kept_head = report.head
    for link, record in _walk():
        if fault := _fault(report.head, link, record):
            report.faults.add(fault)
        elif record:
            if latest and latest - record.at > _LATENESS:
                report.backdated.add(f"Record {record.id} is dated long before the one it follows.")
            latest = record.at
        report.head = link
        if link.digest == kept_digest:
            report.kept_head = link
    if kept_digest and not report.kept_head:
        report.faults.add(
            "That head is not in the chain. The log has been cut short, rewritten or restored from"
            " an earlier backup, or the head is of another installation."
        )
    return report


def _fault(previous: Link, link: Link, record: chain.Stored | None) -> str:
    if link.position != previous.position + 1:
        return f"A record was removed from the chain, or moved, before record {link.record_id}."
    if not record:
        return f"Record {link.record_id} was removed."
    if record.digest_after(previous.digest) != link.digest:
        return f"Record {link.record_id} was changed or moved."
    return ""


def _walk() -> Iterator[tuple[Link, chain.Stored | None]]:
    rest = links = Link.objects.order_by("pk")
    while batch := list(rest[: chain.BATCH]):
        records = Record.objects.filter(pk__in=[link.record_id for link in batch])
        by_id = {record.id: record for record in chain.stored(records)}
        yield from ((link, by_id.get(link.record_id)) for link in batch)
        rest = links.filter(pk__gt=batch[-1].pk)
