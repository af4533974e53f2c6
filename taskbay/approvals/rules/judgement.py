"""What a list of rules makes of a request. Nothing here reads or writes the database."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from taskbay.approvals.models import TITLE_LENGTH, Approval
from taskbay.approvals.proposals import MOST_CALLS
from taskbay.approvals.rules.conditions import Facts, Unevaluable
from taskbay.approvals.rules.models import Effect, Rule
from taskbay.protocol.approvals import Call, ConfirmTools, Proposal, SendData, SendMessage
from taskbay.protocol.exactjson import JsonObject
from taskbay.protocol.requests import FORMATS
from taskbay.protocol.requests.base import UNNAMED_TOOL

# Of processor time, for all conditions on all calls of one request.
SECONDS = 1.0

_FROM_TEXT = "the agent gives its arguments only as free text"


@dataclass(frozen=True, slots=True)
class Doubt:
    """A rule that may or may not match a call."""

    call_id: str
    rule: Rule
    reason: str

    def __str__(self) -> str:
        return f"The rule “{self.rule}” could not be applied: {self.reason}."


@dataclass(slots=True)
class Judgement:
    matches: list[Rule] = field(default_factory=list)  # The first for each call that has one.
    doubts: list[Doubt] = field(default_factory=list)
    is_whole: bool = True  # Every call has a match, and there is nothing else to answer.

    @property
    def rejecting(self) -> list[Rule]:
        return _with(Effect.REJECT, self.matches)

    @property
    def asking(self) -> list[Rule]:
        """One that may match counts, or a misspelt amount would need fewer people."""
        return _with(Effect.ASK, [*self.matches, *(doubt.rule for doubt in self.doubts)])

    @property
    def effect(self) -> Effect:
        """One rejected call rejects the request: not every framework can run only the others."""
        if self.rejecting:
            return Effect.REJECT
        is_clear = self.matches and self.is_whole and not (self.doubts or self.asking)
        return Effect.APPROVE if is_clear else Effect.ASK

    @property
    def deciding(self) -> list[Rule]:
        """The rules that give it its effect."""
        return self.asking if self.effect == Effect.ASK else _with(self.effect, self.matches)


def judge(rules: Sequence[Rule], approval: Approval, action: Proposal) -> Judgement:
    """A rule in doubt decides nothing, so the search goes on for one that is stricter."""
    judgement = Judgement(is_whole=not (isinstance(action, ConfirmTools) and action.questions))
    if not rules or approval.is_for_reply:
        return judgement
    deadline = time.thread_time() + SECONDS
    is_exact = FORMATS[approval.format].EXACT_ARGS
    for call_id, variables in _variables(approval, action):
        facts = Facts(variables, deadline)
        for rule in rules:
            try:
                if not facts.satisfy(rule.when):
                    continue
                if rule.then == Effect.APPROVE and not is_exact:
                    raise Unevaluable(_FROM_TEXT)
            except Unevaluable as error:
                judgement.doubts.append(Doubt(call_id, rule, str(error)))
            else:
                judgement.matches.append(rule)
                break
        else:
            judgement.is_whole = False
    return judgement


def calls_of(action: Proposal) -> list[Call]:
    """Those that would run. Another kind of action is one call, of a tool without a name."""
    match action:
        case ConfirmTools(calls):
            return [call for call in calls if call.confirmed]
        case SendData(values=values):
            return [Call("", "", values)]
        case SendMessage(text, data):
            return [Call("", "", {"text": text, "data": data})]
    return []


def _variables(approval: Approval, action: Proposal) -> Iterator[tuple[str, JsonObject]]:
    starter = approval.task.started_by
    shared = {"starter": starter.username if starter else ""}
    if len(approval.title) < TITLE_LENGTH - 1:  # A longer one may have been cut.
        shared["title"] = approval.title
    calls = calls_of(action)
    for call in calls[:MOST_CALLS]:
        known = {} if call.name == UNNAMED_TOOL else {"tool": call.name, "args": call.args}
        yield call.id, shared | known
    if len(calls) > MOST_CALLS:
        yield "", shared  # It stands for all the rest.


def _with(effect: Effect, rules: Sequence[Rule]) -> list[Rule]:
    """Each once. A rule that is only being tried has no id to tell it by."""
    return list({id(rule): rule for rule in rules if rule.then == effect}.values())
