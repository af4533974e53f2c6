"""Real objects for the parameters of an operation's path, and a body that it accepts."""

import base64
import hashlib
import itertools
from functools import cached_property
from types import SimpleNamespace

from taskbay.protocol.extensions import A2UI, APPROVAL, FORM, FORM_TYPE
from tests.a2ui.messages import at, button, c, column, create, part
from tests.approvals.requests import SHIP
from tests.approvals.requests import request as approval_request
from tests.slack.presses import APP_TOKEN, BOT_TOKEN, CHANNEL
from tests.support.api import body_of
from tests.support.server import PASSWORD
from tests.support.visitor import Visitor
from tests.tasks.events import artifact, status

FILE = b"A file to name"
NOTE_FORM = {"schema": {"type": "object", "properties": {"note": {"type": "string"}}}}
RULE = {"name": "Never", "when": "false", "then": "ask"}
SLACK_TOKENS = {"botToken": BOT_TOKEN, "appToken": APP_TOKEN}
_LONG_RUNNING = {"adk_type": "function_call", "adk_is_long_running": True}
_numbers = itertools.count()


class Samples:
    """Each is made when it is first asked for. A path's parameter is the attribute of its name."""

    entry_id = 1  # The server's first.
    form = "parts"

    def __init__(self, api, mock, operation):
        self.api, self.mock, self.operation = api, mock, operation
        self.path = operation["path"]
        if "slack" in self.path:
            body_of(api.put("/api/slack", json=SLACK_TOKENS))

    @property
    def token(self):
        return self.program["webhookToken"] if "/webhooks/a2a/" in self.path else self.api.token

    def body(self):
        """What the operation requires, with a new name where one must be unique."""
        match self.operation["operationId"]:
            case "connect_agent" | "add_team":
                return {"name": f"Sample {next(_numbers)}"}
            case "add_user":
                return self._new_user()
            case "put_credentials":
                return {"scheme": "apiKey", "secret": "s"}
            case "give_grant":
                return {"username": "admin", "level": "read"}
            case "submit_command" | "add_note" | "add_approval_note":
                return {"text": "Hi"}
            case "decide":
                return {"outcome": "edit", "expectedRevision": 1, "action": SHIP}
            case "decide_many":
                seen = {"id": Samples(self.api, self.mock, self.operation).approval_id}
                return {"items": [seen | {"expectedRevision": 1}], "outcome": "approve"}
            case "add_rule" | "preview_rule":
                return RULE
            case "put_away":
                return {"until": "2999-01-01T00:00:00Z"}
            case "put_assignment" | "put_command_assignment":
                return {"username": "admin"}
            case "add_outgoing_webhook":
                return {"url": self.mock.url}
            case "add_token" | "add_token_for":
                return {"label": "Sample"}
            case "change_password":
                return {"currentPassword": PASSWORD, "newPassword": PASSWORD}
            case "put_sign_in_policy":
                return {"secondFactor": "off"}
            case "install_slack":
                return SLACK_TOKENS
            case "put_slack_channel":
                return {"channel": CHANNEL}
            case "start_with_form":
                return {"values": {"note": "Hi"}}
            case "answer_form":
                return {"questionId": self._question_id(), "values": {"note": "Hi"}}
            case "supply_results":
                return {"questionId": self._question_id(), "results": {"call": "Done"}}
            case "press_button":
                (field,), (send,) = self.surface["fields"], self.surface["buttons"]
                seen = {"button": send["id"], "occasion": self.surface["occasion"]}
                return seen | {"values": {field["id"]: "Hi"}}
        return {}

    @cached_property
    def program(self):
        return self.api.connect(name="Program", extensions=[APPROVAL, FORM, A2UI[0]])

    @cached_property
    def agent(self):
        return self.program if "/webhooks/a2a/" in self.path else self.api.connect(self.mock.url)

    @cached_property
    def task(self):
        field = c("note", "TextField", label="Note", value=at("/note"))
        drawing = part([create(), column(field, *button("send", "Send", {"note": at("/note")}))])
        asked = {
            "form": {"data": NOTE_FORM, "mediaType": FORM_TYPE},
            "tool-results": {"data": {"id": "call", "name": "ask"}, "metadata": _LONG_RUNNING},
            **dict.fromkeys(["surfaces", "press", "choose"], drawing),
        }.get(last := self.path.rpartition("/")[2], approval_request())
        state = "completed" if last == "events" else "input-required"  # Or the stream would go on.
        file = artifact({"raw": base64.b64encode(FILE).decode(), "filename": "file.txt"})
        return self.api.webhook(self.program, [file, status(state, asked)])["tasks"][0]

    @cached_property
    def surface(self):
        return self._first(f"/api/conversations/{self.task['conversationId']}/surfaces")

    @property
    def agent_id(self):
        return self.agent["id"]

    @property
    def task_id(self):
        return self.task["id"]

    @property
    def surface_id(self):
        return self.surface["id"]

    @property
    def digest(self):
        return self.task and hashlib.sha256(FILE).hexdigest()

    @cached_property
    def conversation_id(self):
        if "/shares" in self.path:
            return self.api.command(self.agent, text="Hi", private=True)["conversationId"]
        return self.task["conversationId"]

    @cached_property
    def approval_id(self):
        return self._first(f"/api/approvals?taskId={self.task_id}")["id"]

    @cached_property
    def notification_id(self):
        return self.task and self._first("/api/notifications")["id"]

    @cached_property
    def command_id(self):
        return self.api.settled(self.api.command(self.agent, text="Hi"))["id"]

    @cached_property
    def grant_id(self):
        return self.api.grant(self.agent, "admin")["id"]

    @cached_property
    def rule_id(self):
        return self._add(f"/api/agents/{self.agent_id}/rules", RULE)

    @cached_property
    def share_id(self):
        self._add("/api/users", colleague := self._new_user() | {"role": "admin"})
        shares = f"/api/conversations/{self.conversation_id}/shares"
        return self._add(shares, {"username": colleague["username"]})

    @cached_property
    def user_id(self):
        return self._add("/api/users", self._new_user())

    @cached_property
    def session_id(self):
        with Visitor(SimpleNamespace(url=self.api.base_url)) as visitor:
            visitor.sign_in()
        return self._first("/api/me/sessions")["id"]

    @cached_property
    def invitation_id(self):
        return self._add("/api/invitations", {})

    @cached_property
    def team_id(self):
        return self._add("/api/teams", {"name": f"Sample {next(_numbers)}"})

    @cached_property
    def token_id(self):
        holder = f"users/{self.user_id}" if "/users/" in self.path else "me"
        return self._add(f"/api/{holder}/tokens", {"label": "Sample"})

    @cached_property
    def channel_id(self):
        return self._add(f"/api/agents/{self.agent_id}/channels", {"url": self.mock.url})

    @cached_property
    def webhook_id(self):
        return self._add(f"/api/agents/{self.agent_id}/webhooks", {"url": self.mock.url})

    @cached_property
    def delivery_id(self):
        test = f"/api/agents/{self.agent_id}/webhooks/{self.webhook_id}/test"
        return body_of(self.api.post(test))["id"]

    def _new_user(self):
        return {"username": f"sample-{next(_numbers)}", "password": PASSWORD}

    def _question_id(self):
        return self.api.read(f"/api/tasks/{self.task_id}")["question"]["id"]

    def _add(self, path, body):
        return body_of(self.api.post(path, json=body), 201)["id"]

    def _first(self, path):
        return self.api.wait_until(path, lambda page: page["items"])["items"][0]
