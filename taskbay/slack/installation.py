"""What an admin does: installing the app, and giving each agent a channel."""

import re

from django.db import transaction

from taskbay.accounts.models import User
from taskbay.agents.encryption import cipher
from taskbay.agents.models import Agent
from taskbay.audit.log import record
from taskbay.errors import Conflict, Invalid
from taskbay.live import announce
from taskbay.notifications.headlines import inert
from taskbay.protocol.exactjson import JsonObject
from taskbay.protocol.text import one_line
from taskbay.slack import accounts, api, sender
from taskbay.slack.models import Installation, Message, Route
from taskbay.slack.receivers import refresh

GROUP = "slack"
COMMAND = "/taskbay"

MANIFEST: JsonObject = {
    "display_information": {
        "name": "Taskbay",
        "description": "Approve what your agents ask to do, and answer their questions.",
    },
    "features": {
        "bot_user": {"display_name": "Taskbay", "always_online": False},
        "slash_commands": [
            {
                "command": COMMAND,
                "description": "Link your Slack account to Taskbay",
                "usage_hint": "link CODE | unlink",
                "should_escape": False,
            }
        ],
    },
    "oauth_config": {"scopes": {"bot": ["chat:write", "commands"]}},
    "settings": {
        "interactivity": {"is_enabled": True},
        "socket_mode_enabled": True,
        "org_deploy_enabled": False,
        "token_rotation_enabled": False,
    },
}

_CHANNEL = re.compile(r"(?:https://[\w.-]+/archives/)?([CG][A-Z0-9]{6,20})/?")


def check_tokens(bot_token: str, app_token: str) -> JsonObject:
    """Who Slack says that the bot is. Raises `Invalid`."""
    kind = "bot"
    try:
        identity = api.call(bot_token, "auth.test")
        kind = "app-level"
        api.call(app_token, "apps.connections.open")
    except api.Failure as failure:
        raise Invalid(f"The {kind} token could not be used. {failure}") from None
    return identity


def install(bot_token: str, app_token: str, console_url: str, *, by: User) -> Installation:
    """Install the app, or replace its tokens. Raises `Refusal`."""
    identity = check_tokens(bot_token, app_token)
    with transaction.atomic():
        if other := Installation.objects.exclude(team_id=identity["team_id"]).first():
            raise Conflict(f"These tokens are not for {other}. Remove its app first.")
        app, is_new = Installation.objects.update_or_create(
            pk=1,
            defaults={
                "team_id": identity["team_id"],
                "team_name": one_line(identity.get("team") or identity["team_id"], 100),
                "enterprise_id": identity.get("enterprise_id") or "",
                "encrypted_bot_token": cipher().encrypt(bot_token.encode()).decode(),
                "encrypted_app_token": cipher().encrypt(app_token.encode()).decode(),
                "console_url": console_url,
                "heard_at": None,
                "error": "",
            },
        )
        refresh(Message.objects.exclude(due_at=None))
        record(by, "slack.installed" if is_new else "slack.tokens_changed", app, team=app.team_id)
        announce(GROUP)
    return app


@transaction.atomic
def uninstall(*, by: User) -> None:
    """Forget the tokens, channels and linked accounts. What was posted stays in Slack."""
    if app := Installation.objects.select_for_update().first():
        record(by, "slack.removed", app, team=app.team_id)
        Message.objects.all().delete()
        app.delete()
        announce(GROUP)


def link_command(user: User) -> str:
    """What the person types in Slack. Its code replaces their earlier one."""
    return f"{COMMAND} link {accounts.new_code(user)}"


def channel_id(given: str) -> str:
    """From an ID or a link, or nothing from nothing. Raises `Invalid`."""
    if found := _CHANNEL.fullmatch(given):
        return found[1]
    if given:
        raise Invalid(
            "Give the channel's ID or link, not its name. In Slack, right-click the channel"
            " and copy its link."
        )
    return ""


def choose_channel(agent: Agent, channel: str, *, shows_content: bool, by: User) -> Route | None:
    """Set the route, and try it unless it is known to work. Raises `Refusal`."""
    works = Route.objects.filter(agent=agent, channel=channel, error="").exists()
    route = set_route(agent, channel, shows_content=shows_content, by=by)
    if route and not works:
        try_route(route)
    return route


@transaction.atomic
def set_route(agent: Agent, channel: str, *, shows_content: bool, by: User) -> Route | None:
    """With no channel, the agent's requests no longer go to Slack. Raises `Refusal`."""
    if not (app := Installation.objects.select_for_update().first()):
        raise Conflict("No Slack app is installed.")
    messages = Message.objects.filter(conversation__agent=agent, is_open=True)
    route = None
    if channel:
        chosen = {"installation": app, "channel": channel, "shows_content": shows_content}
        route, _ = Route.objects.update_or_create(agent=agent, defaults=chosen)
        messages.filter(ts="").update(channel=channel)
        record(by, "slack.channel_set", agent, channel=channel, content=shows_content)
    elif Route.objects.filter(agent=agent).delete()[0]:
        record(by, "slack.channel_removed", agent)
    refresh(messages)
    return route


def try_route(route: Route) -> None:
    """Post a greeting, and keep what Slack said against it as the route's `error`."""
    greeting = {"text": f"Requests from {inert(route.agent.name)} will arrive here."}
    try:
        sender.post(api.decrypted(route.installation.encrypted_bot_token), route.channel, greeting)
    except api.Failure as failure:
        route.error = str(failure)
    else:
        route.error = ""
    Route.objects.filter(pk=route.pk).update(error=route.error)
