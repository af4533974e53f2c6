"""All that an approval's page says of it, to one person."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self
from uuid import UUID

from django.utils.text import Truncator

from console.approvals import diff
from taskbay.accounts.models import User
from taskbay.approvals.decisions import denial_reason, still_needed
from taskbay.approvals.models import Approval, Decision, Need, Outcome, Policy
from taskbay.approvals.rules.judgement import calls_of
from taskbay.approvals.standings import Standing, standings
from taskbay.protocol import exactjson
from taskbay.protocol.approvals import ConfirmTools, Proposal, SendReply, read_action
from taskbay.protocol.exactjson import Json
from taskbay.protocol.requests import FORMATS
from taskbay.tasks.models import Command, Conversation, Task

# It is said of any id that a person may not read, and so tells nothing of this one.
GONE = "This request is no longer open to you. Someone else may have settled it."

_PREVIEW_ROWS, _PREVIEW_LENGTH = 12, 400


@dataclass(frozen=True, slots=True)
class Step:
    decision: Decision
    differences: list[diff.Difference]


@dataclass(frozen=True)
class _Batch:
    """What is slow to ask, and so is asked once for all the approvals that are shown together."""

    approvals: list[Approval]
    user: User

    @cached_property
    def standings(self) -> dict[UUID, Standing]:
        return standings(self.approvals)

    @cached_property
    def entrusted(self) -> set[UUID]:
        own = Approval.objects.filter(pk__in=[each.pk for each in self.approvals])
        return set(own.entrusted_to(self.user).values_list("pk", flat=True))

    @cached_property
    def readable_tasks(self) -> set[UUID]:
        own = Task.objects.filter(pk__in=[each.task_id for each in self.approvals])
        return set(own.readable_by(self.user).values_list("pk", flat=True))


@dataclass(frozen=True)
class Review:
    approval: Approval
    user: User
    among: _Batch | None = None

    @classmethod
    def find(cls, user: User, pk: UUID) -> Self | None:
        return cls.find_all(user, [pk]).get(pk)

    @classmethod
    def find_all(cls, user: User, ids: Collection[UUID]) -> dict[UUID, Self]:
        readable = Approval.objects.readable_by(user).filter(pk__in=ids)
        approvals = list(readable.select_related("agent", "task__started_by", "command"))
        batch = _Batch(approvals, user)
        return {each.pk: cls(each, user, batch) for each in approvals}

    @cached_property
    def _batch(self) -> _Batch:
        return self.among or _Batch([self.approval], self.user)

    @property
    def _standing(self) -> Standing:
        return self._batch.standings[self.approval.pk]

    @cached_property
    def actions(self) -> dict[int, Proposal]:
        return {each.number: read_action(each.action) for each in self.approval.revisions.all()}

    @property
    def action(self) -> Proposal:
        return self.actions[self.approval.revision]

    @cached_property
    def rows(self) -> list[diff.Row]:
        return diff.rows_of(self.action)

    @property
    def edit_label(self) -> str:
        """Nothing, if there is nothing to edit."""
        match self.action:
            case SendReply():
                return ""
            case ConfirmTools(questions=[_, *_]):
                return "Answer or edit first"
            case ConfirmTools() if not self.approval.editable:
                return "Untick calls"
        return "Edit first"

    @property
    def hides_characters(self) -> bool:
        return diff.hides_characters(self.rows)

    @property
    def exact(self) -> str:
        return diff.as_json(self.approval.latest.action)

    @property
    def policy(self) -> Policy:
        return self._standing.policy

    @cached_property
    def bar(self) -> str:
        has_say = self.approval.pk in self._batch.entrusted
        return "" if has_say else denial_reason(self.user, self.approval)

    @property
    def signers(self) -> list[User]:
        return self._standing.signers

    @property
    def needs(self) -> list[Need]:
        return self._standing.needs

    @property
    def stated_needs(self) -> list[Need]:
        """A policy that wants just anyone goes without saying beside a rule."""
        policy, *rules = self.needs
        return rules if rules and not policy.team and policy.people == 1 else self.needs

    @property
    def may_decide(self) -> bool:
        return self.approval.is_pending and not self.bar

    @property
    def has_enough_signers(self) -> bool:
        return not any(need.missing for need in self.needs)

    @property
    def awaits_another(self) -> bool:
        return self.user in self.signers and not self.has_enough_signers

    @property
    def still_needed(self) -> str:
        return f"You have approved this revision. It now needs {still_needed(self.needs)}."

    @property
    def is_undecidable(self) -> bool:
        return self._standing.is_undecidable

    @property
    def allowable(self) -> list[str]:
        """What an admin could draft a rule for: "this", or else each of the first calls."""
        approval = self.approval
        if not self.user.is_admin or approval.is_for_reply or approval.by_rule:
            return []
        calls = calls_of(self.action) if FORMATS[approval.format].EXACT_ARGS else []
        if len(calls) == 1:
            return ["this"]
        return [f"call {number}, {call.name}" for number, call in enumerate(calls[:5], 1)]

    @property
    def steps(self) -> list[Step]:
        return [Step(each, self._changed_by(each)) for each in self.approval.decisions.all()]

    @property
    def deliveries(self) -> list[Command]:
        commands = self.approval.task.commands.exclude(outcome="").select_related("user")
        return [
            command
            for command in commands.defer("parts").order_by("position")
            if command.metadata["approval"]["requestId"] == str(self.approval.pk)
        ]

    @property
    def may_read_task(self) -> bool:
        return self.approval.task_id in self._batch.readable_tasks

    @property
    def may_read_conversation(self) -> bool:
        readable = Conversation.objects.readable_by(self.user)
        return readable.filter(pk=self.approval.conversation_id).exists()

    @property
    def is_changing(self) -> bool:
        command = self.approval.command
        return self.approval.holds or bool(command and command.settled_at is None)

    @property
    def stamp(self) -> str:
        """It differs whenever the page would."""
        approval, command = self.approval, self.approval.command
        delivery = command and [str(command.pk), command.status, command.error]
        state: list[Json] = [approval.status, approval.holds, approval.is_redeliverable, self.bar]
        if approval.is_pending:
            state += [*map(str, self.needs), self.has_enough_signers, self.policy.bar_starter]
            state += [approval.agent.enabled, self.is_undecidable, *map(str, self.signers)]
        return exactjson.digest([*state, approval.decisions.count(), delivery])[:16]

    def _changed_by(self, decision: Decision) -> list[diff.Difference]:
        if decision.outcome != Outcome.EDIT:
            return []
        number = decision.revision
        return diff.differences(self.actions[number - 1], self.actions[number])


def preview(approval: Approval) -> dict[str, object]:
    """The start of its calls, for its card. Its page has them whole."""
    action = read_action(approval.latest.action)
    rows = diff.rows_of(action) if isinstance(action, ConfirmTools) else []
    shown = [
        replace(row, value=Truncator(row.value).chars(_PREVIEW_LENGTH))
        for row in rows[:_PREVIEW_ROWS]
    ]
    return {"rows": shown, "has_more": shown != rows}
