"""The one way out: whatever a person sends to an agent is checked here and becomes a command."""

import hashlib
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from uuid import UUID

from django.conf import settings
from django.db import transaction

from taskbay.accounts.models import Scope, User
from taskbay.accounts.ratelimit import spend
from taskbay.agents.access import operable_skills
from taskbay.agents.models import Agent
from taskbay.audit.log import record
from taskbay.errors import Conflict, Forbidden, Invalid, NotFound
from taskbay.idempotency import once, result_of
from taskbay.protocol import exactjson
from taskbay.protocol.exactjson import Json, JsonObject
from taskbay.protocol.parts import (
    Part,
    RawPart,
    from_stored,
    to_stored,
)
from taskbay.tasks import answers, files, titles
from taskbay.tasks.changes import Change, changing, changing_locked, lock_agent
from taskbay.tasks.commands import delivery, outbox, questions, signoff
from taskbay.tasks.commands.inputs import check_agent, check_parts
from taskbay.tasks.filled_forms import FilledForm, filled_with
from taskbay.tasks.forms import open_form
from taskbay.tasks.models import Action, Command, Conversation, SignOff, Surface, Task
from taskbay.tasks.models.conversations import admitted


@dataclass(frozen=True, slots=True, kw_only=True)
class Submission:
    agent: Agent
    action: Action = Action.SEND
    parts: tuple[Part, ...] = ()
    metadata: JsonObject = field(default_factory=dict)  # Only ever written by the server.
    key: str = ""
    skill_id: str = ""

    # Where it goes. With none of these, it starts a conversation.
    task_id: UUID | None = None
    conversation_id: UUID | None = None
    context_id: str = ""
    private: bool | None = None  # Of a new conversation. Left out, it is the agent's default.

    # The question that the person saw, or "" if the task was asking none. If that is no longer so,
    # nothing is sent. Without it, the message goes to the task as that is now.
    question_id: str | None = None
    answers_turn: int | None = None  # The same, given as a turn of `task_id`.
    # Built by the server from a form or a surface: the agent asked for it, and only this task did.
    structured: bool = False
    surface: Surface | None = None
    # What the timeline shows instead of `parts`, if these hold a secret.
    shown: tuple[Part, ...] | None = None
    # The form that `parts` came from, unless it is the one that `open_form` finds.
    filled_form: FilledForm | None = None
    # What identifies the request for its key, if not the fields above.
    identity: Json = None
    repeats: Command | None = None

    @property
    def seen(self) -> str | None:
        if self.task_id and self.answers_turn is not None:
            return questions.id_of(self.task_id, self.answers_turn)
        return self.question_id

    @property
    def asked(self) -> Json:
        if self.identity is not None:
            return self.identity
        target = map(str, (self.agent.pk, self.task_id, self.conversation_id, self.context_id))
        content = [self.action, self.skill_id, *target, *map(_identify, self.parts)]
        # These are there only if given, so that a key from before they existed still matches.
        content += [self.question_id] if self.question_id else []
        return content if self.private is None else [*content, self.private]

    @property
    def digest(self) -> str:
        return exactjson.digest(self.asked)


def submit(user: User, submission: Submission) -> Command:
    """Accept a submission, or return the command that its key already made. Raises `Refusal`."""
    submission = replace(submission, identity=submission.asked)  # So files are hashed only once.
    return submit_once(user, submission, lambda: accept(user, submission))


def submit_once(user: User, request: Submission, act: Callable[[], Command]) -> Command:
    """For a caller that has more to do, before it can `accept`, than a repeated request needs."""
    return once(Command.objects.filter(user=user), request.key, request.digest, act)


def replay(user: User, submission: Submission) -> Command | None:
    """The command that the submission's key already made."""
    return result_of(Command.objects.filter(user=user), submission.key, submission.digest)


def accept(user: User, submission: Submission, within: Change | None = None) -> Command:
    """Check and store a submission. A caller that has locked its conversation passes `within`."""
    user.require_scope(Scope.SEND)
    spend_send(user)
    with files.Deposits() as deposits:
        parts = tuple(map(deposits.add, submission.parts))
        with transaction.atomic():
            return _accept(user, replace(submission, parts=parts), within)


