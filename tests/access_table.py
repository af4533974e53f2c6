"""What each route and socket needs of its caller. test_access_walk.py tries them all."""

import hashlib
import re
from dataclasses import dataclass, field
from enum import Enum, auto

from taskbay.accounts.models import ApiToken
from taskbay.notifications.models import Channel, Notice, Notification
from taskbay.outgoing import endpoints, events
from taskbay.protocol.extensions import A2UI, APPROVAL, APPROVAL_TYPE
from taskbay.protocol.parts import TextPart
from taskbay.tasks.changes import changing
from taskbay.tasks.commands import outbox
from taskbay.tasks.commands.submit import Submission, submit
from taskbay.tasks.models import Delivery, Kind
from tests.a2ui.messages import part
from tests.tasks.events import artifact, report, status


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


@dataclass
class Route:
    """`of` names the object for each parameter of the route, in order."""

    method: str
    route: str
    needs: Needs
    of: str = ""
    body: dict = field(default_factory=dict)

    def call(self, client, ids):
        values = (str(ids[name]) for name in self.of.split())
        path = "/" + re.sub(r"<[^>]+>", lambda _: next(values), self.route)
        if self.method == "GET":
            return client.get(path, self.body)
        as_json = {"content_type": "application/json"} if path.startswith("/api/") else {}
        return getattr(client, self.method.lower())(path, self.body, **as_json)


def furnish(agent, admin, people):
    """Further objects that routes name, by the names that `of` uses."""
    agent.declared_extensions = [A2UI[0], APPROVAL]
    agent.save()
    vars(agent).pop("card", None)
    tree = part({"type": "text", "content": "Classified"})
    drawing = report(agent, status("working", tree, task="drawing"))
    request = {"title": "Classified", "action": {"kind": "send_message", "text": "Classified"}}
    asking = status("input-required", {"data": request, "mediaType": APPROVAL_TYPE}, task="asking")
    pdf = report(agent, artifact({"raw": "JVBERi0xLjcK"}, task="pdf"))
    diagram = report(agent, artifact("```mermaid\npie\n```", task="diagram"))
    waiting = report(agent, status("input-required", "Classified?", task="waiting"))
    reply = Submission(agent=agent, task_id=drawing.pk, parts=(TextPart("Classified"),))
    uncertain = submit(admin, reply)
    # It is off, so that it is never called.
    webhook, _ = endpoints.add_endpoint(agent, "http://127.0.0.1:1/", console_url="", by=admin)
    endpoints.change_endpoint(webhook, enabled=False, by=admin)
    delivery = events.task_ended(waiting).bound_for(webhook)
    delivery.save()
    with changing(drawing.conversation_id) as change:
        outbox.set_status(change, uncertain, Delivery.UNCERTAIN)
    return {
        "uncertain": uncertain.pk,
        "surface": drawing.entries.get(kind=Kind.SURFACE).surface.pk,
        "approval": report(agent, asking).approvals.get().pk,
        "pdf": pdf.entries.get(kind=Kind.ARTIFACT).pk,
        "diagram": diagram.entries.get(kind=Kind.ARTIFACT).pk,
        "diagram_digest": hashlib.sha256(b"pie\n").hexdigest(),
        "waiting": waiting.pk,
        "rule": agent.rules.create(**RULE).pk,
        "webhook": webhook.pk,
        "delivery": delivery.pk,
        "first": 0,
        "as_text": "text",
        "slack_user": admin.pk,
        "slug": "console",
        "picture": "growth",
        "token": ApiToken.objects.create(user=admin, digest="0").pk,
        "channel": Channel.objects.create(user=admin).pk,
        "notification": Notification.objects.create(user=admin, notice=Notice.objects.first()).pk,
    }


N = Needs
API_AGENT = "api/agents/<uuidstr:agent_id>"
HOOK = "api/webhooks/a2a/<uuidstr:agent_id>"
APPROVAL_API = "api/approvals/<uuidstr:approval_id>"
TALK_API = "api/conversations/<uuidstr:conversation_id>"
SHARING = "conversations/<uuid:pk>/sharing"
PART = "entries/<int:pk>/parts/<int:index>"
API_OUTGOING = f"{API_AGENT}/webhooks/<uuidstr:webhook_id>"
OUTGOING = "agents/<uuid:agent_id>/outgoing/<uuid:pk>"
RULE = {"name": "Never", "when": "false", "then": "ask"}
STALE_DECISION = {"outcome": "approve", "expectedRevision": 9}
RUN = {"threadId": "t", "runId": "r", "messages": [{"id": "1", "role": "user", "content": "Hi"}]}

