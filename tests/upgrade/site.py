"""One installation as its people use it: over HTTP and by commands, whichever program runs it."""

import hashlib
import json
import re
from collections import defaultdict
from contextlib import ExitStack

from bs4 import BeautifulSoup

from tests.support import cluster
from tests.support.api import Api, body_of
from tests.support.scripted import ScriptedAgent
from tests.support.server import PASSWORD
from tests.support.sockets import signed_in
from tests.upgrade.agents import EXTENSIONS, file

USERS = {"admin": "admin", "olga": "operator", "vera": "viewer"}


class Site(ExitStack):
    """`apis` and `sessions` have a client for each of `USERS`. `api` and `session` are admin's."""

    def __init__(self, server, provider):
        super().__init__()
        self.server = server
        self.provider = provider
        self.apis, self.sessions = {}, {}
        self.words = defaultdict(list)
        self.files = {}
        self.commands = []

    def open(self):
        """Set the store up as a new operator would, and start serving it."""
        self.migrate()
        self.run("user", "add", "admin", "--role", "admin", "--password-stdin", stdin=PASSWORD)
        self.server.start()
        for name, role in USERS.items():
            if name != "admin":
                passwords = {"password1": PASSWORD, "password2": PASSWORD}
                self.post("/admin/accounts/user/add/", username=name, role=role, **passwords)
            session = self.sessions[name] = self.enter_context(signed_in(self.server, name))
            page = session.post("/settings/tokens", data={"label": "Scripts"})
            token = re.search(r"\btb\w*_[\w-]{43}", page.text)[0]
            self.apis[name] = self.enter_context(Api(self.server.url, token))

    @property
    def api(self):
        return self.apis["admin"]

    @property
    def session(self):
        return self.sessions["admin"]

    def run(self, *arguments, **options):
        result = self.server.run(*arguments, **options)
        assert result.returncode == 0, result.stderr

    def migrate(self):
        """An embedded store is left to migrate by itself, as the manual says it does."""
        if cluster.ENABLED:
            self.run("migrate")

    # What must be there after the upgrade

    def expect(self, page, *words):
        """The page, or a task's conversation, shows these words to the admin."""
        self.words[page if isinstance(page, str) else page_of(page)] += words

    def file(self, content, *naming):
        """A file part, whose bytes must download."""
        self.files[f"/api/artifacts/{hashlib.sha256(content).hexdigest()}"] = content
        return file(content, *naming)

    # Agents

    def host(self, remote):
        self.callback(remote.stop)
        return remote

    def connect(self, remote, **fields):
        return self.api.connect(self.host(remote).url, **fields)

    def program(self, name):
        """An agent that only calls the webhook."""
        return self.api.connect(name=name, extensions=EXTENSIONS)

    def report(self, agent, *events, key=""):
        """Returns the events' task. They go as ASCII, which can carry a lone surrogate."""
        headers = as_agent(agent) | {"Idempotency-Key": key}
        answer = self.api.post(webhook_of(agent), content=json.dumps(events), headers=headers)
        return self.api.read(f"/api/tasks/{body_of(answer)['tasks'][0]['id']}")

    def collect(self, agent):
        """Every command that a program has been sent."""
        answer = self.api.get(f"{webhook_of(agent)}/commands", headers=as_agent(agent))
        return body_of(answer)["items"]

    def channel(self, agent):
        """Add a channel for an agent's notifications, and return its far end."""
        hook = self.host(ScriptedAgent(lambda call: call.reply({})))
        self.post(f"/agents/{agent['id']}/channels", url=f"{hook.url}/secret-path")
        return hook

    # People

    def send(self, agent, words, **fields):
        """Returns the command at once, whatever becomes of it."""
        self.commands.append(command := self.api.command(agent, text=words, **fields))
        return command

    def approval_of(self, task):
        path = f"/api/approvals?taskId={task['id']}"
        return self.api.wait_until(path, lambda page: page["items"])["items"][0]

    def decide(self, task, outcome, *, by="admin", key="", **fields):
        path = f"/api/approvals/{self.approval_of(task)['id']}/decisions"
        body = {"outcome": outcome, "expectedRevision": 1, **fields}
        return body_of(self.apis[by].post(path, json=body, headers={"Idempotency-Key": key}), 201)

    def page(self, path, *, by="admin"):
        response = self.sessions[by].get(path)
        assert response.status_code == 200, f"{path}: {response.status_code}"
        return BeautifulSoup(response.text, "html.parser")

    def post(self, path, *, by="admin", **data):
        """A form that is refused comes back with 200."""
        response = self.sessions[by].post(path, data=data)
        assert response.status_code in (204, 302), f"{path}: {response.status_code} {response.text}"

    def fill_in(self, task, label, value, button):
        """Type into a field that an agent asked with, and press its button, as htmx would."""
        page = self.page(page_of(task))
        caption = next(each for each in page("label") if each.text.strip().startswith(label))
        form = caption.find_parent("form")
        pressed = next(each for each in form("button") if each.text.strip() == button)
        controls = [*form("input", type="hidden"), pressed]
        data = {each["name"]: each.get("value", "") for each in controls if each.get("name")}
        data |= json.loads(form.get("hx-vals", "{}"))
        data[form.find(id=caption["for"])["name"]] = value
        response = self.session.post(form["hx-post"], data=data, headers={"HX-Request": "true"})
        assert response.is_success, response.text

    def choices(self, path, name):
        """The values of a list in one of Django admin's forms, by their labels."""
        options = self.page(path).select(f"select[name={name}] option")
        return {option.text: option["value"] for option in options}


def page_of(task):
    return f"/conversations/{task['conversationId']}"


def webhook_of(agent):
    return f"/api/webhooks/a2a/{agent['id']}"


def as_agent(agent):
    return {"Authorization": f"Bearer {agent['webhookToken']}"}