def spend_send(user: User) -> None:
    spend(f"sends:{user.pk}", settings.TASKBAY_SENDS_PER_MINUTE, "messages")


def send_again(user: User, command: Command) -> Command:
    """Repeat a command that did not arrive, or may not have, as a new one."""
    if command.outcome:
        raise Conflict("A decision is delivered again from its approval.")
    shown = tuple(command.entry.content)
    submission = Submission(
        agent=command.agent,
        action=Action(command.action),
        parts=tuple(map(from_stored, command.parts)),
        shown=shown,
        metadata=command.metadata,
        key=f"again:{command.pk}",
        skill_id=command.skill_id,
        task_id=command.task_id,
        conversation_id=command.conversation_id,
        structured=command.structured,
        surface=command.surface,
        repeats=command,
    )
    return submit(user, submission)


def check_repeatable(command: Command) -> None:
    """The caller holds the conversation's lock."""
    command.refresh_from_db(fields=["status", "turn", "surface"])
    if not command.is_undelivered:
        raise Conflict("That message has arrived, or is still on its way.")
    if Command.objects.filter(repeats=command).exists():
        raise Conflict("That message has already been sent again.")


def conversation_in(user: User, agent: Agent, context_id: str) -> Conversation | None:
    """The agent would repeat what a context holds, so nobody may start anew in a private one."""
    found = agent.conversations.in_context(context_id)
    if found and not Conversation.objects.filter(admitted(user, "pk"), pk=found.pk).exists():
        raise NotFound(f"{agent} has no such conversation.")
    return found


def _accept(user: User, submission: Submission, within: Change | None) -> Command:
    if submission.action == Action.REPORT:
        raise Invalid("Only Taskbay itself sends a report.")
    agent = submission.agent
    skills = operable_skills(user, agent)
    task, conversation = _find_target(user, submission)
    if not skills:
        raise Forbidden(f"You may read {agent}, but not operate it.")
    inherited = task.skill_id if task else conversation.skill_id if conversation else ""
    # A retry is known by what was asked, not by what is filled in here.
    skill_id = submission.skill_id or inherited
    submission = replace(submission, skill_id=skill_id, identity=submission.asked)
    if skills.isdisjoint({"", submission.skill_id}):
        raise Forbidden(f"You may only use these skills of {agent}: {', '.join(sorted(skills))}.")
    if submission.action == Action.SEND:
        check_agent(agent, submission.skill_id, inherited)
        offered = submission.structured or submission.repeats is not None
        # A question takes JSON whatever the card lists, and an answer is checked as it was written.
        offered |= bool(task and task.question and answers.questions_in(task.question))
        written = submission.shown if submission.repeats else None
        check_parts(agent, submission.skill_id, written or submission.parts, offered=offered)
    elif not task:
        raise Invalid("taskId is required to cancel.")

    # A context may hold other skills' work, which its agent could be asked to repeat.
    confined = "" not in skills
    if confined and submission.context_id and conversation:
        raise Forbidden("A grant on one skill starts each task in a new context.")
    if conversation:
        with nullcontext(within) if within else changing(conversation.pk) as change:
            if submission.private not in (None, change.conversation.private):
                raise Invalid("private is for a conversation's first message.")
            submission = replace(submission, private=change.conversation.private)
            named, task = task, _task_to_reach(change, submission, task)
            if named and not task:
                metadata = submission.metadata | {outbox.FOLLOWS: str(named.pk)}
                submission = replace(submission, metadata=metadata)
            if task or not confined:
                return _enqueue(change, user, submission, task)
    with changing_locked(_start_conversation(user, submission)) as change:
        return _enqueue(change, user, submission, None)


def _find_target(user: User, submission: Submission) -> tuple[Task | None, Conversation | None]:
    agent = submission.agent
    if not Agent.objects.readable_by(user).filter(pk=agent.pk).exists():
        raise NotFound("There is no such agent.")
    if submission.task_id or submission.question_id:
        task_id = submission.task_id or questions.read_id(submission.question_id or "")[0]
        task = agent.tasks.readable_by(user).filter(pk=task_id).first()
        if not task and submission.task_id:
            raise NotFound(f"{agent} has no such task.")
        if not task:
            raise questions.refusal(questions.UNKNOWN)
        if submission.conversation_id not in (None, task.conversation_id):
            raise Invalid("That task belongs to another conversation.")
        return task, task.conversation
    if submission.conversation_id:
        readable = agent.conversations.readable_by(user)
        if conversation := readable.filter(pk=submission.conversation_id).first():
            return None, conversation
        raise NotFound(f"{agent} has no such conversation.")
    if submission.context_id:
        lock_agent(agent.pk)
        return None, conversation_in(user, agent, submission.context_id)
    return None, None


