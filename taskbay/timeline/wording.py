"""What Taskbay itself says of a timeline's entries, on the screen and in the exports alike."""

from dataclasses import dataclass

from django.template.defaultfilters import filesizeformat

from taskbay.agents.models import Agent
from taskbay.approvals.outcomes import rules_behind
from taskbay.protocol.events import State
from taskbay.tasks.commands import questions
from taskbay.tasks.fold.events import EMPTY
from taskbay.tasks.models import Action, Command, Delivery, Entry, Kind, Place

_UNDELIVERED: dict[str, tuple[str, str]] = {
    Delivery.REJECTED: ("The agent refused this.", "danger"),
    Delivery.FAILED: ("Not sent.", "danger"),
    Delivery.UNCERTAIN: ("Delivery is uncertain.", "warning"),
}
_TELLING: dict[str, str] = {
    Delivery.SUCCEEDED: "told",
    Delivery.REJECTED: "tried to tell",
    Delivery.FAILED: "did not tell",
    Delivery.UNCERTAIN: "tried to tell",
}
_RISK_OF_REPEATING: dict[str, str] = {
    Action.SEND: "Sending it again may start the work twice.",
    Action.CANCEL: "Asking again does no harm.",
}


@dataclass(frozen=True, slots=True)
class Byline:
    icon: str
    who: str
    what: str = ""


@dataclass(frozen=True, slots=True)
class DeliveryNote:
    """How a command's delivery went. One without a `tone` reports no trouble."""

    headline: str
    detail: str = ""
    tone: str = ""
    is_repeatable: bool = False
    waits_behind: Command | None = None


def byline_of(entry: Entry, agent: Agent) -> Byline:
    if entry.is_from_user:
        return _byline_of_person(entry)
    if entry.place != Place.QUESTION:
        return Byline("bot", agent.name)
    if entry.name == State.AUTH_REQUIRED:
        return Byline("key-round", agent.name, "needs authorization")
    return Byline("message-circle-question-mark", agent.name, "asks")


def remarks_on(entry: Entry) -> list[str]:
    """What there is to say of an entry that has no content of its own."""
    task, command = entry.task, entry.command
    if entry.kind == Kind.CANCEL and command:
        # Only a program that polls is sent a cancellation when its task is closed.
        verb = "closed" if command.cursor and task and task.closed_by else "asked to cancel"
        return [f"{command.user or 'Taskbay'} {verb} the task"]
    if entry.kind == Kind.REPORT and command:
        return [_of_report(command)]
    if entry.kind == Kind.OUTCOME and task:
        remarks = (
            entry.description == EMPTY and "The agent sent no answer.",
            entry.name != State.COMPLETED and task.problem,
            task.closed_by and f"Closed by {task.closed_by}",
        )
        return [remark for remark in remarks if remark]
    if entry.place == Place.QUESTION and not (entry.draws or entry.shown_parts):
        return ["The agent did not say what it needs."]
    return []


def excerpt_note(entry: Entry) -> str:
    if not entry.is_excerpt:
        return ""
    size = f"{filesizeformat(entry.weight)}{' so far' if entry.streaming else ''}"
    return f"This is about {size}, so only an excerpt is shown."


def delivery_of(command: Command) -> DeliveryNote | None:
    """Nothing, for a command that simply arrived."""
    if command.action == Action.REPORT:
        return None  # Its remark says so.
    if command.is_undelivered:
        return _undelivered(command)
    if command.status != Delivery.SUCCEEDED:
        return _on_its_way(command)
    if command.error:
        return DeliveryNote("The answer ended with an error.", command.error, "danger")
    return DeliveryNote("Collected by the agent") if command.cursor else None


def was_sent_again(command: Command) -> bool:
    return hasattr(command, "repetition")


def obstacle_to_repeating(command: Command) -> str:
    """A decision is delivered again from its approval, which says whether it can be."""
    is_settled = command.outcome or was_sent_again(command)
    return "" if is_settled else questions.obstacle_to_repeating(command)


def _byline_of_person(entry: Entry) -> Byline:
    command = entry.command
    sender = command.user if command else None
    if command and command.outcome:
        what = f"sent the outcome: {command.outcome}"
        return Byline("shield-check", str(sender or rules_behind(command) or "Taskbay"), what)
    if entry.name:
        return Byline("mouse-pointer-click", str(sender or "Someone"), f"pressed “{entry.name}”")
    return Byline("user", str(sender or "Someone"))


def _of_report(report: Command) -> str:
    verb = _TELLING.get(report.status, "is telling")
    is_uncollected = report.cursor and report.status == Delivery.PENDING
    detail = "It has not collected this yet." if is_uncollected else report.error
    return f"Taskbay {verb} the agent what is wrong with its interface. {detail}".strip()


def _undelivered(command: Command) -> DeliveryNote:
    headline, tone = _UNDELIVERED[command.status]
    sentences, is_repeatable = [command.error], False
    if was_sent_again(command):
        sentences += ["It was sent again."]
    elif obstacle := obstacle_to_repeating(command):
        sentences += ["It cannot be sent again.", obstacle]
    else:
        agent = command.agent
        is_taken = agent.enabled or (command.action == Action.CANCEL and not agent.is_archived)
        is_repeatable = is_taken and not command.outcome
        if command.status == Delivery.UNCERTAIN:
            sentences += [_RISK_OF_REPEATING[command.action]]
    detail = " ".join(dict.fromkeys(filter(None, sentences)))  # The error may be the obstacle.
    return DeliveryNote(headline, detail, "info" if command.withdrawn else tone, is_repeatable)


def _on_its_way(command: Command) -> DeliveryNote:
    if command.awaits_approval:
        return DeliveryNote("Not sent until it is approved.")
    if command.cursor:
        return DeliveryNote("Not yet collected by the agent")
    if ahead := command.waits_behind:
        what = "a request to cancel" if ahead.action == Action.CANCEL else "an earlier message"
        words = f"Waiting behind {what}, which the agent has not acknowledged."
        return DeliveryNote(words, waits_behind=ahead)
    return DeliveryNote(f"{command.error} Trying again…" if command.error else "Sending…")
