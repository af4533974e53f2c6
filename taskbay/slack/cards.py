"""What a message says, going by how its approval or question stands now."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from taskbay.approvals.decisions import still_needed
from taskbay.approvals.models import Approval, Outcome, Status, needs, signers
from taskbay.notifications.headlines import inert
from taskbay.protocol.approvals import (
    ConfirmTools,
    Proposal,
    SendData,
    SendMessage,
    SendReply,
    read_action,
)
from taskbay.protocol.exactjson import JsonObject
from taskbay.protocol.schemas import spell
from taskbay.protocol.text import one_line, revealed
from taskbay.slack import blocks
from taskbay.slack.models import Installation, Message
from taskbay.tasks.choices import Choice, asked_in
from taskbay.tasks.models import Delivery, Task

APPROVE, REJECT, CHOOSE = "approve", "reject", "choose"

_TOO_LONG = "It is too long to show whole here."
# Slack cuts a longer label short, and might read any other character as markup.
_PLAIN_LABEL = re.compile(r"[^\W_](?:[^\W_]|[ ,'%$€£?!()+-]){,23}")


@dataclass(frozen=True, slots=True, kw_only=True)
class Card:
    headline: str
    url: str
    is_open: bool
    standing: list[JsonObject]  # The elements of the line that says how it stands.
    content: list[JsonObject] = field(default_factory=list)
    remark: str = ""
    buttons: list[JsonObject] = field(default_factory=list)

    @property
    def payload(self) -> JsonObject:
        remark = [blocks.text(f" {self.remark}")] if self.remark and self.is_open else []
        link = blocks.link(self.url, "Open in Taskbay")
        shown = [
            blocks.line(blocks.text(self.headline, bold=True)),
            *self.content,
            blocks.line(*self.standing, *remark, blocks.text(" "), link),
            *([blocks.actions(self.buttons)] if self.buttons and self.is_open else []),
        ]
        return {"text": self.headline, "blocks": shown, "parse": "none", "link_names": False}

    def shortened(self) -> "Card":
        """Nobody may decide on a part of a request, so the buttons go with the content."""
        return replace(self, content=[], buttons=[], remark=_TOO_LONG)


def card_of(message: Message, app: Installation) -> Card | None:
    """None if Slack is to have nothing of it."""
    if message.conversation.private or not (task := message.task):
        return None
    route = message.route
    if not (route or message.ts):
        return None
    shows_content = bool(route and route.shows_content)
    if message.turn is not None:
        return _question(message, task, message.turn, app, shows_content=shows_content)
    if message.approval:
        return _approval(message, message.approval, app, shows_content=shows_content)
    return None


def _approval(
    message: Message, approval: Approval, app: Installation, *, shows_content: bool
) -> Card:
    name = inert(approval.agent.name)
    card = Card(
        headline=f"A reply to {name} needs approval"
        if approval.is_for_reply
        else f"{name} asks for an approval",
        url=app.url_of(approval.get_absolute_url()),
        is_open=approval.is_pending,
        standing=_standing(approval),
    )
    if not shows_content:
        return card
    action = read_action(approval.latest.action)
    risk = f" ({approval.risk} risk, it says)" if approval.risk else ""
    title = blocks.framed(f"Request{risk}", approval.title)
    summary = [blocks.framed("Summary", approval.summary)] if approval.summary else []
    referral = [blocks.framed("Rules", approval.referral)] if approval.referral else []
    content = [title, *summary, *_frames(action), *referral]
    reason = _reason(approval)
    if not blocks.fit(content):
        return replace(card.shortened(), content=[title, *reason])
    card = replace(card, content=[*content, *reason])
    if isinstance(action, SendReply) and any(map(_is_file, action.parts)):
        return replace(card, remark="It has a file, which cannot be shown here.")
    if approval.warning:
        return replace(card, remark=approval.warning)
    value = f"{message.pk}:{approval.revision}"
    approve = blocks.button("Approve", APPROVE, value, "primary")
    return replace(card, buttons=[approve, blocks.button("Reject…", REJECT, value, "danger")])


def _frames(action: Proposal) -> Iterator[JsonObject]:
    """Values are JSON, in which no text can pass for a number or for another argument."""
    match action:
        case SendMessage(text, data):
            yield blocks.framed("Message", text)
            if data is not None:
                yield blocks.framed("Data", spell(data))
        case SendData(values=values):
            yield blocks.framed("Values", spell(values))
        case SendReply(parts):
            for part in parts:
                if "text" in part:
                    yield blocks.framed("Reply", part["text"])
                elif "data" in part:
                    yield blocks.framed("Data", spell(part["data"]))
        case ConfirmTools(calls, questions):
            for call in calls:
                label = "Call" if call.confirmed else "Unticked call, which will not run"
                name = call.name if call.name.isprintable() else spell(call.name)
                yield blocks.framed(label, f"{name} {spell(call.args)}")
            for question in questions:
                about = "" if question.data is None else f"\n{spell(question.data)}"
                label = "Unanswered question" if question.answer is None else "Question"
                yield blocks.framed(label, question.text + about)
                if question.answer is not None:
                    yield blocks.framed("Answer", spell(question.answer))


def _is_file(part: JsonObject) -> bool:
    return "text" not in part and "data" not in part


def _standing(approval: Approval) -> list[JsonObject]:
    decisions = list(approval.decisions.all())
    edits = [each for each in decisions if each.outcome == Outcome.EDIT]
    edited = f"Edited by {edits[-1].username} (revision {approval.revision}). " if edits else ""
    match approval.status:
        case Status.PENDING:
            words = f"{edited}{_signatures(approval)}Expires "
            return [blocks.text(words), blocks.moment(approval.expires_at), blocks.text(".")]
        case Status.APPROVED:
            names = (each.username for each in decisions if each.revision == approval.revision)
            words = f"{edited}Approved by {', '.join(dict.fromkeys(names))}."
        case Status.REJECTED:
            words = f"Rejected by {decisions[-1].username}."
        case Status.EXPIRED:
            words = "Expired without a decision."
        case _:
            words = "Superseded: the agent no longer waits for this."
    return [blocks.text(words, bold=True)]


def _signatures(approval: Approval) -> str:
    signed = signers(approval)
    names = ", ".join(signed.order_by("username").values_list("username", flat=True))
    missing = still_needed(needs(approval, signed))
    so_far = f"Approved so far by {names}. " if names else ""
    return so_far + (f"It needs {missing}. " if missing else "Someone must still finish it. ")


def _reason(approval: Approval) -> list[JsonObject]:
    last = approval.decisions.last() if approval.status == Status.REJECTED else None
    if not (last and last.rationale):
        return []
    return [blocks.framed("Reason", one_line(revealed(last.rationale), 300))]


def _question(
    message: Message, task: Task, turn: int, app: Installation, *, shows_content: bool
) -> Card:
    is_open = task.is_waiting and task.turn == turn
    words = "It is waiting for an answer." if is_open else _ending(task, turn)
    card = Card(
        headline=f"{inert(task.agent.name)} has a question",
        url=app.url_of(message.conversation.get_absolute_url()),
        is_open=is_open,
        standing=[blocks.text(words, bold=not is_open)],
    )
    if not shows_content:
        return card
    asked = asked_in(task, turn)
    content = [blocks.framed("Question", "\n\n".join(asked.texts))] if asked.texts else []
    labels = [each.label for each in asked.choices]
    if is_open and not _speak_for_themselves(asked.choices):
        labels = [f"Choice {number}" for number, _ in enumerate(labels, 1)]
        content += map(blocks.framed, labels, (each.wording for each in asked.choices))
    if len(labels) > blocks.MOST_BUTTONS or not blocks.fit(content):
        return card.shortened()
    value = f"{message.pk}:{asked.digest}"
    buttons = [blocks.button(label, f"{CHOOSE}:{n}", value) for n, label in enumerate(labels)]
    return replace(card, content=content, buttons=buttons)


def _speak_for_themselves(choices: Sequence[Choice]) -> bool:
    """Whether buttons can carry their labels whole, and be told apart by them."""
    labels = {" ".join(each.label.split()) for each in choices}
    return len(labels) == len(choices) and all(
        _PLAIN_LABEL.fullmatch(each.label) and revealed(each.label) == each.wording
        for each in choices
    )


def _ending(task: Task, turn: int) -> str:
    answers = task.commands.filter(answers=True, turn=turn).select_related("user").defer("parts")
    sent = answers.exclude(status__in=[Delivery.FAILED, Delivery.REJECTED])
    if answer := sent.order_by("position").last():
        pending = " The answer needs approval." if answer.awaits_approval else ""
        return f"Answered by {answer.user or 'Taskbay'}.{pending}"
    return "The agent no longer waits for an answer."
