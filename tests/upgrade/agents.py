"""Agents that outlive the upgrade, and the parts that they send."""

import base64
import uuid

from tests.support.scripted import ScriptedAgent, task

FORMS = "https://extensions.allsrc.dev/agent-taskbay/structured-form/v1"
APPROVALS = "https://extensions.allsrc.dev/agent-taskbay/approval-request/v1"
A2UI = "https://a2ui.org/a2a-extension/a2ui/v0.9"
EXTENSIONS = [FORMS, APPROVALS, A2UI]


class CalledAgent(ScriptedAgent):
    """A first message opens a task in `state`, saying `parts`. A reply completes it.

    Each of `mishaps` takes one message in the agent's place. `messages` has all the others.
    """

    def __init__(self, state="completed", *parts, mishaps=()):
        extensions = [{"uri": uri} for uri in EXTENSIONS]
        capabilities = {"pushNotifications": True, "extensions": extensions}
        super().__init__(self._answer, capabilities=capabilities)
        self.tasks = {}
        self.messages = []
        self._opening = state, *parts
        self._mishaps = list(mishaps)

    @property
    def texts(self):
        return [message["parts"][0]["text"] for message in self.messages]

    @property
    def sends(self):
        return [call for call in self.calls if call.method == "SendMessage"]

    def move(self, task_id, state, *parts):
        self.tasks[task_id] = task(state, task_id) | {"status": status(state, *parts)}
        return self.tasks[task_id]

    def _answer(self, call):
        params = call.json["params"]
        match call.method:
            case "SendMessage" if self._mishaps:
                self._mishaps.pop(0)(call)
            case "SendMessage":
                self.messages.append(params["message"])
                if task_id := params["message"].get("taskId"):
                    call.result({"task": self.move(task_id, "completed", text("Done."))})
                else:
                    call.result({"task": self.move(uuid.uuid4().hex, *self._opening)})
            case "GetTask":
                call.result(self.tasks[params["id"]])
            case "CancelTask":
                call.result(self.move(params["id"], "canceled"))


def status(state, *parts):
    message = {"messageId": uuid.uuid4().hex, "role": "ROLE_AGENT", "parts": list(parts)}
    return {"state": f"TASK_STATE_{state.upper()}"} | ({"message": message} if parts else {})


def update(state, *parts, task_id="t1"):
    return {"statusUpdate": {"taskId": task_id, "status": status(state, *parts)}}


def artifact(name, *parts, append=False):
    content = {"artifactId": name, "name": name, "parts": list(parts)}
    return {"artifactUpdate": {"taskId": "t1", "artifact": content, "append": append}}


def text(content, **fields):
    return {"text": content, **fields}


def file(content, name, media_type="application/octet-stream"):
    return {"raw": base64.b64encode(content).decode(), "filename": name, "mediaType": media_type}


def form(title):
    properties = {"replicas": {"type": "integer", "title": "Replicas"}}
    data = {"title": title, "schema": {"type": "object", "properties": properties}}
    return {"data": data, "mediaType": "application/vnd.agent-taskbay.form+json"}


def approval_request(title, words):
    data = {"title": title, "risk": "high", "action": {"kind": "send_message", "text": words}}
    return {"data": data, "mediaType": "application/vnd.agent-taskbay.approval-request+json"}


def adk_call(name, args, **metadata):
    data = {"id": "call-1", "name": name, "args": args}
    return {"data": data, "metadata": {"adk_type": "function_call", **metadata}}


def drawing(data):
    return {"data": data, "mediaType": "application/a2ui+json"}


def surface(label, button):
    """An A2UI surface with one field, and a button that sends it as `value`."""
    value = {"path": "/value"}
    action = {"event": {"name": "send", "context": {"value": value}}}
    components = [
        {"id": "root", "component": "Column", "children": ["field", "button"]},
        {"id": "field", "component": "TextField", "label": label, "value": value},
        {"id": "button", "component": "Button", "child": "face", "action": action},
        {"id": "face", "component": "Text", "text": button},
    ]
    catalog = "https://a2ui.org/specification/v0_9/catalogs/basic/catalog.json"
    return drawing(
        [
            {"version": "v0.9", "createSurface": {"surfaceId": "s", "catalogId": catalog}},
            {"version": "v0.9", "updateComponents": {"surfaceId": "s", "components": components}},
        ]
    )


def tree(label, button):
    """The same as a component tree."""
    children = [
        {"type": "input", "name": "value", "label": label},
        {"type": "button", "label": button, "action": "send"},
    ]
    return drawing({"type": "card", "children": children})
