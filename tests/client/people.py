"""A program that was registered with only a name, and the person at the other end."""

import httpx

from taskbay_client import Desk
from tests.approvals.requests import post_decision
from tests.support.api import body_of, text_of


class Crash(BaseException):
    pass


class Program:
    def __init__(self, server):
        self.api, self.agent = server.api, server.api.connect(name="Deploys")
        self.url = f"{server.url}/api/webhooks/a2a/{self.agent['id']}"
        self.token = self.agent["webhookToken"]
        self.env = {"TASKBAY_WEBHOOK_URL": self.url, "TASKBAY_WEBHOOK_TOKEN": self.token}

    def desk(self, person=None, kind=Desk, **options):
        """`person` acts as soon as a request waits. Without one, none may wait."""

        def on_waiting(url):
            assert person, "Someone was asked."
            person()

        return kind(self.url, self.token, on_waiting=on_waiting, **options)

    def tasks(self, state=""):
        return self.api.read("/api/tasks", agentId=self.agent["id"], state=state)["items"]

    def waiting(self):
        path = f"/api/tasks?agentId={self.agent['id']}&state=TASK_STATE_INPUT_REQUIRED"
        return self.api.wait_until(path, lambda page: page["items"])["items"][0]

    def approval(self):
        path = f"/api/approvals?agentId={self.agent['id']}&status=pending"
        return self.api.wait_until(path, lambda page: page["items"])["items"][0]

    def ending(self):
        """The newest task's state, and the last thing said in it."""
        task = self.api.read(f"/api/tasks/{self.tasks()[0]['id']}")
        return task["state"].removeprefix("TASK_STATE_").lower(), text_of(task["messages"][-1])

    def say(self, text=None, *parts):
        said = {"text": text} if text else {"parts": parts}
        self.api.command(self.agent, taskId=self.waiting()["id"], **said)

    def decide(self, outcome="approve", **fields):
        body_of(post_decision(self.api, self.approval(), outcome, **fields), 201)

    def edit_call(self, **changes):
        (call,) = self.approval()["action"]["calls"]
        self.decide("edit", action={"calls": [call | changes]})

    def close(self):
        body_of(self.api.post(f"/api/tasks/{self.tasks()[0]['id']}/close"))


class Meddler(httpx.HTTPTransport):
    """The real connection, through `meddle(request, send)`."""

    def __init__(self, meddle):
        super().__init__(limits=httpx.Limits(max_keepalive_connections=0))
        self.meddle = meddle

    def handle_request(self, request):
        def send():
            response = httpx.HTTPTransport.handle_request(self, request)
            response.read()
            return httpx.Response(response.status_code, content=response.content)

        return self.meddle(request, send)


def dying_at(words):
    """A transport for a process that is killed just before it sends these words."""
    dead = []

    def meddle(request, send):
        if dead or words in f"{request.url} {request.content}":
            dead.append(True)
            raise Crash
        return send()

    return Meddler(meddle)
