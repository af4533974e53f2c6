"""The Slack app, the accounts that are linked to it, and each agent's channel."""

from typing import Any, Self
from uuid import UUID

from ninja import Query, Router
from pydantic import Field

from taskbay.agents.models import Agent
from taskbay.api.agents import managed_agent
from taskbay.api.openapi import refusals
from taskbay.api.pagination import Page, Paging, page_of
from taskbay.api.schema import Input, Output, Text, Time
from taskbay.api.scopes import ADMIN
from taskbay.api.users import managed_user
from taskbay.errors import about
from taskbay.protocol.exactjson import JsonObject
from taskbay.slack import accounts, installation
from taskbay.slack.models import Account, Installation, Route
from taskbay.web.auth import ApiRequest, require_admin
from taskbay.web.links import console_url

router = Router(tags=["Slack"], by_alias=True)

_OF_AGENT = "/agents/{uuid:agent_id}/slack"


def _token(prefix: str) -> Any:
    return Field(pattern=f"^{prefix}[!-~]+$", max_length=500, json_schema_extra={"writeOnly": True})


class SlackTokens(Input):
    bot_token: str = _token("xoxb-")
    app_token: str = _token("xapp-")


class NewSlackChannel(Input):
    channel: Text | None = Field(description="Its ID or its link. Null sends nothing.")
    shows_content: bool = Field(False, strict=True, description="To everyone in the channel.")


class SlackApp(Output):
    workspace: str | None = Field(description="Null if no app is installed.")
    connected: bool
    error: str | None = Field(description="Why a relay last failed to connect.")
    manifest: dict[str, Any] = Field(description="To create the app from, at Slack.")

    @classmethod
    def of(cls, app: Installation | None) -> Self:
        return cls(
            workspace=app.team_name if app else None,
            connected=bool(app and app.is_connected),
            error=app.error or None if app else None,
            manifest=installation.MANIFEST,
        )


class SlackAccount(Output):
    user_id: int
    username: str
    slack_id: str
    slack_name: str
    linked_at: Time

    @classmethod
    def of(cls, account: Account) -> Self:
        return cls(
            user_id=account.user_id,
            username=account.user.username,
            slack_id=account.slack_id,
            slack_name=account.slack_name,
            linked_at=account.linked_at,
        )


class SlackAccountPage(Page[SlackAccount]):
    pass


class OwnSlack(Output):
    workspace: str | None = Field(description="Null if no app is installed.")
    account: SlackAccount | None


class SlackLink(Output):
    command: str = Field(description=f"Type it in Slack within {accounts.CODE_MINUTES} minutes.")


class SlackChannel(Output):
    channel: str | None
    shows_content: bool
    error: str | None = Field(description="Why the last message did not arrive.")

    @classmethod
    def of(cls, agent: Agent) -> Self:
        route = Route.objects.filter(agent=agent).first() or Route()
        channel, error = route.channel or None, route.error or None
        return cls(channel=channel, shows_content=route.shows_content, error=error)


@router.get("/slack", response=SlackApp, auth=ADMIN, openapi_extra=refusals(403))
def get_slack_app(request: ApiRequest) -> SlackApp:
    require_admin(request.auth)
    return SlackApp.of(Installation.objects.first())


@router.put("/slack", response=SlackApp, openapi_extra=refusals(400, 403, 409))
def install_slack(request: ApiRequest, body: SlackTokens) -> SlackApp:
    """Install the app, or replace its tokens, once Slack accepts both. No route returns them."""
    require_admin(request.auth)
    origin = console_url(request)
    return SlackApp.of(
        installation.install(body.bot_token, body.app_token, origin, by=request.auth)
    )


@router.delete("/slack", response={204: None}, openapi_extra=refusals(403))
def uninstall_slack(request: ApiRequest) -> None:
    """Forget the tokens, the channels and the linked accounts."""
    require_admin(request.auth)
    installation.uninstall(by=request.auth)


@router.get(
    "/slack/accounts", response=SlackAccountPage, auth=ADMIN, openapi_extra=refusals(400, 403)
)
def list_slack_accounts(request: ApiRequest, paging: Query[Paging]) -> JsonObject:
    require_admin(request.auth)
    return page_of(Account.objects.select_related("user"), paging, SlackAccount.of, by="linked_at")


@router.delete(
    "/slack/accounts/{int:user_id}", response={204: None}, openapi_extra=refusals(403, 404)
)
def unlink_slack_of(request: ApiRequest, user_id: int) -> None:
    accounts.unlink(managed_user(request.auth, user_id), by=request.auth)


@router.get("/me/slack", response=OwnSlack, openapi_extra=refusals())
def get_own_slack(request: ApiRequest) -> OwnSlack:
    app, account = Installation.objects.first(), Account.objects.filter(user=request.auth).first()
    return OwnSlack(
        workspace=app.team_name if app else None,
        account=SlackAccount.of(account) if account else None,
    )


@router.post("/me/slack", response={201: SlackLink}, openapi_extra=refusals())
def link_slack(request: ApiRequest) -> SlackLink:
    """Whoever types the command in Slack acts as you there. It replaces your earlier one."""
    return SlackLink(command=installation.link_command(request.auth))


@router.delete("/me/slack", response={204: None}, openapi_extra=refusals())
def unlink_slack(request: ApiRequest) -> None:
    accounts.unlink(request.auth, by=request.auth)


@router.get(_OF_AGENT, response=SlackChannel, auth=ADMIN, openapi_extra=refusals(403, 404))
def get_slack_channel(request: ApiRequest, agent_id: UUID) -> SlackChannel:
    return SlackChannel.of(managed_agent(request.auth, agent_id))


@router.put(_OF_AGENT, response=SlackChannel, openapi_extra=refusals(400, 403, 404, 409))
def put_slack_channel(request: ApiRequest, agent_id: UUID, body: NewSlackChannel) -> SlackChannel:
    """A new channel gets a greeting. If that does not arrive, `error` says why."""
    agent = managed_agent(request.auth, agent_id)
    with about("channel"):
        channel = installation.channel_id(body.channel or "")
    installation.choose_channel(agent, channel, shows_content=body.shows_content, by=request.auth)
    return SlackChannel.of(agent)
