"""Adding, changing, moving and removing an agent's rules."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from django.db import transaction

from taskbay.accounts.models import User
from taskbay.agents.models import Agent
from taskbay.approvals.rules import conditions
from taskbay.approvals.rules.models import NAME_LENGTH, Effect, Rule
from taskbay.audit.log import record
from taskbay.errors import Conflict, Invalid, NotFound
from taskbay.protocol import exactjson
from taskbay.protocol.text import one_line
from taskbay.tasks.changes import lock_agent

MOST_RULES = 100


@transaction.atomic
def add_rule(agent: Agent, *, by: User, position: int | None = None, **fields: object) -> Rule:
    """Without a position it comes last. Raises `Refusal`."""
    lock_agent(agent.pk)
    if agent.rules.count() >= MOST_RULES:
        raise Conflict(f"An agent may have at most {MOST_RULES} rules.")
    rule = Rule(agent=agent, position=MOST_RULES if position is None else position, **fields)
    _store(rule)
    record(by, "rule.added", rule, agent=str(agent.pk), rule=rule.terms)
    return rule


@transaction.atomic
def change_rule(rule: Rule, *, by: User, **fields: object) -> Rule:
    """Only the fields that are given change, whatever others have done since. Raises `Refusal`."""
    rule = _locked(rule)
    was = rule.terms
    if fields.get("then", rule.then) != Effect.ASK:
        rule.team, rule.people = None, 1
    for name, value in fields.items():
        setattr(rule, name, value)
    _store(rule)
    if rule.terms != was:
        record(by, "rule.changed", rule, agent=str(rule.agent_id), rule=rule.terms, was=was)
    return rule


@transaction.atomic
def remove_rule(rule: Rule, *, by: User) -> None:
    rule = _locked(rule)
    record(by, "rule.removed", rule, agent=str(rule.agent_id), rule=rule.terms)
    rule.delete()
    _number(Rule.objects.filter(agent=rule.agent_id))


def check_terms(rule: Rule) -> None:
    """Raises `Invalid`."""
    if rule.then != Effect.ASK and (rule.team or rule.people != 1):
        raise Invalid("Only a rule that asks has a team or a number of people.")
    conditions.check(rule.when)


def stamp_of(agent: Agent) -> str:
    """It differs whenever the agent's rules or their order do."""
    return exactjson.digest([rule.terms for rule in agent.rules.select_related("team")])[:16]


@contextmanager
def as_seen(agent: Agent, stamp: str) -> Iterator[None]:
    """A position means something only among the rules that a person saw. Raises `Conflict`."""
    with transaction.atomic():
        lock_agent(agent.pk)
        if stamp != stamp_of(agent):
            raise Conflict(
                "Nothing was saved, because this agent's rules have changed meanwhile."
                " Check them and their order, then try again."
            )
        yield


def order_with(rule: Rule) -> list[Rule]:
    """Its agent's rules, with this one as it is given and at the position that it names."""
    others = Rule.objects.filter(agent=rule.agent_id).exclude(pk=rule.pk)
    rules = list(others.select_related("team"))
    rules.insert(rule.position, rule)
    return rules


def _locked(rule: Rule) -> Rule:
    lock_agent(rule.agent_id)
    if not (current := Rule.objects.filter(pk=rule.pk).first()):
        raise NotFound("This rule has been removed.")
    return current


def _store(rule: Rule) -> None:
    rule.name = one_line(rule.name, NAME_LENGTH)
    if not rule.name:
        raise Invalid("A rule needs a name.")
    check_terms(rule)
    rule.save()
    _number(order_with(rule))


def _number(rules: Iterable[Rule]) -> None:
    for position, rule in enumerate(rules):
        if rule.position != position:
            rule.position = position
            rule.save(update_fields=["position"])
