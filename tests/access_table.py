"""What each route and socket needs of its caller, and how the API does what a page does.

test_access_walk.py tries them all, and test_api_parity.py checks each `api`.
"""

import re
from dataclasses import dataclass, field
from enum import Enum, auto

from tests.access_objects import RULE


class Needs(Enum):
    NOTHING = auto()
    TOKEN_OF_ITS_OWN = auto()
    NOBODY = auto()
    FIRST_ADMIN = auto()
    OWNERSHIP = auto()
    SIGN_IN = auto()
    READ = auto()
    OPERATE = auto()
    STARTER = auto()
    ADMIN = auto()
    ADMIN_OF_READABLE = auto()


class NoApi(Enum):
    """Why a route of the console has no operation in the API."""

    DRAWS = "It only draws what operations give, or leads to a page. It may not take a POST."
    SESSION = "It begins or ends a browser's session. A program has a token."
    FIRST_ADMIN = "Nobody has a token yet. A program runs `taskbay user add`."
    IN_PERSON = "It gives or changes a second factor, which no token may do for its person."
    LINK = "It is for a person who cannot sign in yet. A program adds users and sets passwords."
    COOKIES = "It sets how one browser shows the console."
    DRAFT = "It carries what was typed over to a new page, and stores nothing."
    MACHINES = "It is for programs already."


@dataclass
class Route:
    """`of` names the object for each parameter of the route, in order.

    For a route of the console, `api` has the ids of the operations that do the same.
    """

    method: str
    route: str
    needs: Needs
    of: str = ""
    body: dict = field(default_factory=dict)
    api: str | NoApi = ""

    def call(self, client, ids):
        values = (str(ids[name]) for name in self.of.split())
        path = "/" + re.sub(r"<[^>]+>", lambda _: next(values), self.route)
        if self.method == "GET":
            return client.get(path, self.body)
        as_json = {"content_type": "application/json"} if path.startswith("/api/") else {}
        return getattr(client, self.method.lower())(path, self.body, **as_json)


N = Needs
API_AGENT = "api/agents/<uuidstr:agent_id>"
HOOK = "api/webhooks/a2a/<uuidstr:agent_id>"
APPROVAL_API = "api/approvals/<uuidstr:approval_id>"
TALK_API = "api/conversations/<uuidstr:conversation_id>"
TASK_API = "api/tasks/<uuidstr:task_id>"
COMMAND_API = "api/commands/<uuidstr:command_id>"
SHARING = "conversations/<uuid:pk>/sharing"
PART = "entries/<int:pk>/parts/<int:index>"
API_OUTGOING = f"{API_AGENT}/webhooks/<uuidstr:webhook_id>"
OUTGOING = "agents/<uuid:agent_id>/outgoing/<uuid:pk>"
TRUST = "agents/<uuid:agent_id>/trust"
INVITATION = "people/invitations/<int:pk>"
NO_URL = {"url": "nowhere"}
STALE = {"questionId": "stale"}
SLACK_TOKENS = {"botToken": "xoxb-1", "appToken": "xapp-1"}
ALWAYS = {"when": "true"}
PRESS = {"button": "", "occasion": ""}
STALE_DECISION = {"outcome": "approve", "expectedRevision": 9}
RUN = {"threadId": "t", "runId": "r", "messages": [{"id": "1", "role": "user", "content": "Hi"}]}

