"""Pressing a button of a surface or a tree. What is sent comes from the stored surface."""

from dataclasses import asdict, replace
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet

from a2ui.actions import Answer, Changed, Press
from a2ui.limits import Json
from a2ui.messages import Dialect
from a2ui.nodes import MASK, Drawing
from a2ui.surface import answers as surface_answers
from a2ui.surface import layout as surface_layout
from a2ui.surface import state as surface_state
from a2ui.tree import answers as tree_answers
from a2ui.tree import layout as tree_layout
from a2ui.tree import state as tree_state
from taskbay.accounts.models import User
from taskbay.agents.access import may_operate
from taskbay.agents.models import Agent
from taskbay.errors import Conflict, Forbidden
from taskbay.protocol.parts import DataPart
from taskbay.protocol.text import one_line
from taskbay.tasks.changes import Change, changing
from taskbay.tasks.commands import questions
from taskbay.tasks.commands.submit import Submission, accept, submit_once
from taskbay.tasks.fold.surfaces import a2ui_part
from taskbay.tasks.models import Command, Conversation, Entry, Surface

CHANGED = "The agent changed this after you saw it, so nothing was sent. Look at it again."
_WENT_ON = "The task went on after you saw this."


def readable_surfaces(user: User) -> QuerySet[Surface]:
    return Surface.objects.filter(conversation__in=Conversation.objects.readable_by(user))


def drawing_of(surface: Surface, agent: Agent) -> Drawing:
    match surface.dialect:
        case Dialect.SURFACE:
            state = surface_state.State(**surface.state)
            return surface_layout.draw(state, functions=agent.a2ui_functions)
        case Dialect.TREE:
            return tree_layout.draw(_tree_of(surface), link_hosts=settings.TASKBAY_LINK_HOSTS)
    return Drawing(None)


def occasion_of(surface: Surface) -> str:
    """The task and the question that a press would answer. The page sends back what it saw."""
    task = surface.entry.task
    return f"{task.pk}:{task.turn}:{'paused' if task.is_paused else ''}" if task else ""


def press_button(user: User, surface_id: int, press: Press, *, occasion: str, key: str) -> Command:
    """Raises `Refusal`, and `Unacceptable` for input that the person can correct."""
    surfaces = Surface.objects.filter(pk=surface_id)
    conversations = Conversation.objects.filter(pk__in=surfaces.values("conversation"))
    conversation = conversations.select_related("agent").get()
    request = Submission(
        agent=conversation.agent,
        conversation_id=conversation.pk,
        key=key,
        identity=[surface_id, press.button, press.seal],
        structured=True,
    )

    def act() -> Command:
        with transaction.atomic(), changing(conversation.pk) as change:
            surface = surfaces.select_related("entry__task").get()
            _check_may_operate(user, change.conversation, surface)
            _check_open(surface, occasion)
            return _send(change, user, request, surface, press)

    return submit_once(user, request, act)


@transaction.atomic
def choose_for_question(user: User, surface: Surface, question_id: str) -> None:
    """Open a surface for the question that a person has seen, since an agent cannot name it."""
    with changing(surface.conversation_id) as change:
        surface = Surface.objects.select_related("entry__task").get(pk=surface.pk)
        _check_may_operate(user, change.conversation, surface)
        if not (task := surface.entry.task):
            raise questions.refusal(questions.UNKNOWN)
        turn = questions.check_open(task, question_id)
        if surface.can_be_chosen:
            surface.asked_in, surface.answer = turn, None
            surface.save(update_fields=["asked_in", "answer"])
            change.redraw(Entry.objects.filter(pk=surface.entry_id))


def _send(
    change: Change, user: User, request: Submission, surface: Surface, press: Press
) -> Command:
    try:
        answer = _answer(surface, change.conversation, press)
    except Changed:
        raise Conflict(CHANGED, code="changed") from None
    task = surface.entry.task
    submission = replace(
        request,
        parts=(_part(surface, answer.data),),
        shown=(_part(surface, answer.shown),),
        metadata=answer.metadata,
        task_id=task.pk if task else None,
        question_id=questions.open_id(task) if task else None,
        surface=surface,
    )
    command = accept(user, submission, within=change)
    closes = command.answers or surface.dialect == Dialect.TREE
    surface.state, surface.answer = asdict(answer.state), command if closes else None
    surface.save(update_fields=["state", "answer"])
    change.redraw(Entry.objects.filter(pk=surface.entry_id))
    change.redraw(Entry.objects.filter(command=command), name=one_line(answer.label, 120))
    return command


def _check_may_operate(user: User, conversation: Conversation, surface: Surface) -> None:
    if not may_operate(user, conversation.agent, (surface.entry.task or conversation).skill_id):
        raise Forbidden(f"You may read {conversation.agent}, but not operate it.")


def _check_open(surface: Surface, occasion: str) -> None:
    task = surface.entry.task
    if task and task.is_finished:
        raise Conflict(questions.ENDED, code="finished")
    if surface.answer and surface.is_answered:
        raise questions.refusal(questions.answered_by(surface.answer))
    if task and occasion.startswith(f"{task.pk}:") and occasion.endswith(":paused"):
        questions.check_open(task, occasion.removesuffix(":paused"))
    if not surface.current:
        raise questions.refusal(questions.REPLACED)
    # A task that has paused on this surface since is still in the turn that the person saw.
    if not surface.takes_input or occasion_of(surface) not in (occasion, f"{occasion}paused"):
        raise questions.refusal(task.problem if task and task.forgotten else _WENT_ON)


def _answer(surface: Surface, conversation: Conversation, press: Press) -> Answer[Any]:
    match surface.dialect:
        case Dialect.SURFACE:
            state = surface_state.State(**surface.state)
            functions = conversation.agent.a2ui_functions
            return surface_answers.answer(surface.name, state, press, functions=functions)
        case Dialect.TREE:
            task = surface.entry.task
            context_id = conversation.agent_context_id or conversation.context_id
            thread_id = task.context_id if task else context_id
            return tree_answers.answer(_tree_of(surface), press, thread_id=thread_id)
    raise Changed


def _tree_of(surface: Surface) -> tree_state.State:
    """Of an answer that did not arrive, the input stays for as long as it can be sent anew."""
    tree = tree_state.State(**surface.state)
    if surface.is_answered:
        return tree
    kept = {key: value for key, value in tree.entered.items() if value != MASK}
    return tree_state.State(tree.root, kept if surface.takes_input else {})


def _part(surface: Surface, data: Json) -> DataPart:
    if surface.dialect == Dialect.TREE:
        return DataPart(data, media_type="application/json")
    return a2ui_part(data, surface.media_type, in_list=surface.in_list)