ROUTES = [
    Route("GET", "api/openapi.json", N.NOTHING),
    Route("GET", "api/", N.NOBODY),
    Route("POST", HOOK, N.TOKEN_OF_ITS_OWN, "agent"),
    Route("GET", f"{HOOK}/commands", N.TOKEN_OF_ITS_OWN, "agent"),
    Route("GET", f"{HOOK}/task", N.TOKEN_OF_ITS_OWN, "agent"),
    Route("POST", "mcp", N.TOKEN_OF_ITS_OWN),
    Route("POST", "mcp/", N.TOKEN_OF_ITS_OWN),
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
    Route("POST", "api/agents/<uuid:agent_id>/ag-ui", N.OPERATE, "agent", RUN),
    Route("GET", "metrics", N.TOKEN_OF_ITS_OWN),
    # The console
    Route("GET", "help", N.NOTHING),
    Route("GET", "help/", N.SIGN_IN),
    Route("GET", "help/<slug:slug>", N.SIGN_IN, "slug"),
    Route("GET", "help/images/<slug:slug>.png", N.SIGN_IN, "picture"),
    Route("GET", "palette", N.SIGN_IN),
    Route("GET", "search", N.SIGN_IN, body={"q": "classified"}),
    Route("GET", "settings", N.SIGN_IN),
    Route("POST", "settings/profile", N.SIGN_IN),
    Route("POST", "settings/browser", N.SIGN_IN),
    Route("POST", "settings/password", N.SIGN_IN),
    Route("GET", "settings/tokens", N.SIGN_IN),
    Route("POST", "settings/tokens/<int:pk>/revoke", N.OWNERSHIP, "token"),
    Route("GET", "settings/notifications", N.SIGN_IN),
    Route("POST", "settings/channels", N.SIGN_IN),
    Route("POST", "channels/<int:pk>/test", N.OWNERSHIP, "channel"),
    Route("POST", "channels/<int:pk>/remove", N.OWNERSHIP, "channel"),
    Route("GET", "agents/<uuid:agent_id>/channels", N.ADMIN, "agent"),
    Route("GET", "agents/<uuid:agent_id>/outgoing/new", N.ADMIN, "agent"),
    Route("GET", OUTGOING, N.ADMIN, "agent webhook"),
    Route("POST", f"{OUTGOING}/test", N.ADMIN, "agent webhook"),
    Route("POST", f"{OUTGOING}/switch", N.ADMIN, "agent webhook"),
    Route("POST", f"{OUTGOING}/secret", N.ADMIN, "agent webhook"),
    Route(
        "POST",
        f"{OUTGOING}/deliveries/<uuid:delivery_id>/redeliver",
        N.ADMIN,
        "agent webhook delivery",
    ),
    Route("POST", f"{OUTGOING}/remove", N.ADMIN, "agent webhook"),
    Route("GET", "notifications", N.SIGN_IN),
    Route("POST", "notifications/read", N.SIGN_IN),
    Route("GET", "notifications/<uuid:pk>", N.OWNERSHIP, "notification"),
    Route("GET", "settings/slack", N.SIGN_IN),
    Route("POST", "settings/slack/link", N.SIGN_IN),
    Route("POST", "settings/slack/unlink", N.SIGN_IN),
    Route("POST", "settings/slack/unlink/<int:user_id>", N.ADMIN, "slack_user"),
    Route("POST", "settings/slack/install", N.ADMIN),
    Route("POST", "settings/slack/remove", N.ADMIN),
    Route("GET", "agents/<uuid:agent_id>/slack", N.ADMIN, "agent"),
    Route("POST", "agents/<uuid:agent_id>/slack", N.ADMIN, "agent"),
    Route("GET", "insights", N.SIGN_IN),
    Route("GET", "audit", N.ADMIN),
    Route("GET", "audit.csv", N.ADMIN),
    Route("GET", "tasks/<uuid:pk>/trail", N.READ, "task"),
    Route("GET", "tasks/<uuid:pk>/holder", N.READ, "task"),
    Route("GET", "api/inbox", N.SIGN_IN),
    Route("GET", "inbox/review", N.SIGN_IN),
    Route("POST", "inbox/review/decide", N.SIGN_IN),
    Route("GET", "inbox/<uuid:pk>/pane", N.READ, "waiting"),
    Route("POST", "inbox/<uuid:pk>/decide", N.OPERATE, "approval"),
    Route("POST", "inbox/<uuid:pk>/answer", N.OPERATE, "waiting"),
    Route("POST", "inbox/<uuid:pk>/claim", N.OPERATE, "waiting"),
    Route("POST", "inbox/<uuid:pk>/release", N.OPERATE, "waiting"),
    Route("GET", "inbox/<uuid:pk>/people", N.OPERATE, "waiting"),
    Route("POST", "inbox/<uuid:pk>/assign", N.OPERATE, "waiting", {"username": "operator"}),
    Route("POST", "inbox/<uuid:pk>/dismiss", N.OPERATE, "uncertain"),
    Route("GET", "notes/<uuid:pk>", N.READ, "task"),
    Route("POST", "notes/<uuid:pk>/add", N.OPERATE, "task", {"text": "Classified"}),
    Route("GET", "settings/away", N.SIGN_IN),
    Route("POST", "settings/away/end", N.SIGN_IN),
    Route("GET", "approvals/<uuid:pk>", N.READ, "approval"),
    Route("POST", "approvals/<uuid:pk>/decide", N.OPERATE, "approval"),
    Route("POST", "approvals/<uuid:pk>/merge", N.OPERATE, "approval"),
    Route("POST", "approvals/<uuid:pk>/redeliver", N.OPERATE, "approval"),
    Route("POST", "agents/<uuid:pk>/start", N.OPERATE, "agent"),
    Route("POST", "entries/<int:pk>/form", N.OPERATE, "entry"),
    Route("POST", "entries/<int:pk>/answers", N.OPERATE, "entry"),
    Route("POST", "entries/<int:pk>/results", N.OPERATE, "entry"),
    Route("GET", PART, N.READ, "entry first"),
    Route("GET", f"{PART}/details", N.READ, "entry first"),
    Route("GET", f"{PART}/download", N.READ, "entry first"),
    Route("GET", f"{PART}/dialog", N.READ, "entry first"),
    Route("GET", f"{PART}/preview", N.READ, "entry first"),
    Route("GET", f"{PART}/text", N.READ, "entry first"),
    Route("GET", f"{PART}/diagrams/<slug:digest>", N.READ, "diagram first diagram_digest"),
    Route("GET", f"{PART}/pages", N.READ, "pdf first"),
    Route("POST", "conversations/<uuid:pk>/rename", N.OPERATE, "conversation", {"title": "New"}),
    Route("GET", SHARING, N.READ, "conversation"),
    Route("POST", f"{SHARING}/private", N.STARTER, "conversation", {"private": "false"}),
    Route("POST", f"{SHARING}/add", N.STARTER, "conversation"),
    Route("POST", f"{SHARING}/<int:share_id>/remove", N.STARTER, "conversation share"),
    Route("GET", "conversations/<uuid:pk>/open", N.ADMIN, "conversation"),
    Route("POST", "agents/<uuid:agent_id>/privacy", N.ADMIN, "agent"),
    Route("GET", "conversations/<uuid:pk>/files", N.READ, "conversation"),
    Route("GET", "conversations/<uuid:pk>/export.md", N.READ, "conversation"),
    Route("GET", "conversations/<uuid:pk>/export.json", N.READ, "conversation"),
    Route("GET", "", N.NOTHING),
    Route("GET", "login", N.NOTHING),
    Route("GET", "healthz", N.NOTHING),
    Route("GET", "inbox", N.SIGN_IN),
    Route("GET", "conversations", N.SIGN_IN),
    Route("GET", "tasks", N.SIGN_IN),
    Route("GET", "agents", N.SIGN_IN),
    Route("GET", "agents/connect", N.ADMIN),
    Route("POST", "agents/register", N.ADMIN, body={"name": "Mine"}),
    Route("GET", "agents/<uuid:agent_id>", N.READ, "agent"),
    Route("POST", "agents/<uuid:agent_id>/refresh", N.ADMIN, "agent"),
    Route("GET", "agents/<uuid:agent_id>/settings", N.ADMIN, "agent"),
    Route("POST", "agents/<uuid:agent_id>/token", N.ADMIN, "agent"),
    Route("POST", "agents/<uuid:agent_id>/discovery", N.ADMIN, "agent"),
    Route("POST", "agents/<uuid:agent_id>/file-encoding", N.ADMIN, "agent"),
    Route("GET", "agents/<uuid:agent_id>/quota", N.ADMIN, "agent"),
    Route("POST", "agents/<uuid:agent_id>/quota", N.ADMIN, "agent"),
    Route("GET", "agents/<uuid:agent_id>/policy", N.ADMIN, "agent"),
    Route("POST", "agents/<uuid:agent_id>/policy", N.ADMIN, "agent"),
    Route("GET", "agents/<uuid:agent_id>/rules", N.ADMIN, "agent"),
    Route("GET", "agents/<uuid:agent_id>/rules/new", N.ADMIN, "agent", {"tool": "refund"}),
    Route("GET", "agents/<uuid:agent_id>/rules/<int:pk>", N.ADMIN, "agent rule"),
    Route("POST", "agents/<uuid:agent_id>/rules/<int:pk>/move", N.ADMIN, "agent rule"),
    Route("POST", "agents/<uuid:agent_id>/rules/<int:pk>/remove", N.ADMIN, "agent rule"),
    Route("GET", "agents/<uuid:agent_id>/access", N.ADMIN, "agent"),
    Route("POST", "grants/<int:grant_id>/revoke", N.ADMIN, "grant"),
    Route("GET", "agents/<uuid:pk>/new", N.OPERATE, "agent"),
    Route("POST", "agents/<uuid:pk>/send", N.OPERATE, "agent", {"text": "Hi", "key": "k"}),
    Route("POST", "commands/<uuid:pk>/again", N.OPERATE, "command"),
    Route("POST", "commands/<uuid:pk>/withdraw", N.OPERATE, "command"),
    Route("GET", "conversations/<uuid:pk>", N.READ, "conversation"),
    Route("GET", "conversations/<uuid:pk>/earlier", N.READ, "conversation", {"before": 9}),
    Route("GET", "entries/<int:pk>/steps", N.READ, "activity", {"before": 9}),
    Route("GET", "tasks/<uuid:pk>", N.READ, "task"),
    Route("GET", "tasks/<uuid:pk>/earlier", N.READ, "task", {"before": 9}),
    Route("GET", "tasks/<uuid:pk>/events", N.READ, "task", {"after": 0}),
    Route("POST", "surfaces/<int:pk>/press", N.OPERATE, "surface"),
    Route("POST", "surfaces/<int:pk>/choose", N.OPERATE, "surface"),
    Route("POST", "tasks/<uuid:pk>/cancel", N.OPERATE, "task"),
    Route("POST", "tasks/<uuid:pk>/close", N.OPERATE, "task"),
    Route("POST", "tasks/<uuid:pk>/check", N.OPERATE, "task"),
    # These send everyone to the sign-in page, or refuse everyone.
    Route("GET", "setup", N.FIRST_ADMIN),
    Route("GET", "admin/login/", N.ADMIN),
    Route("GET", "admin/password_change/", N.ADMIN),
    Route("POST", "logout", N.TOKEN_OF_ITS_OWN),
    Route("POST", "admin/logout/", N.TOKEN_OF_ITS_OWN),
]

SOCKETS = {
    "ws/conversations/<uuid:conversation_id>": ("/ws/conversations/{conversation}", N.READ),
    "ws/tasks/<uuid:task_id>": ("/ws/tasks/{task}", N.READ),
    "ws/pulse": ("/ws/pulse", N.SIGN_IN),
    "<path:rest>": ("/ws/nothing", N.NOBODY),
    "": ("/", N.NOBODY),
}
