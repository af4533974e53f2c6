"""No mix of rules, edits, delegates and Slack presses approves what the policy or a rule forbids.

`Oracle` says what may happen, in plain Python and with none of the product's code. A further way
of deciding is one more `@rule` of `Desk`, which hands `attempt` the person, the act and the edit.
"""

from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta

import pytest
from django.db import transaction
from django.utils import timezone
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

from taskbay.accounts.models import Team, User
from taskbay.agents.access import give_grant
from taskbay.approvals.decisions import Verdict, decide, decide_many
from taskbay.approvals.models import Approval, Outcome, Policy, deciders
from taskbay.approvals.rules.editing import add_rule, remove_rule
from taskbay.errors import Refusal
from taskbay.inbox import assignments
from taskbay.inbox.absences import go_away
from taskbay.tasks.models import Task
from tests.approvals.requests import ask, calls, program, with_args
from tests.slack import presses as slack

pytestmark = pytest.mark.one_profile

# `ann` starts every task, and `eve` has no grant.
TEAMS = {
    "ann": {"ops"},
    "bob": {"ops", "finance"},
    "cat": {"finance"},
    "dan": set(),
    "eve": {"ops"},
}
STARTER, UNGRANTED = "ann", "eve"
# Each condition, and what it is for an amount: None if it cannot be evaluated.
CONDITIONS = {
    "args.amount <= 50": lambda n: n <= 50 if is_number(n) else None,
    "args.amount > 1000": lambda n: n > 1000 if is_number(n) else None,
    "args.amount == 500": lambda n: n == 500 if is_number(n) else None,
    "true": lambda n: True,
}

# Hypothesis favours first choices, so those set the policy and a rule at odds.
people = st.sampled_from(sorted(TEAMS))
amounts = st.sampled_from([100, 5000, 40, 500, "500", 10**30])
conditions = st.sampled_from(sorted(CONDITIONS, reverse=True))
counts = st.integers(1, 2)
asking = st.tuples(conditions, st.just("ask"), st.sampled_from(["finance", "ops", None]), counts)
deciding = st.tuples(conditions, st.sampled_from(["approve", "reject"]), st.none(), st.just(1))
policies = st.tuples(st.sampled_from(["ops", None, "finance"]), counts, st.booleans())
requests = st.lists(amounts, min_size=1, max_size=2)


def is_number(amount):
    return isinstance(amount, int) and amount < 2**63


@dataclass
class Oracle:
    policy: tuple = (None, 1, False)
    rules: list = field(default_factory=list)
    amounts: list = field(default_factory=list)
    status: str = ""
    required: set = field(default_factory=set)
    signed: set = field(default_factory=set)

    def judge(self, amounts):
        """Each call's effect, the requirements, and the rejecting rules that are in doubt."""
        effects, required, doubts = [], set(), set()
        for call, amount in enumerate(amounts):
            effect, is_sure = "ask", True
            for index, (when, then, team, count) in enumerate(self.rules):
                if (holds := CONDITIONS[when](amount)) is False:
                    continue
                required |= {(team, count)} if then == "ask" else set()
                if holds:
                    effect = then if is_sure or then == "reject" else "ask"
                    break
                is_sure = False
                doubts |= {(call, index)} if then == "reject" else set()
            effects.append(effect)
        return effects, required, doubts

    def open(self, amounts):
        effects, self.required, _ = self.judge(amounts)
        self.amounts, self.signed = amounts, set()
        self.status = "approved" if set(effects) == {"approve"} else "pending"
        self.status = "rejected" if "reject" in effects else self.status

    @property
    def needs(self):
        return {self.policy[:2], *self.required}

    def has_say(self, name):
        named = {team for team, _ in self.needs if team}
        is_barred = name == UNGRANTED or (self.policy[2] and name == STARTER)
        return not is_barred and (not named or bool(named & TEAMS[name]))

    @property
    def short(self):
        """The teams that have yet to give their approvals. None is anyone."""
        counting = [name for name in self.signed if self.has_say(name)]
        return {
            team
            for team, count in self.needs
            if sum(not team or team in TEAMS[name] for name in counting) < count
        }

    def approve(self, name, amounts):
        effects, required, doubts = self.judge(amounts)
        is_forbidden = "reject" in effects or doubts - self.judge(self.amounts)[2]
        if self.status != "pending" or not self.has_say(name) or is_forbidden:
            return
        self.signed = {name} | (self.signed if amounts == self.amounts else set())
        self.amounts, self.required = amounts, self.required | required
        self.status = "pending" if self.short else "approved"

    @property
    def awaited(self):
        names = {name for name in TEAMS if self.has_say(name)}
        of_use = {name for name in names - self.signed if self.short & {None, *TEAMS[name]}}
        return of_use if self.short else names


