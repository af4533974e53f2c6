import uuid

import httpx

from tests.support.waiting import PATIENCE, wait_for


def body_of(response, status=200):
    assert response.status_code == status, f"{response.url}: {response.status_code} {response.text}"
    return response.json()


def text_of(*holders):
    """The text in messages or artifacts."""
    return "".join(part.get("text", "") for holder in holders for part in holder["parts"])


class Api(httpx.Client):
    """The REST API as one user. The named methods assert success; `get` and `post` do not."""

    def __init__(self, url, token):
        super().__init__(
            base_url=url,
            headers={"Authorization": f"Bearer {token}"},
            timeout=PATIENCE,
            trust_env=False,
            limits=httpx.Limits(max_keepalive_connections=0),  # Servers get restarted.
        )
        self.token = token

    def read(self, path, **params):
        return body_of(self.get(path, params=params or None))

    def connect(self, card_url=None, **fields):
        """Connect the agent at a URL or, given `name=`, one that only calls the webhook."""
        body = {"cardUrl": card_url, **fields} if card_url else fields
        return body_of(self.post("/api/agents", json=body), 201)

    def grant(self, agent, username, level="operate", **fields):
        body = {"username": username, "level": level, **fields}
        return body_of(self.post(f"/api/agents/{agent['id']}/grants", json=body), 201)

    def command(self, agent, **body):
        headers = {"Idempotency-Key": str(uuid.uuid4())}
        path = f"/api/agents/{agent['id']}/commands"
        return body_of(self.post(path, json=body, headers=headers), 202)

    def cancel(self, agent, task):
        return self.command(agent, action="cancel", taskId=task["id"])

    def webhook(self, agent, events):
        headers = {"Authorization": f"Bearer {agent['webhookToken']}"}
        return body_of(self.post(f"/api/webhooks/a2a/{agent['id']}", json=events, headers=headers))

    def settled(self, command):
        """The command, once the relay is done with it."""
        path = f"/api/commands/{command['id']}"
        return self.wait_until(path, lambda it: it["status"] not in ("pending", "dispatching"))

    def start(self, agent, text, **fields):
        """Send text, and return the task that it went to."""
        command = self.settled(self.command(agent, text=text, **fields))
        assert command["status"] == "succeeded", command
        return self.read(f"/api/tasks/{command['taskId']}")

    def wait_for_state(self, task, state):
        """The task, once it is in a state such as `completed` or `input_required`."""
        wanted = f"TASK_STATE_{state.upper()}"
        return self.wait_until(f"/api/tasks/{task['id']}", lambda it: it["state"] == wanted)

    def wait_until(self, path, condition):
        return wait_for(
            lambda: condition(found := self.read(path)) and found,
            lambda: f"{path}, which is {self.get(path).text[:3000]}",
        )
