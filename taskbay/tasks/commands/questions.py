"""Which question a message answers, and whether it still may.

A question is named by its task and the turn in which that paused. A command stores what its sender
saw, and `obstacle` compares that with the task: when it is submitted, and again when it leaves.
"""

from collections.abc import Iterator
from contextlib import suppress
from uuid import UUID

from django.db.models import Q

from taskbay.errors import Conflict
from taskbay.protocol import adk, requests
from taskbay.protocol.events import State
from taskbay.tasks.models import Action, Command, Delivery, Kind, Place, Task
from taskbay.tasks.models.commands import UNSETTLED

UNKNOWN = "There is no such question."
ENDED = "The task has already ended."
OVERTAKEN = "The task went on and asked something else."
WITHDRAWN = "The task went on without waiting for an answer."
REPLACED = "This interface has since been answered or replaced."
MISTAKABLE = "The agent could have taken it for an answer."


def id_of(task_id: UUID, turn: int) -> str:
    return f"{task_id}:{turn}"


def open_id(task: Task) -> str:
    """The id of the question that a task waits on, or nothing."""
    return id_of(task.pk, task.turn) if task.is_waiting else ""


def read_id(question_id: str) -> tuple[UUID, int]:
    """Its task and its turn. Raises `Conflict`, since an unreadable id names no open question."""
    task_id, _, turn = question_id.partition(":")
    with suppress(ValueError):
        if turn.isdigit() and len(turn) < 10:
            return UUID(task_id), int(turn)
    raise refusal(UNKNOWN)


def check_open(task: Task, question_id: str) -> int:
    """The turn of a question that the task is waiting on. Else a `Conflict` says why not."""
    task_id, turn = read_id(question_id)
    if task_id != task.pk or turn > task.turn:
        raise refusal(UNKNOWN)
    answer = Command(task=task, turn=turn, answers=True)
    if reason := obstacle(answer) or _withdrawal(answer, task):
        raise refusal(reason)
    return turn


def aim(command: Command, task: Task, seen: str) -> None:
    """Tie a new command to the question that its sender saw, if any. Raises `Conflict`."""
    if seen:
        command.turn, command.answers = check_open(task, seen), command.action == Action.SEND
        return
    command.turn = task.turn
    if reason := obstacle(command):
        raise refusal(reason)


def aim_at_present(command: Command, task: Task) -> None:
    """Tie it to the task as that is now. A second reply is for the work that follows the first."""
    command.turn = task.turn + task.replied
    command.answers = task.is_waiting and command.action == Action.SEND


def obstacle(command: Command) -> str:
    """Why a command may no longer go to its task. An answer outlasts progress, and nothing else."""
    if not (task := command.task):
        return ""
    if command.answers and (rival := _other_answer(task, command)):
        return answered_by(rival)
    if task.is_finished and not command.cursor:  # A mailbox can be read after its task's end.
        return ENDED
    if task.forgotten:
        return task.problem
    sends = command.action == Action.SEND
    return OVERTAKEN if sends and task.entries.asked_after(command.last_seen).exists() else ""


def obstacle_to_reporting(report: Command) -> str:
    """A called agent gets a report like any message, so none goes where any would be an answer."""
    if not report.agent.is_called:
        return ""
    if not (task := report.task):
        return MISTAKABLE if report.conversation.tasks.waiting().exists() else ""
    if not task.is_waiting:
        return "The task had gone on."
    parts = task.question.content if task.question else ()
    is_frameworks = requests.find_request(parts) or any(map(adk.is_tool_call, parts))
    stays_open = task.state == State.INPUT_REQUIRED and report.agent.can_overlap
    return "" if stays_open and not is_frameworks else MISTAKABLE


def obstacle_to_repeating(command: Command) -> str:
    """Why a command that did not arrive cannot be sent again."""
    task, surface = command.task, command.surface
    if task and task.is_finished:
        is_plain = command.action == Action.SEND and not (command.answers or command.structured)
        # Like any message to a finished task, a plain one starts a new task.
        return "" if is_plain and not command.cursor else ENDED
    if reason := obstacle(command):
        return reason
    if surface and not (surface.current and surface.answer_id in (None, command.pk)):
        return REPLACED
    # A webhook agent has not gone on by itself: the answer made its task work.
    return _withdrawal(command, task) if task and not command.cursor else ""


def is_only_repeated(answer: Command, task: Task) -> bool:
    """Whether a program that has not collected an answer has only put its question again since."""
    if not (answer.answers and task.is_waiting and task.turn == answer.turn + 1):
        return False
    said = task.entries.filter(command=None).exclude(place=Place.HIDDEN).exclude(kind=Kind.SURFACE)
    contents = said.values_list("size", "checksum")
    asked = contents.filter(place=Place.QUESTION, turn=answer.turn).last()
    return list(contents.filter(turn=task.turn)[:2]) == [asked]


def answered_by(answer: Command) -> str:
    return f"This question has already been answered by {answer.user or 'Taskbay'}."


def refusal(reason: str) -> Conflict:
    return Conflict(f"{reason} Nothing was sent.", code="answered")


def _other_answer(task: Task, command: Command) -> Command | None:
    arrived = Q(status=Delivery.SUCCEEDED)
    if task.is_paused and task.turn == command.turn:
        # The agent has had those and still asks, as with "Pardon?". It just needs no copy of one.
        arrived &= Q(pk__in=list(_originals_of(command)))
    answers = task.commands.filter(
        arrived | Q(status__in=UNSETTLED), answers=True, turn=command.turn
    )
    return answers.exclude(pk=command.pk).select_related("user").defer("parts").first()


def _originals_of(command: Command) -> Iterator[UUID]:
    while command.repeats:
        command = command.repeats
        yield command.pk


def _withdrawal(command: Command, task: Task) -> str:
    return WITHDRAWN if command.answers and open_id(task) != id_of(task.pk, command.turn) else ""