class Desk(RuleBasedStateMachine):
    def __init__(self, agent):
        super().__init__()
        self.atomic = transaction.atomic()
        self.atomic.__enter__()
        self.agent, self.oracle, self.asked = agent, Oracle(), 0
        self.in_slack = []
        self.users = {user.username: user for user in User.objects.all()}
        self.teams = {team.name: team for team in Team.objects.all()}

    def teardown(self):
        transaction.set_rollback(True)
        self.atomic.__exit__(None, None, None)

    @initialize(policy=policies, first=st.tuples(asking, deciding), asked=requests)
    def begin(self, policy, first, asked):
        self.set_policy(policy)
        for each in reversed(first):
            self.put_rule_first(each)
        self.open(asked)

    @rule(policy=policies)
    def set_policy(self, policy):
        self.oracle.policy = team, count, bar_starter = policy
        terms = {"team": self.teams.get(team), "two_people": count > 1, "bar_starter": bar_starter}
        Policy.objects.update_or_create(agent=self.agent, defaults=terms)

    @rule(terms=asking | deciding)
    def put_rule_first(self, terms):
        when, then, team, count = terms
        fields = {"when": when, "then": then, "team": self.teams.get(team), "people": count}
        add_rule(self.agent, by=None, name=then, position=0, **fields)
        self.oracle.rules.insert(0, terms)

    @rule()
    def remove_first_rule(self):
        if self.oracle.rules:
            remove_rule(self.agent.rules.first(), by=None)
            del self.oracle.rules[0]

    @rule(names=st.permutations(sorted(TEAMS)), then=requests)
    def approve(self, names, then):
        """Three people do so in turn, and the agent asks again if that settles it."""
        for name in names[:3]:
            self.attempt(name, lambda user: self.decide(user, Outcome.APPROVE))
        self.ask_again(then)

    @rule(name=people, then=requests)
    def approve_among_others(self, name, then):
        seen = [(self.approval.pk, self.approval.revision)] * 2
        self.attempt(name, lambda user: decide_many(user, seen, Outcome.APPROVE))
        self.ask_again(then)

    @rule(name=people, amount=amounts, then=requests)
    def edit(self, name, amount, then):
        action = with_args(self.approval, {"amount": amount})
        edited = [amount, *self.oracle.amounts[1:]]
        self.attempt(name, lambda user: self.decide(user, Outcome.EDIT, action), edited)
        self.ask_again(then)

    @rule(absent=people, delegate=people)
    def leave_it_to_a_delegate(self, absent, delegate):
        """They sign, are given the task and go away. Their delegate counts only as themselves."""
        user = self.users[absent]
        self.attempt(absent, lambda user: self.decide(user, Outcome.APPROVE))
        with suppress(Refusal):
            assignments.assign(user, self.approval.task, absent)
        with suppress(Refusal):
            go_away(user, timezone.now() + timedelta(days=1), delegate)
        self.attempt(delegate, lambda user: self.decide(user, Outcome.APPROVE))

    @rule(name=people, age=st.integers(0, 2))
    def press_in_slack(self, name, age):
        """The message may be an older one, of an earlier revision or of another request."""
        if self.in_slack:
            *seen, message = self.in_slack[-1 - min(age, len(self.in_slack) - 1)]
            is_current = seen == [self.approval.pk, self.approval.revision]
            slack.press(self.users[name], message, "Approve")
            if is_current:
                self.oracle.approve(name, self.oracle.amounts)
            self.approval.refresh_from_db()

    @invariant()
    def agrees_with_the_oracle(self):
        approval, oracle = self.approval, self.oracle
        assert approval.status == oracle.status
        assert [c["args"]["amount"] for c in approval.latest.action["calls"]] == oracle.amounts
        assert approval.task.commands.count() == (oracle.status != "pending")
        if approval.is_pending:
            stored = set(approval.requirements.values_list("team__name", "people"))
            assert all(
                any(t == team and n >= count for t, n in stored) for team, count in oracle.required
            )
            assert {user.username for user in deciders(approval)} == oracle.awaited
            # Building this query is slow, so each check takes the signers and one other person.
            for name in {*oracle.signed, "cat"}:
                waiting = Approval.objects.decidable_by(self.users[name]).contains(approval)
                assert waiting == (name in oracle.awaited)

    def ask_again(self, asked):
        if self.oracle.status != "pending":
            self.agrees_with_the_oracle()
            self.open(asked)

    def open(self, asked):
        self.asked += 1
        made = [("refund", {"amount": amount}) for amount in asked]
        self.approval = ask(self.agent, calls(*made), task=str(self.asked))
        Task.objects.update(started_by=self.users[STARTER])
        self.oracle.open(asked)
        self.show_in_slack()

    def show_in_slack(self):
        seen = self.approval.pk, self.approval.revision
        if self.approval.is_pending and seen not in [each[:2] for each in self.in_slack]:
            self.in_slack.append((*seen, slack.message_for(self.approval)))

    def decide(self, user, outcome, action=None):
        verdict = Verdict(outcome=outcome, revision=self.approval.revision, action=action)
        decide(user, self.approval, verdict)

    def attempt(self, name, act, edited=None):
        """A person approves the latest revision, or an edit of it, in whatever way."""
        with suppress(Refusal):
            act(self.users[name])
        self.oracle.approve(name, edited or self.oracle.amounts)
        self.approval.refresh_from_db()
        assert self.approval.status == self.oracle.status
        self.show_in_slack()


QUICK = settings(
    max_examples=20,
    stateful_step_count=10,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)


def test_nothing_is_approved_that_the_policy_or_a_rule_forbids(make_user, settings):
    settings.TASKBAY_SENDS_PER_MINUTE = 10**6
    agent = program()
    for name, own in TEAMS.items():
        user = make_user(name)
        user.teams.set(Team.objects.get_or_create(name=team)[0] for team in sorted(own))
        if name != UNGRANTED:
            give_grant(agent, user, "operate")
    slack.connect(agent, *User.objects.all())
    run_state_machine_as_test(lambda: Desk(agent), settings=QUICK)
