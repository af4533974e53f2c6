from django.test import Client

from taskbay.accounts.tokens import issue_token
from taskbay.audit.models import Record
from taskbay.protocol import exactjson
from tests.support.api import body_of


def refusal(response, status):
    """The message of an error, which must have the promised shape."""
    body = body_of(response, status)
    assert list(body) == ["error"]
    assert list(body["error"]) == ["code", "message"]
    return body["error"]["message"]


def artifact(*parts, task_id="t1"):
    content = {"artifactId": "result", "parts": list(parts)}
    return {"artifactUpdate": {"taskId": task_id, "artifact": content}}


class Caller:
    """The API as one user, in this process. Each call asserts the status, and returns the JSON."""

    def __init__(self, user):
        self.client = Client(headers={"Authorization": f"Bearer {issue_token(user)}"})

    def __call__(self, route, body=None, status=200, *, key=""):
        method, path = route.split()
        content = "" if body is None else exactjson.dumps(body)
        response = self.client.generic(
            method, f"/api{path}", content, "application/json", headers={"Idempotency-Key": key}
        )
        assert response.status_code == status, response.content
        return exactjson.loads(response.text) if response.content else None

    def refused(self, route, body=None, status=400, **options):
        """The message of the error."""
        return self(route, body, status, **options)["error"]["message"]

    def items(self, path):
        return self(f"GET {path}")["items"]


def audited(action):
    """The actor and the detail of each record of an action, oldest first."""
    return list(Record.objects.filter(action=action).order_by("pk").values_list("actor", "detail"))
