"""What Slack sends when a person presses a button, submits a reason or types the command.

This only reads and writes the database, and says what Slack is to be told.
"""

from dataclasses import dataclass, field

from django.urls import reverse

from taskbay.accounts.models import User
from taskbay.approvals.models import Approval
from taskbay.audit.log import arriving_by
from taskbay.errors import Forbidden, Refusal
from taskbay.protocol.exactjson import JsonObject
from taskbay.protocol.fields import Fields
from taskbay.protocol.text import one_line
from taskbay.slack import accounts, acts, blocks, cards
from taskbay.slack.installation import COMMAND
from taskbay.slack.models import Installation, Message
from taskbay.slack.receivers import refresh

REASON = "reason"


@dataclass(frozen=True, slots=True)
class Response:
    """`acknowledgement` goes back on the socket. Then `method` is called, if there is one."""

    acknowledgement: JsonObject | None = None
    method: str = ""
    arguments: JsonObject = field(default_factory=dict)


class Unlinked(Forbidden):
    def __init__(self) -> None:
        super().__init__("Your Slack account is not linked to an active user of Taskbay.")


def respond(app: Installation, kind: str, payload: JsonObject) -> Response:
    """Raises `Malformed` for a payload that is not as Slack documents it."""
    fields = Fields(payload, "payload")
    with arriving_by("slack"):
        match kind, fields.text("type"):
            case "interactive", "block_actions":
                return _press(app, fields)
            case "interactive", "view_submission":
                return _submission(app, fields)
            case "slash_commands", _:
                return _command(app, fields)
    return Response()


def _press(app: Installation, payload: Fields) -> Response:
    shown = None
    try:
        user = _user(app, payload)
        for action in payload.children("actions"):
            shown = acts.Shown.find(action.text("value"))
            # A repeated delivery has the same time. A second press is refused like any other.
            key = f"slack:{shown.message.pk}:{action.require('action_ts', str)}"
            match action.text("action_id").partition(":"):
                case cards.APPROVE, _, _:
                    acts.approve(user, shown, key)
                case cards.CHOOSE, _, number:
                    acts.choose(user, shown, number, key)
                case cards.REJECT, _, _:
                    view = _reason_form(acts.rejectable(user, shown), action.text("value"))
                    opening = {"trigger_id": payload.text("trigger_id"), "view": view}
                    return Response(method="views.open", arguments=opening)
    except Refusal as refusal:
        if shown:  # It may be behind, as after a restore.
            refresh(Message.objects.filter(pk=shown.message.pk, due_at=None))
        to = {name: payload.child(name).text("id") for name in ("channel", "user")}
        return Response(method="chat.postEphemeral", arguments=to | _refused(app, refusal))
    return Response()


def _submission(app: Installation, payload: Fields) -> Response:
    view = payload.child("view")
    reason = view.child("state").child("values").child(REASON).child(REASON).text("value")
    try:
        user, shown = _user(app, payload), acts.Shown.find(view.text("private_metadata"))
        acts.reject(user, shown, reason, f"slack:{view.require('id', str)}")
    except Refusal as refusal:  # The form stays open, with what was typed.
        words = one_line(str(refusal), 300)
        return Response({"response_action": "errors", "errors": {REASON: words}})
    return Response()


def _command(app: Installation, payload: Fields) -> Response:
    slack_id = payload.require("user_id", str)
    try:
        _check_team(app, payload.text("team_id"))
        user = accounts.user_of(slack_id)
        match payload.text("text").lower().split(), user:
            case ["link", code], _:
                account = accounts.link(app, code, slack_id, payload.text("user_name"))
                words = f"Linked. Your presses now act as {account.user} in Taskbay."
            case _, None:
                raise Unlinked
            case ["unlink"], User() as linked:
                accounts.unlink(linked, by=linked)
                words = "Your Slack account is no longer linked."
            case _:
                words = f"Your presses act as {user} in Taskbay. To stop that: {COMMAND} unlink"
    except Refusal as refusal:
        return Response(_refused(app, refusal))
    return Response({"text": "Taskbay", "blocks": [blocks.line(blocks.text(words))]})


def _user(app: Installation, payload: Fields) -> User:
    person = payload.child("user")
    _check_team(app, person.text("team_id"))
    if not (user := accounts.user_of(person.text("id"))):
        raise Unlinked
    return user


def _check_team(app: Installation, team_id: str) -> None:
    if not app.is_home_of(team_id):
        raise Forbidden("Only members of the workspace that installed Taskbay can use it.")


def _refused(app: Installation, refusal: Refusal) -> JsonObject:
    """A refusal may quote an agent, so it stays out of the fallback text."""
    words = [blocks.text(f"{one_line(str(refusal), 500)} ")]
    if isinstance(refusal, Unlinked):
        words.append(blocks.link(app.url_of(reverse("slack_settings")), "Link it in your settings"))
    return {"text": "Taskbay did nothing.", "blocks": [blocks.line(*words)]}


def _reason_form(approval: Approval, value: str) -> JsonObject:
    reason = {
        "type": "input",
        "block_id": REASON,
        "label": blocks.plain("Reason"),
        "hint": blocks.plain(
            "It is kept with the decision and shown in the channel."
            + ("" if approval.agent_gets_reason else " The agent will not get it.")
        ),
        "element": {
            "type": "plain_text_input",
            "action_id": REASON,
            "multiline": True,
            "focus_on_load": True,
            "max_length": blocks.LONGEST_TEXT,
        },
    }
    return {
        "type": "modal",
        "title": blocks.plain("Reject the request"),
        "submit": blocks.plain("Reject"),
        "close": blocks.plain("Cancel"),
        "private_metadata": value,
        "blocks": [blocks.framed("Request", approval.title), reason],
    }
