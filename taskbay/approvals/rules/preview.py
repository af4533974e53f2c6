"""What a rule would have done to its agent's recent requests, in its place among the others."""

import time
from dataclasses import dataclass

from taskbay.accounts.models import User
from taskbay.approvals.models import REPLY, Approval, Revision, Status
from taskbay.approvals.rules.editing import order_with
from taskbay.approvals.rules.judgement import SECONDS, Doubt, Judgement, calls_of, judge
from taskbay.approvals.rules.models import Effect, Rule
from taskbay.db.budgets import bytes_in, first_rows
from taskbay.protocol import exactjson
from taskbay.protocol.approvals import Proposal, read_action
from taskbay.protocol.text import one_line

RECENT = 50


@dataclass(frozen=True, slots=True)
class Trial:
    approval: Approval
    action: Proposal
    judgement: Judgement
    doubt: Doubt | None  # About the rule that is tried.

    @property
    def arguments(self) -> str:
        """The start of them, to know the request by."""
        written = (exactjson.dumps(call.args) for call in calls_of(self.action)[:3])
        return one_line(" ".join(written), 200)

    @property
    def overrules_people(self) -> bool:
        """Whether it would have approved what people rejected or edited, or the reverse."""
        approval = self.approval
        was_stopped = approval.status == Status.REJECTED or approval.revision > 1
        opposite = {Effect.APPROVE: was_stopped, Effect.REJECT: approval.status == Status.APPROVED}
        return not approval.by_rule and opposite.get(self.judgement.effect, False)


@dataclass(frozen=True, slots=True)
class Preview:
    tried: int
    touched: list[Trial]
    shadowed: int  # It matches these, but an earlier rule came first.

    @property
    def arguments(self) -> list[str]:
        """Names that a further condition might use."""
        calls = (call for trial in self.touched for call in calls_of(trial.action))
        return sorted({one_line(name, 200) for call in calls for name in call.args})[:50]


def preview(user: User, rule: Rule) -> Preview:
    """Each request is tried as the agent proposed it. The rule's own end date is ignored."""
    rules = [each for each in order_with(rule) if each is rule or not each.has_expired]
    readable = Approval.objects.readable_by(user).filter(agent=rule.agent_id).exclude(format=REPLY)
    recent = list(readable.order_by("-created_at").values_list("pk", flat=True)[:RECENT])
    proposed = Revision.objects.filter(approval__in=recent, number=1)
    proposed = proposed.select_related("approval__task__started_by")
    proposed = proposed.defer("approval__asked", "approval__summary", "approval__task__memory")
    revisions, _ = first_rows(
        proposed.order_by("-approval__created_at"), bytes_in("action"), RECENT
    )
    tried, touched, shadowed = 0, [], 0
    end = time.thread_time() + SECONDS
    for revision in revisions:
        approval, action = revision.approval, read_action(revision.action)
        judgement = judge(rules, approval, action)
        doubt = next((each for each in judgement.doubts if each.rule is rule), None)
        if doubt or any(each is rule for each in judgement.matches):
            touched.append(Trial(approval, action, judgement, doubt))
        elif judge([rule], approval, action).matches:
            shadowed += 1
        tried += 1
        if time.thread_time() > end:
            break
    return Preview(tried, touched, shadowed)
