"""Several requests that are read one below the other, and decided together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self
from uuid import UUID

from django.db.models import prefetch_related_objects

from console.approvals.review import GONE, Review
from taskbay.accounts.models import User
from taskbay.approvals.decisions import Attempt, still_needed
from taskbay.approvals.models import Approval, Revision, needs, signers
from taskbay.db.budgets import bytes_in, total_of

MOST_BYTES_EACH, MOST_BYTES = 50_000, 250_000

_TOO_LARGE = "It is too large to be shown whole among others. Decide it by itself."
_NO_ROOM = "There is no room left to show it whole. Select it again after these."


@dataclass(frozen=True, slots=True)
class Shown:
    review: Review
    is_included: bool
    remark: str = ""


@dataclass(frozen=True, slots=True)
class Line:
    """What there is to say of a request that is not shown."""

    approval: Approval | None
    text: str
    is_done: bool = False

    @classmethod
    def of(cls, attempt: Attempt) -> Self:
        if not attempt.approval:
            return cls(None, GONE)
        if attempt.refusal:
            return cls(attempt.approval, str(attempt.refusal))
        return cls(attempt.approval, report_on(attempt.approval), is_done=True)


@dataclass(frozen=True, slots=True)
class Selection:
    shown: list[Shown] = field(default_factory=list)
    left_out: list[Line] = field(default_factory=list)

    @classmethod
    def of(cls, user: User, ids: Sequence[UUID], seen: Mapping[UUID, int] | None = None) -> Self:
        """With `seen`, only those that are still at that revision start as included."""
        size = bytes_in("summary") + total_of(Revision.objects, "approval", bytes_in("action"))
        readable = Approval.objects.readable_by(user).filter(pk__in=ids)
        found = readable.only("title", "status").in_bulk()
        sizes: dict[UUID, int] = dict(readable.pending().values_list("pk", size))
        reviews = Review.find_all(user, _fitting(ids, sizes))
        prefetch_related_objects([each.approval for each in reviews.values()], "revisions")
        selection = cls()
        for pk in ids:
            if not (approval := found.get(pk)):
                reason = GONE
            elif pk not in sizes:
                reason = f"It is already {approval.status}."
            elif pk not in reviews:
                reason = _TOO_LARGE if sizes[pk] > MOST_BYTES_EACH else _NO_ROOM
            elif not (reason := _obstacle(reviews[pk])):
                selection.shown.append(_shown(reviews[pk], seen))
            if reason:
                selection.left_out.append(Line(approval, reason))
        return selection


def report_on(approval: Approval) -> str:
    """What a person's decision has just done."""
    if not approval.is_pending:
        return f"{approval.get_status_display()}."
    others = still_needed(needs(approval, signers(approval)))
    return f"Your approval is recorded. It now needs {others or 'someone to finish it'}."


def _fitting(ids: Sequence[UUID], sizes: Mapping[UUID, int]) -> list[UUID]:
    fitting, room = [], MOST_BYTES
    for pk in ids:
        if pk in sizes and sizes[pk] <= min(room, MOST_BYTES_EACH):
            fitting.append(pk)
            room -= sizes[pk]
    return fitting


def _obstacle(review: Review) -> str:
    return review.bar or (review.still_needed if review.awaits_another else "")


def _shown(review: Review, seen: Mapping[UUID, int] | None) -> Shown:
    if seen is None:
        return Shown(review, is_included=True)
    revision = seen.get(review.approval.pk)
    if revision in (None, review.approval.revision):
        return Shown(review, is_included=revision is not None)
    return Shown(review, False, "This was edited after you opened it. Read it, then include it.")
