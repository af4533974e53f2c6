"""Slack's payloads, and pressing a button with neither a socket nor a server.

connect(agent, alice, bob)                # Before the agent asks.
shown = message_for(approval)             # What Slack would show now. Keep it to press it late.
refusal = press(alice, shown, "Approve")  # "" if it was accepted.
refusal = reject(bob, shown, "Too much")
"""

import itertools
import uuid

from taskbay.agents.encryption import cipher
from taskbay.slack import cards, interactions
from taskbay.slack.models import Account, Installation, Message, Route

TEAM, CHANNEL = "T0ACME", "C0APPROVALS"
BOT_TOKEN, APP_TOKEN = "xoxb-for-tests", "xapp-for-tests"

_times = itertools.count(1)


def connect(agent, *users, shows_content=True):
    """Install the app, give the agent a channel, and link each user's account."""
    app, _ = Installation.objects.get_or_create(
        team_id=TEAM,
        defaults={
            "team_name": "Acme",
            "console_url": "http://testserver",
            "encrypted_bot_token": cipher().encrypt(BOT_TOKEN.encode()).decode(),
            "encrypted_app_token": cipher().encrypt(APP_TOKEN.encode()).decode(),
        },
    )
    route = {"installation": app, "channel": CHANNEL, "shows_content": shows_content}
    Route.objects.update_or_create(agent=agent, defaults=route)
    for user in users:
        Account.objects.get_or_create(
            user=user, installation=app, slack_id=slack_id(user), slack_name=user.username
        )
    return app


def slack_id(user):
    return user if isinstance(user, str) else f"U{user.pk:08}"


def message_for(approval):
    """None if Slack would have no message for it."""
    message = Message.objects.filter(approval=approval).first()
    card = message and cards.card_of(message, Installation.objects.get())
    return card and card.payload


def press(user, message, label):
    """What the presser alone is told, which is nothing unless it is refused."""
    response = respond(pressing(user, message, label))
    return words(response.arguments) if response.method == "chat.postEphemeral" else ""


def reject(user, message, reason):
    opened = respond(pressing(user, message, "Reject…"))
    if opened.method != "views.open":
        return words(opened.arguments)
    answer = respond(submitting(user, opened.arguments["view"], reason)).acknowledgement
    return answer["errors"]["reason"] if answer else ""


def respond(payload, kind="interactive"):
    return interactions.respond(Installation.objects.get(), kind, payload)


# What Slack sends


def pressing(user, message, label, team=TEAM):
    return {
        "type": "block_actions",
        "team": {"id": TEAM},
        "user": {"id": slack_id(user), "team_id": team},
        "channel": {"id": CHANNEL},
        "message": message,
        "trigger_id": str(uuid.uuid4()),
        "actions": [buttons(message)[label] | {"action_ts": f"1700000001.{next(_times):06}"}],
    }


def submitting(user, view, reason):
    (field,) = (block for block in view["blocks"] if block["type"] == "input")
    values = {field["block_id"]: {field["element"]["action_id"]: {"value": reason}}}
    return {
        "type": "view_submission",
        "team": {"id": TEAM},
        "user": {"id": slack_id(user), "team_id": TEAM},
        "view": view | {"id": f"V{next(_times)}", "state": {"values": values}},
    }


def typing(user, text, team=TEAM):
    sender = {"team_id": team, "user_id": slack_id(user), "user_name": "someone"}
    return {"command": "/taskbay", "text": text} | sender


# Reading a message


def nodes(value):
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list):
        for each in value:
            yield from nodes(each)


def buttons(message):
    """By their labels."""
    return {node["text"]["text"]: node for node in nodes(message) if node.get("type") == "button"}


def words(message):
    return "\n".join(node["text"] for node in nodes(message) if node.get("type") == "text")