def _task_to_reach(change: Change, submission: Submission, task: Task | None) -> Task | None:
    """The task as it is under the lock, or None if the message starts a new one."""
    task = task and change.lock_task(task.pk)
    if original := submission.repeats:
        check_repeatable(original)
        original.task = task or original.task
        if reason := questions.obstacle_to_repeating(original):
            raise questions.refusal(reason)
    if not task:
        return None
    is_plain = submission.action == Action.SEND and not (submission.seen or submission.structured)
    if is_plain and not (task.is_waiting or submission.agent.can_overlap):
        return None  # It waits for the task to stop, and starts the next.
    if submission.seen or not task.is_finished:
        if submission.skill_id != task.skill_id:
            raise Invalid("A task stays with the skill that it was started for.")
        return task
    if submission.action == Action.CANCEL or submission.structured:
        raise Conflict(questions.ENDED, code="finished")
    return None


def _enqueue(change: Change, user: User, submission: Submission, task: Task | None) -> Command:
    command = Command(
        agent=submission.agent,
        task=task,
        user=user,
        action=submission.action,
        skill_id=submission.skill_id,
        metadata=submission.metadata,
        key=submission.key,
        request_digest=submission.digest,
        structured=submission.structured,
        surface=submission.surface,
        filled_form=_filled_form(submission, task),
        repeats=submission.repeats,
        conversation=change.conversation,
    )
    if task and command.repeats:
        command.turn, command.answers = command.repeats.turn, command.repeats.answers
    elif task and submission.seen is not None:
        questions.aim(command, task, submission.seen)
    if outbox.is_held(change, command):
        raise Conflict(outbox.HELD, code="held")
    if not task and not submission.agent.is_called:
        raise Conflict(
            f"{submission.agent} only calls the webhook, so it takes replies to its open tasks"
            " and nothing else.",
            code="webhook_only",
        )
    if outbox.needs_own_turn(command) and change.conversation.tasks.waiting().exists():
        raise Conflict(outbox.ASKING, code="waiting")
    if signoff.is_needed(command):
        if not task:
            raise Conflict(signoff.BESIDE_QUESTION, code="held")
        command.sign_off = SignOff.AWAITED
    if change.conversation.skill_id != submission.skill_id:
        change.conversation.skill_id = ""
    parts, shown = submission.parts, submission.shown
    question = task.question if task and task.is_waiting and not command.repeats else None
    if question and (reply := answers.reply_to(question, parts)):
        command.metadata = command.metadata | reply.metadata
        parts, shown = tuple(reply.parts), shown or parts
    if outbox.is_misleading(command, parts):
        raise questions.refusal(outbox.MISLEADING)
    return delivery.enqueue(change, command, parts, shown)


def _filled_form(submission: Submission, task: Task | None) -> JsonObject | None:
    if submission.repeats:
        stored: JsonObject | None = submission.repeats.filled_form
        return stored
    form = open_form(task) if task and not submission.surface else None
    filled = submission.filled_form or (form and filled_with(form, submission.parts))
    return filled.stored() if filled else None


def _start_conversation(user: User, submission: Submission) -> Conversation:
    private = submission.private
    conversation = Conversation.objects.create(
        agent=submission.agent,
        private=submission.agent.private_by_default if private is None else private,
        context_id=submission.context_id,
        skill_id=submission.skill_id,
        title=titles.of_message(submission.shown or submission.parts, submission.filled_form),
        started_by=user,
    )
    if conversation.private:
        record(user, "conversation.made_private", conversation, agent=str(submission.agent.pk))
    return conversation


def _identify(part: Part) -> Json:
    if isinstance(part, RawPart):
        return [hashlib.sha256(part.raw).hexdigest(), part.media_type, part.filename, part.metadata]
    return to_stored(part)