ROUTES = [
    Route("GET", "api/openapi.json", N.NOTHING),
    Route("GET", "api/", N.NOBODY),
    Route("POST", HOOK, N.TOKEN_OF_ITS_OWN, "agent"),
    Route("GET", f"{HOOK}/commands", N.TOKEN_OF_ITS_OWN, "agent"),
    Route("GET", f"{HOOK}/task", N.TOKEN_OF_ITS_OWN, "agent"),
    Route("POST", "mcp", N.TOKEN_OF_ITS_OWN, api=NoApi.MACHINES),
    Route("POST", "mcp/", N.TOKEN_OF_ITS_OWN, api=NoApi.MACHINES),
    Route("GET", "api/me", N.SIGN_IN),
    Route("GET", "api/me/away", N.SIGN_IN),
    Route("PUT", "api/me/away", N.SIGN_IN, body={"until": None}),
    Route("GET", "api/agents", N.SIGN_IN),
    Route("POST", "api/agents", N.ADMIN, body={"name": "Mine"}),
    Route("GET", API_AGENT, N.READ, "agent"),
    Route("POST", f"{API_AGENT}/refresh", N.ADMIN_OF_READABLE, "agent"),
    Route("GET", f"{API_AGENT}/policy", N.READ, "agent"),
    Route("PUT", f"{API_AGENT}/policy", N.ADMIN_OF_READABLE, "agent", {"people": 1}),
    Route("GET", f"{API_AGENT}/rules", N.ADMIN_OF_READABLE, "agent"),
    Route("POST", f"{API_AGENT}/rules", N.ADMIN_OF_READABLE, "agent", RULE),
    Route("PATCH", f"{API_AGENT}/rules/<int:rule_id>", N.ADMIN_OF_READABLE, "agent rule", RULE),
    Route("DELETE", f"{API_AGENT}/rules/<int:rule_id>", N.ADMIN_OF_READABLE, "agent rule"),
    Route("GET", f"{API_AGENT}/webhooks", N.ADMIN_OF_READABLE, "agent"),
    Route("POST", f"{API_AGENT}/webhooks", N.ADMIN_OF_READABLE, "agent", {"url": ""}),
    Route("GET", API_OUTGOING, N.ADMIN_OF_READABLE, "agent webhook"),
    Route("PATCH", API_OUTGOING, N.ADMIN_OF_READABLE, "agent webhook", {"enabled": False}),
    Route("GET", f"{API_OUTGOING}/deliveries", N.ADMIN_OF_READABLE, "agent webhook"),
    Route(
        "POST",
        f"{API_OUTGOING}/deliveries/<uuidstr:delivery_id>/redeliver",
        N.ADMIN_OF_READABLE,
        "agent webhook delivery",
    ),
    Route("POST", f"{API_OUTGOING}/secret", N.ADMIN_OF_READABLE, "agent webhook"),
    Route("POST", f"{API_OUTGOING}/test", N.ADMIN_OF_READABLE, "agent webhook"),
    Route("DELETE", API_OUTGOING, N.ADMIN_OF_READABLE, "agent webhook"),
    Route("PUT", f"{API_AGENT}/discovery", N.ADMIN_OF_READABLE, "agent", {"enabled": False}),
    Route(
        "PUT", f"{API_AGENT}/file-encoding", N.ADMIN_OF_READABLE, "agent", {"fileEncoding": "once"}
    ),
    Route("GET", f"{API_AGENT}/quota", N.ADMIN_OF_READABLE, "agent"),
    Route("PATCH", f"{API_AGENT}/quota", N.ADMIN_OF_READABLE, "agent", {"taskMb": 1}),
    Route("POST", f"{API_AGENT}/webhook-token", N.ADMIN_OF_READABLE, "agent"),
    Route("DELETE", f"{API_AGENT}/webhook-token/previous", N.ADMIN_OF_READABLE, "agent"),
    Route("PATCH", f"{API_AGENT}/certificates", N.ADMIN_OF_READABLE, "agent", {"ca": None}),
    Route("PUT", f"{API_AGENT}/card-keys", N.ADMIN_OF_READABLE, "agent", {"cardKeys": "none"}),
    Route("DELETE", f"{API_AGENT}/card-keys", N.ADMIN_OF_READABLE, "agent"),
    Route("POST", f"{API_AGENT}/archive", N.ADMIN_OF_READABLE, "agent"),
    Route("POST", f"{API_AGENT}/restore", N.ADMIN_OF_READABLE, "agent"),
    Route("GET", "api/identity-keys", N.ADMIN),
    Route("POST", "api/identity-keys/rotate", N.ADMIN, body={"withdraw": False}),
    Route(
        "PUT",
        f"{API_AGENT}/credentials",
        N.ADMIN_OF_READABLE,
        "agent",
        {"scheme": "bearer", "secret": "s"},
    ),
    Route("DELETE", f"{API_AGENT}/credentials", N.ADMIN_OF_READABLE, "agent"),
    Route("GET", f"{API_AGENT}/grants", N.ADMIN_OF_READABLE, "agent"),
    Route(
        "POST",
        f"{API_AGENT}/grants",
        N.ADMIN_OF_READABLE,
        "agent",
        {"username": "outsider", "level": "read"},
    ),
    Route("DELETE", f"{API_AGENT}/grants/<int:grant_id>", N.ADMIN_OF_READABLE, "agent grant"),
    Route("POST", f"{API_AGENT}/commands", N.OPERATE, "agent", {"text": "Hi"}),
    Route("GET", "api/commands/<uuidstr:command_id>", N.READ, "command"),
    Route("POST", "api/commands/<uuidstr:command_id>/send-again", N.OPERATE, "command"),
    Route("POST", "api/commands/<uuidstr:command_id>/withdraw", N.OPERATE, "command"),
    Route("GET", "api/tasks", N.SIGN_IN),
    Route("GET", "api/tasks/<uuidstr:task_id>", N.READ, "task"),
    Route("GET", "api/tasks/<uuidstr:task_id>/events", N.READ, "task"),
    Route("POST", "api/tasks/<uuidstr:task_id>/close", N.OPERATE, "task"),
    Route("GET", "api/tasks/<uuidstr:task_id>/assignment", N.READ, "task"),
    Route(
        "PUT", "api/tasks/<uuidstr:task_id>/assignment", N.OPERATE, "waiting", {"username": None}
    ),
    Route("GET", "api/tasks/<uuidstr:task_id>/notes", N.READ, "task"),
    Route("POST", "api/tasks/<uuidstr:task_id>/notes", N.OPERATE, "task", {"text": "Classified"}),
    Route("GET", f"{APPROVAL_API}/notes", N.READ, "approval"),
    Route("POST", f"{APPROVAL_API}/notes", N.OPERATE, "approval", {"text": "Classified"}),
    Route("GET", "api/conversations", N.SIGN_IN),
    Route("GET", "api/conversations/<uuidstr:conversation_id>", N.READ, "conversation"),
    Route("PATCH", TALK_API, N.OPERATE, "conversation", {"title": "New"}),
    Route("GET", f"{TALK_API}/shares", N.READ, "conversation"),
    Route("POST", f"{TALK_API}/shares", N.STARTER, "conversation", {"username": "viewer"}),
    Route("DELETE", f"{TALK_API}/shares/<int:share_id>", N.STARTER, "conversation share"),
    Route("POST", f"{TALK_API}/open", N.ADMIN, "conversation", {"purpose": ""}),
    Route("PUT", f"{API_AGENT}/privacy", N.ADMIN_OF_READABLE, "agent", {"privateByDefault": True}),
    Route("GET", "api/search", N.SIGN_IN, body={"q": "classified"}),
    Route("GET", "api/audit", N.ADMIN),
    Route("GET", "api/artifacts/<digest>", N.READ, "digest"),
    Route("HEAD", "api/artifacts/<digest>", N.READ, "digest"),
    Route("GET", "api/entries/<int:entry_id>/<form>", N.READ, "entry as_text"),
    Route("GET", "api/approvals", N.SIGN_IN),
    Route("POST", "api/approvals/decisions", N.SIGN_IN, "", {"items": [], "outcome": "approve"}),
    Route("GET", APPROVAL_API, N.READ, "approval"),
    Route("POST", f"{APPROVAL_API}/decisions", N.OPERATE, "approval", STALE_DECISION),
    Route("POST", f"{APPROVAL_API}/redeliver", N.OPERATE, "approval"),
    Route("GET", "api/inbox", N.SIGN_IN),
    Route("PATCH", "api/me", N.SIGN_IN, body={"name": "New"}),
    Route("PUT", "api/me/password", N.SIGN_IN, body={"currentPassword": "", "newPassword": ""}),
    Route("GET", "api/me/tokens", N.SIGN_IN),
    Route("POST", "api/me/tokens", N.SIGN_IN, body={"label": "Mine"}),
    Route("DELETE", "api/me/tokens/<int:token_id>", N.OWNERSHIP, "token"),
    Route("GET", "api/users", N.ADMIN),
    Route("POST", "api/users", N.ADMIN, body={"username": "new", "password": ""}),
    Route("GET", "api/users/<int:user_id>", N.ADMIN, "user"),
    Route("PATCH", "api/users/<int:user_id>", N.ADMIN, "user", {"role": "admin"}),
    Route("GET", "api/users/<int:user_id>/tokens", N.ADMIN, "user"),
    Route("POST", "api/users/<int:user_id>/tokens", N.ADMIN, "user", {"label": "Theirs"}),
    Route("DELETE", "api/users/<int:user_id>/tokens/<int:token_id>", N.ADMIN, "user user_token"),
    Route("GET", "api/users/<int:user_id>/reach", N.ADMIN, "user"),
    Route("POST", "api/users/<int:user_id>/reset-link", N.ADMIN, "user"),
    Route("GET", "api/invitations", N.ADMIN),
    Route("POST", "api/invitations", N.ADMIN, body={"role": "viewer"}),
    Route("POST", "api/invitations/<int:invitation_id>/renew", N.ADMIN, "invitation"),
    Route("DELETE", "api/invitations/<int:invitation_id>", N.ADMIN, "invitation"),
    Route("GET", "api/teams", N.ADMIN),
    Route("POST", "api/teams", N.ADMIN, body={"name": "New"}),
    Route("GET", "api/teams/<int:team_id>", N.ADMIN, "team"),
    Route("PATCH", "api/teams/<int:team_id>", N.ADMIN, "team", {"members": ["viewer"]}),
    Route("DELETE", "api/teams/<int:team_id>", N.ADMIN, "team"),
    Route("GET", "api/notifications", N.SIGN_IN),
    Route("POST", "api/notifications/read", N.SIGN_IN),
    Route("POST", "api/notifications/<uuidstr:notification_id>/read", N.OWNERSHIP, "notification"),
    Route("GET", "api/me/notification-preferences", N.SIGN_IN),
    Route("PATCH", "api/me/notification-preferences", N.SIGN_IN, body={"zone": "UTC"}),
    Route("GET", "api/me/channels", N.SIGN_IN),
    Route("POST", "api/me/channels", N.SIGN_IN, body=NO_URL),
    Route("GET", f"{API_AGENT}/channels", N.ADMIN_OF_READABLE, "agent"),
    Route("POST", f"{API_AGENT}/channels", N.ADMIN_OF_READABLE, "agent", NO_URL),
    Route("POST", "api/channels/<int:channel_id>/test", N.OWNERSHIP, "channel"),
    Route("DELETE", "api/channels/<int:channel_id>", N.OWNERSHIP, "channel"),
    Route("GET", "api/slack", N.ADMIN),
    Route("PUT", "api/slack", N.ADMIN, body=SLACK_TOKENS),
    Route("DELETE", "api/slack", N.ADMIN),
    Route("GET", "api/slack/accounts", N.ADMIN),
    Route("DELETE", "api/slack/accounts/<int:user_id>", N.ADMIN, "slack_user"),
    Route("GET", "api/me/slack", N.SIGN_IN),
    Route("POST", "api/me/slack", N.SIGN_IN),
    Route("DELETE", "api/me/slack", N.SIGN_IN),
    Route("GET", f"{API_AGENT}/slack", N.ADMIN_OF_READABLE, "agent"),
    Route("PUT", f"{API_AGENT}/slack", N.ADMIN_OF_READABLE, "agent", {"channel": None}),
    Route("PATCH", API_AGENT, N.ADMIN_OF_READABLE, "agent", {"enabled": True}),
    Route("DELETE", API_AGENT, N.ADMIN_OF_READABLE, "agent"),
    Route("POST", f"{API_AGENT}/rules/preview", N.ADMIN_OF_READABLE, "agent", RULE | ALWAYS),
    Route("GET", f"{API_AGENT}/start-form", N.OPERATE, "agent"),
    Route("POST", f"{API_AGENT}/start-form", N.OPERATE, "agent", {"values": {}}),
    Route("POST", f"{TASK_API}/form", N.OPERATE, "waiting", STALE | {"values": {}}),
    Route("POST", f"{TASK_API}/tool-results", N.OPERATE, "waiting", STALE | {"results": {}}),
    Route("POST", f"{TASK_API}/check", N.OPERATE, "task"),
    Route("GET", f"{TASK_API}/trail", N.READ, "task"),
    Route("GET", f"{TASK_API}/assignees", N.OPERATE, "waiting"),
    Route("POST", f"{TASK_API}/claim", N.OPERATE, "waiting"),
    Route("POST", f"{TASK_API}/release", N.OPERATE, "waiting"),
    Route("GET", f"{COMMAND_API}/assignment", N.READ, "uncertain"),
    Route("PUT", f"{COMMAND_API}/assignment", N.OPERATE, "uncertain", {"username": None}),
    Route("GET", f"{COMMAND_API}/assignees", N.OPERATE, "uncertain"),
    Route("POST", f"{COMMAND_API}/claim", N.OPERATE, "uncertain"),
    Route("POST", f"{COMMAND_API}/release", N.OPERATE, "uncertain"),
    Route("POST", f"{COMMAND_API}/dismiss", N.OPERATE, "uncertain"),
    Route("GET", f"{TALK_API}/files", N.READ, "conversation"),
    Route("GET", f"{TALK_API}/export.md", N.READ, "conversation"),
    Route("GET", f"{TALK_API}/export.json", N.READ, "conversation"),
    Route("GET", f"{TALK_API}/surfaces", N.READ, "conversation"),
    Route("POST", "api/surfaces/<int:surface_id>/press", N.OPERATE, "surface", PRESS),
    Route("POST", "api/surfaces/<int:surface_id>/choose", N.OPERATE, "surface", STALE),
    Route("GET", "api/insights", N.SIGN_IN),
    Route("GET", "api/audit/head", N.ADMIN),
    Route("GET", "api/audit.csv", N.ADMIN),
    Route("POST", "api/agents/<uuid:agent_id>/ag-ui", N.OPERATE, "agent", RUN),
    Route("GET", "metrics", N.TOKEN_OF_ITS_OWN, api=NoApi.MACHINES),
    # The console
    Route("GET", "help", N.NOTHING, api=NoApi.DRAWS),
    Route("GET", "help/", N.SIGN_IN, api=NoApi.DRAWS),
    Route("GET", "help/<slug:slug>", N.SIGN_IN, "slug", api=NoApi.DRAWS),
    Route("GET", "help/images/<slug:slug>.png", N.SIGN_IN, "picture", api=NoApi.DRAWS),
    Route("GET", "palette", N.SIGN_IN, api=NoApi.DRAWS),
    Route("GET", "search", N.SIGN_IN, body={"q": "classified"}, api="search"),
    Route("GET", "settings", N.SIGN_IN, api="get_me"),
    Route("POST", "settings/profile", N.SIGN_IN, api="change_me"),
    Route("POST", "settings/browser", N.SIGN_IN, api=NoApi.COOKIES),
    Route("POST", "settings/password", N.SIGN_IN, api="change_password"),
    Route("GET", "settings/security", N.SIGN_IN, api="list_second_factors list_sessions"),
    Route("GET", "settings/security/app", N.SIGN_IN, api=NoApi.IN_PERSON),
    Route("GET", "settings/security/passkey", N.SIGN_IN, api=NoApi.IN_PERSON),
    Route("GET", "settings/security/recovery-codes", N.SIGN_IN, api=NoApi.IN_PERSON),
    Route(
        "POST",
        "settings/security/factors/<int:pk>/remove",
        N.SIGN_IN,
        "factor",
        api=NoApi.IN_PERSON,
    ),
    Route(
        "POST", "settings/security/sessions/<uuid:pk>/end", N.SIGN_IN, "sign_in", api="end_session"
    ),
    Route("POST", "settings/security/sessions/end-others", N.SIGN_IN, api="end_other_sessions"),
    Route("GET", "settings/security/policy", N.ADMIN, api="get_sign_in_policy put_sign_in_policy"),
    Route("GET", "login/second-factor", N.SIGN_IN, api=NoApi.IN_PERSON),
    Route("GET", "login/confirm", N.SIGN_IN, api=NoApi.IN_PERSON),
    Route("GET", "api/me/sessions", N.SIGN_IN),
    Route("DELETE", "api/me/sessions", N.SIGN_IN),
    Route("DELETE", "api/me/sessions/<uuidstr:session_id>", N.OWNERSHIP, "sign_in"),
    Route("GET", "api/me/second-factors", N.SIGN_IN),
    Route("DELETE", "api/users/<int:user_id>/second-factors", N.ADMIN, "user"),
    Route("GET", "api/sign-in-policy", N.ADMIN),
    Route("PUT", "api/sign-in-policy", N.ADMIN, body={"secondFactor": "off"}),
    Route("GET", "settings/tokens", N.SIGN_IN, api="list_tokens add_token"),
    Route("POST", "settings/tokens/<int:pk>/revoke", N.OWNERSHIP, "token", api="revoke_token"),
    Route(
        "GET",
        "settings/notifications",
        N.SIGN_IN,
        api="get_preferences change_preferences list_own_channels",
    ),
    Route("POST", "settings/channels", N.SIGN_IN, api="add_own_channel"),
    Route("POST", "channels/<int:pk>/test", N.OWNERSHIP, "channel", api="try_channel"),
    Route("POST", "channels/<int:pk>/remove", N.OWNERSHIP, "channel", api="remove_channel"),
    Route(
        "GET",
        "agents/<uuid:agent_id>/channels",
        N.ADMIN,
        "agent",
        api="list_agent_channels add_agent_channel list_outgoing_webhooks",
    ),
    Route(
        "GET", "agents/<uuid:agent_id>/outgoing/new", N.ADMIN, "agent", api="add_outgoing_webhook"
    ),
    Route(
        "GET",
        OUTGOING,
        N.ADMIN,
        "agent webhook",
        api="get_outgoing_webhook change_outgoing_webhook list_outgoing_deliveries",
    ),
    Route("POST", f"{OUTGOING}/test", N.ADMIN, "agent webhook", api="send_outgoing_test"),
    Route("POST", f"{OUTGOING}/switch", N.ADMIN, "agent webhook", api="change_outgoing_webhook"),
    Route("POST", f"{OUTGOING}/secret", N.ADMIN, "agent webhook", api="replace_outgoing_secret"),
    Route(
        "POST",
        f"{OUTGOING}/deliveries/<uuid:delivery_id>/redeliver",
        N.ADMIN,
        "agent webhook delivery",
        api="repeat_outgoing_delivery",
    ),
    Route("POST", f"{OUTGOING}/remove", N.ADMIN, "agent webhook", api="remove_outgoing_webhook"),
    Route("GET", "notifications", N.SIGN_IN, api="list_notifications"),
    Route("POST", "notifications/read", N.SIGN_IN, api="read_notifications"),
    Route("GET", "notifications/<uuid:pk>", N.OWNERSHIP, "notification", api="read_notification"),
    Route(
        "GET", "settings/slack", N.SIGN_IN, api="get_own_slack get_slack_app list_slack_accounts"
    ),
    Route("POST", "settings/slack/link", N.SIGN_IN, api="link_slack"),
    Route("POST", "settings/slack/unlink", N.SIGN_IN, api="unlink_slack"),
    Route(
        "POST", "settings/slack/unlink/<int:user_id>", N.ADMIN, "slack_user", api="unlink_slack_of"
    ),
    Route("POST", "settings/slack/install", N.ADMIN, api="install_slack"),
    Route("POST", "settings/slack/remove", N.ADMIN, api="uninstall_slack"),
    Route("GET", "agents/<uuid:agent_id>/slack", N.ADMIN, "agent", api="get_slack_channel"),
    Route("POST", "agents/<uuid:agent_id>/slack", N.ADMIN, "agent", api="put_slack_channel"),
    Route("GET", "insights", N.SIGN_IN, api="get_insights"),
    Route("GET", "people", N.ADMIN, api="list_users"),
    Route("GET", "people/<int:pk>", N.ADMIN, "user", api="get_user get_reach list_tokens_of"),
    Route("POST", "people/<int:pk>/role", N.ADMIN, "user", api="change_user"),
    Route("POST", "people/<int:pk>/active", N.ADMIN, "user", {"active": "true"}, "change_user"),
    Route("POST", "people/<int:pk>/teams", N.ADMIN, "user", api="change_user"),
    Route("POST", "people/<int:pk>/grants", N.ADMIN, "user", api="give_grant"),
    Route("POST", "people/<int:pk>/reset-link", N.ADMIN, "user", api="make_reset_link"),
    Route("POST", "people/<int:pk>/reset-factors", N.ADMIN, "user", api="reset_second_factors"),
    Route("GET", "people/invitations", N.ADMIN, api="list_invitations invite"),
    Route("POST", f"{INVITATION}/renew", N.ADMIN, "invitation", api="renew_invitation"),
    Route("POST", f"{INVITATION}/revoke", N.ADMIN, "invitation", api="revoke_invitation"),
    Route("GET", "people/teams", N.ADMIN, api="list_teams add_team"),
    Route("GET", "people/teams/<int:pk>", N.ADMIN, "team", api="get_team change_team"),
    Route("POST", "people/teams/<int:pk>/members", N.ADMIN, "team", api="change_team"),
    Route("POST", "people/teams/<int:pk>/grants", N.ADMIN, "team", api="give_grant"),
    Route("POST", "people/teams/<int:pk>/delete", N.ADMIN, "team", api="delete_team"),
    Route("GET", "join", N.NOTHING, api=NoApi.LINK),
    Route("GET", "password/forgot", N.NOTHING, api=NoApi.LINK),
    Route("GET", "password/reset", N.NOTHING, api=NoApi.LINK),
    Route("GET", "audit", N.ADMIN, api="list_records get_audit_head"),
    Route("GET", "audit.csv", N.ADMIN, api="export_records"),
    Route("GET", "tasks/<uuid:pk>/trail", N.READ, "task", api="get_trail"),
    Route("GET", "tasks/<uuid:pk>/holder", N.READ, "task", api="get_assignment"),
    Route("GET", "inbox/review", N.SIGN_IN, api="get_approval"),
    Route("POST", "inbox/review/decide", N.SIGN_IN, api="decide_many"),
    Route("GET", "inbox/<uuid:pk>/pane", N.READ, "waiting", api=NoApi.DRAWS),
    Route("POST", "inbox/<uuid:pk>/decide", N.OPERATE, "approval", api="decide"),
    Route("POST", "inbox/<uuid:pk>/answer", N.OPERATE, "waiting", api="submit_command"),
    Route("POST", "inbox/<uuid:pk>/claim", N.OPERATE, "waiting", api="claim_task claim_command"),
    Route(
        "POST", "inbox/<uuid:pk>/release", N.OPERATE, "waiting", api="release_task release_command"
    ),
    Route(
        "GET",
        "inbox/<uuid:pk>/people",
        N.OPERATE,
        "waiting",
        api="list_task_assignees list_command_assignees",
    ),
    Route(
        "POST",
        "inbox/<uuid:pk>/assign",
        N.OPERATE,
        "waiting",
        {"username": "operator"},
        api="put_assignment put_command_assignment",
    ),
    Route("POST", "inbox/<uuid:pk>/dismiss", N.OPERATE, "uncertain", api="dismiss_command"),
    Route("GET", "notes/<uuid:pk>", N.READ, "task", api="list_notes list_approval_notes"),
    Route(
        "POST",
        "notes/<uuid:pk>/add",
        N.OPERATE,
        "task",
        {"text": "Classified"},
        api="add_note add_approval_note",
    ),
    Route("GET", "settings/away", N.SIGN_IN, api="get_away put_away"),
    Route("POST", "settings/away/end", N.SIGN_IN, api="put_away"),
    Route("GET", "approvals/<uuid:pk>", N.READ, "approval", api="get_approval"),
    Route("POST", "approvals/<uuid:pk>/decide", N.OPERATE, "approval", api="decide"),
    Route("POST", "approvals/<uuid:pk>/merge", N.OPERATE, "approval", api=NoApi.DRAFT),
    Route("POST", "approvals/<uuid:pk>/redeliver", N.OPERATE, "approval", api="redeliver"),
    Route("POST", "agents/<uuid:pk>/start", N.OPERATE, "agent", api="start_with_form"),
    Route("POST", "entries/<int:pk>/form", N.OPERATE, "entry", api="answer_form"),
    Route("POST", "entries/<int:pk>/answers", N.OPERATE, "entry", api="submit_command"),
    Route("POST", "entries/<int:pk>/results", N.OPERATE, "entry", api="supply_results"),
    Route("GET", PART, N.READ, "entry first", api=NoApi.DRAWS),
    Route("GET", f"{PART}/details", N.READ, "entry first", api=NoApi.DRAWS),
    Route("GET", f"{PART}/download", N.READ, "entry first", api="download download_entry"),
    Route("GET", f"{PART}/dialog", N.READ, "entry first", api=NoApi.DRAWS),
    Route("GET", f"{PART}/preview", N.READ, "entry first", api=NoApi.DRAWS),
    Route("GET", f"{PART}/text", N.READ, "entry first", api="download_entry"),
    Route(
        "GET",
        f"{PART}/diagrams/<slug:digest>",
        N.READ,
        "diagram first diagram_digest",
        api=NoApi.DRAWS,
    ),
    Route("GET", f"{PART}/pages", N.READ, "pdf first", api=NoApi.DRAWS),
    Route(
        "POST",
        "conversations/<uuid:pk>/rename",
        N.OPERATE,
        "conversation",
        {"title": "New"},
        api="change_conversation",
    ),
    Route("GET", SHARING, N.READ, "conversation", api="list_shares"),
    Route(
        "POST",
        f"{SHARING}/private",
        N.STARTER,
        "conversation",
        {"private": "false"},
        api="change_conversation",
    ),
    Route("POST", f"{SHARING}/add", N.STARTER, "conversation", api="share"),
    Route(
        "POST", f"{SHARING}/<int:share_id>/remove", N.STARTER, "conversation share", api="unshare"
    ),
    Route("GET", "conversations/<uuid:pk>/open", N.ADMIN, "conversation", api="open_as_admin"),
    Route("POST", "agents/<uuid:agent_id>/privacy", N.ADMIN, "agent", api="put_privacy"),
    Route("GET", "conversations/<uuid:pk>/files", N.READ, "conversation", api="list_files"),
    Route(
        "GET", "conversations/<uuid:pk>/export.md", N.READ, "conversation", api="export_markdown"
    ),
    Route("GET", "conversations/<uuid:pk>/export.json", N.READ, "conversation", api="export_json"),
    Route("GET", "", N.NOTHING, api=NoApi.DRAWS),
    Route("GET", "login", N.NOTHING, api=NoApi.SESSION),
    Route("GET", "healthz", N.NOTHING, api=NoApi.MACHINES),
    Route("GET", "inbox", N.SIGN_IN, api="list_inbox"),
    Route("GET", "conversations", N.SIGN_IN, api="list_conversations"),
    Route("GET", "tasks", N.SIGN_IN, api="list_tasks"),
    Route("GET", "agents", N.SIGN_IN, api="list_agents"),
    Route("GET", "agents/connect", N.ADMIN, api="connect_agent"),
    Route("POST", "agents/register", N.ADMIN, body={"name": "Mine"}, api="connect_agent"),
    Route("GET", "agents/<uuid:agent_id>", N.READ, "agent", api="get_agent"),
    Route("POST", "agents/<uuid:agent_id>/refresh", N.ADMIN, "agent", api="refresh_card"),
    Route(
        "GET",
        "agents/<uuid:agent_id>/settings",
        N.ADMIN,
        "agent",
        api="put_credentials delete_credentials",
    ),
    Route("POST", "agents/<uuid:agent_id>/token", N.ADMIN, "agent", api="rotate_webhook_token"),
    Route("POST", "agents/<uuid:agent_id>/token/end", N.ADMIN, "agent", api="end_token_overlap"),
    Route("POST", "agents/<uuid:agent_id>/archive", N.ADMIN, "agent", api="archive_agent"),
    Route("POST", "agents/<uuid:agent_id>/restore", N.ADMIN, "agent", api="restore_agent"),
    Route("POST", "agents/<uuid:agent_id>/delete", N.ADMIN, "agent", api="delete_agent"),
    Route("GET", TRUST, N.ADMIN, "agent", api="get_agent"),
    Route("POST", f"{TRUST}/identify", N.ADMIN, "agent", api="change_agent"),
    Route("POST", f"{TRUST}/identity-keys", N.ADMIN, "agent", api="rotate_identity_keys"),
    Route("POST", f"{TRUST}/ca", N.ADMIN, "agent", api="change_certificates"),
    Route("POST", f"{TRUST}/client", N.ADMIN, "agent", api="change_certificates"),
    Route("POST", f"{TRUST}/card-keys", N.ADMIN, "agent", api="put_card_keys delete_card_keys"),
    Route("GET", ".well-known/jwks.json", N.NOTHING, api=NoApi.MACHINES),
    Route("POST", "agents/<uuid:agent_id>/discovery", N.ADMIN, "agent", api="put_discovery"),
    Route(
        "POST", "agents/<uuid:agent_id>/file-encoding", N.ADMIN, "agent", api="put_file_encoding"
    ),
    Route("GET", "agents/<uuid:agent_id>/quota", N.ADMIN, "agent", api="get_quota"),
    Route("POST", "agents/<uuid:agent_id>/quota", N.ADMIN, "agent", api="change_quota"),
    Route("GET", "agents/<uuid:agent_id>/policy", N.ADMIN, "agent", api="get_policy"),
    Route("POST", "agents/<uuid:agent_id>/policy", N.ADMIN, "agent", api="put_policy"),
    Route("GET", "agents/<uuid:agent_id>/rules", N.ADMIN, "agent", api="list_rules"),
    Route(
        "GET",
        "agents/<uuid:agent_id>/rules/new",
        N.ADMIN,
        "agent",
        {"tool": "refund"},
        api="add_rule preview_rule",
    ),
    Route(
        "GET",
        "agents/<uuid:agent_id>/rules/<int:pk>",
        N.ADMIN,
        "agent rule",
        api="change_rule preview_rule",
    ),
    Route(
        "POST",
        "agents/<uuid:agent_id>/rules/<int:pk>/move",
        N.ADMIN,
        "agent rule",
        api="change_rule",
    ),
    Route(
        "POST",
        "agents/<uuid:agent_id>/rules/<int:pk>/remove",
        N.ADMIN,
        "agent rule",
        api="remove_rule",
    ),
    Route("GET", "agents/<uuid:agent_id>/access", N.ADMIN, "agent", api="list_grants give_grant"),
    Route("POST", "grants/<int:grant_id>/revoke", N.ADMIN, "grant", api="revoke_grant"),
    Route("GET", "agents/<uuid:pk>/new", N.OPERATE, "agent", api="get_start_form"),
    Route(
        "POST",
        "agents/<uuid:pk>/send",
        N.OPERATE,
        "agent",
        {"text": "Hi", "key": "k"},
        api="submit_command",
    ),
    Route("POST", "commands/<uuid:pk>/again", N.OPERATE, "command", api="send_again"),
    Route("POST", "commands/<uuid:pk>/withdraw", N.OPERATE, "command", api="withdraw"),
    Route(
        "GET",
        "conversations/<uuid:pk>",
        N.READ,
        "conversation",
        api="get_conversation list_surfaces",
    ),
    Route(
        "GET",
        "conversations/<uuid:pk>/earlier",
        N.READ,
        "conversation",
        {"before": 9},
        api="get_conversation",
    ),
    Route("GET", "entries/<int:pk>/steps", N.READ, "activity", {"before": 9}, api="get_task"),
    Route("GET", "tasks/<uuid:pk>", N.READ, "task", api="get_task"),
    Route("GET", "tasks/<uuid:pk>/earlier", N.READ, "task", {"before": 9}, api="get_task"),
    Route("GET", "tasks/<uuid:pk>/events", N.READ, "task", {"after": 0}, api="stream_events"),
    Route("POST", "surfaces/<int:pk>/press", N.OPERATE, "surface", api="press_button"),
    Route("POST", "surfaces/<int:pk>/choose", N.OPERATE, "surface", api="choose_surface"),
    Route("POST", "tasks/<uuid:pk>/cancel", N.OPERATE, "task", api="submit_command"),
    Route("POST", "tasks/<uuid:pk>/close", N.OPERATE, "task", api="close_task"),
    Route("POST", "tasks/<uuid:pk>/check", N.OPERATE, "task", api="check_task"),
    # These send everyone to the sign-in page, or refuse everyone.
    Route("GET", "setup", N.FIRST_ADMIN, api=NoApi.FIRST_ADMIN),
    Route("GET", "admin/login/", N.ADMIN, api=NoApi.SESSION),
    Route("GET", "admin/password_change/", N.ADMIN, api="change_password"),
    Route("POST", "logout", N.TOKEN_OF_ITS_OWN, api=NoApi.SESSION),
    Route("POST", "admin/logout/", N.TOKEN_OF_ITS_OWN, api=NoApi.SESSION),
]

SOCKETS = {
    "ws/conversations/<uuid:conversation_id>": ("/ws/conversations/{conversation}", N.READ),
    "ws/tasks/<uuid:task_id>": ("/ws/tasks/{task}", N.READ),
    "ws/pulse": ("/ws/pulse", N.SIGN_IN),
    "<path:rest>": ("/ws/nothing", N.NOBODY),
    "": ("/", N.NOBODY),
}
