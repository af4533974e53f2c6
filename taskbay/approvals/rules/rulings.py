"""Applying an agent's rules to its requests. Callers hold the conversation's lock."""

from django.utils import timezone
from django.utils.text import Truncator, get_text_list

from taskbay.approvals.models import Approval, Decision, Outcome, Status
from taskbay.approvals.outcomes import reply_for
from taskbay.approvals.rules.judgement import Judgement, judge
from taskbay.approvals.rules.models import Effect, Rule
from taskbay.audit.log import record
from taskbay.errors import Conflict, Invalid
from taskbay.protocol.approvals import Proposal, digest_of, read_action

# How many of one task's requests rules decide before a person has to look.
MOST_IN_A_ROW = 100


def in_force(approval: Approval) -> list[Rule]:
    return list(Rule.objects.filter(agent=approval.agent_id).in_force().select_related("team"))


def decide_new(approval: Approval) -> Decision | None:
    """The rules' decision on a new request. Without one, it is stored whom they want asked."""
    if not (rules := in_force(approval)):
        return None
    action = read_action(approval.latest.action)
    judgement = judge(rules, approval, action)
    if judgement.effect == Effect.ASK:
        referral = str(judgement.doubts[0]) if judgement.doubts else ""
    elif not (referral := _obstacle(approval, action, judgement.effect)):
        return _decision(approval, judgement)
    _require(approval, judgement)
    if referral:
        Approval.objects.filter(pk=approval.pk).update(referral=referral)
        approval.referral = referral
    return None


def hold_to_rules(approval: Approval, action: Proposal, before: Proposal) -> bool:
    """Judge what a person is about to approve by today's rules, which can only make it harder.

    Returns whether it now needs more people. Raises `Conflict` if a rule forbids it.
    """
    rules = in_force(approval)
    judgement = judge(rules, approval, action)
    if judgement.rejecting:
        raise Conflict(
            f"Nothing was decided: the {_naming(judgement.rejecting)} would reject this.",
            code="rule",
        )
    dodged = [doubt for doubt in judgement.doubts if doubt.rule.then == Effect.REJECT]
    if dodged and digest_of(action) != digest_of(before):
        earlier = {(each.call_id, each.rule) for each in judge(rules, approval, before).doubts}
        if new := [each for each in dodged if (each.call_id, each.rule) not in earlier]:
            raise Conflict(f"Nothing was decided, because of your edit. {new[0]}", code="rule")
    return _require(approval, judgement)


def _obstacle(approval: Approval, action: Proposal, effect: Effect) -> str:
    """Why people must decide, although the rules would."""
    earlier = approval.task.approvals.exclude(pk=approval.pk).order_by("-created_at")
    decided = earlier.filter(status__in=[Status.APPROVED, Status.REJECTED])
    if sum(decided.values_list("by_rule", flat=True)[:MOST_IN_A_ROW]) == MOST_IN_A_ROW:
        return (
            f"Rules have decided {MOST_IN_A_ROW} requests of this task in a row. It may be looping."
        )
    if effect == Effect.REJECT:
        return ""
    if not approval.agent.enabled:
        return "A rule would have approved this, but the agent was disabled."
    if approval.expires_at <= timezone.now():
        return "A rule would have approved this, but it had already expired."
    try:
        reply_for(approval, Status.APPROVED, action)
    except Invalid:
        return "A rule would have approved this, but the agent does not take a plain approval."
    return ""


def _decision(approval: Approval, judgement: Judgement) -> Decision:
    named, rejects = _naming(judgement.deciding), judgement.effect == Effect.REJECT
    return approval.decisions.create(
        revision=approval.revision,
        # No username has a space, so this cannot be taken for a person.
        username=Truncator("R" + named[1:]).chars(150),
        rules=[rule.terms for rule in judgement.deciding],
        outcome=Outcome.REJECT if rejects else Outcome.APPROVE,
        rationale=f"This is not allowed by the {named}." if rejects else "",
    )


def _require(approval: Approval, judgement: Judgement) -> bool:
    """Store what the rules ask for, and return whether any of that is new."""
    added = []
    for rule in judgement.asking:
        if not approval.requirements.filter(team=rule.team, people__gte=rule.people).exists():
            approval.requirements.filter(team=rule.team).delete()  # It includes the smaller one.
            approval.requirements.create(team=rule.team, people=rule.people, rule_name=rule.name)
            added.append(rule.terms)
    if added:
        record(None, "approval.referred", approval, revision=approval.revision, rules=added)
    return bool(added)


def _naming(rules: list[Rule]) -> str:
    names = get_text_list([f"“{rule}”" for rule in rules], "and")
    return f"rules {names}" if len(rules) > 1 else f"rule {names}"
