import json
import re
import uuid

import pytest
from django.test import Client

from taskbay.accounts.tokens import issue_token
from taskbay.agents import registry
from tests.api.wire import refusal
from tests.support.api import body_of

JSON = "application/json"


def test_a_stranger_is_told_how_to_authenticate(client, db):
    response = client.get("/api/me")
    assert response.status_code == 401
    assert response["WWW-Authenticate"] == "Bearer"
    assert response.json()["error"]["code"] == "unauthenticated"


@pytest.mark.parametrize("header", ["Bearer wrong", "Bearer", "bearer \x00\xff"])
def test_a_wrong_token_is_refused_beside_a_valid_session(admin_client, header):
    assert admin_client.get("/api/me").json()["username"] == "admin"
    assert admin_client.get("/api/me", headers={"Authorization": header}).status_code == 401


def test_a_session_needs_its_csrf_token_and_an_api_token_does_not(admin):
    client = Client(enforce_csrf_checks=True)
    client.force_login(admin)
    client.cookies["csrftoken"] = "a" * 32

    def post(**headers):
        return client.post("/api/agents", {"name": "Build"}, JSON, headers=headers)

    assert post().json()["error"]["code"] == "csrf_failed"
    assert post(X_CSRFToken="a" * 32, Origin="https://elsewhere.example").status_code == 403
    assert post(X_CSRFToken="a" * 32).status_code == 201
    assert post(Authorization=f"Bearer {issue_token(admin)}").status_code == 201


@pytest.mark.parametrize("path", ["", "nothing", "docs", "tasks/7", "tasks/%00", "artifacts/%00"])
def test_an_unknown_path_is_a_json_404(api, path):
    refusal(api.get(f"/api/{path}"), 404)


@pytest.mark.parametrize(
    ("path", "allowed"), [("agents", "GET, POST"), (f"webhooks/a2a/{uuid.UUID(int=1)}", "POST")]
)
def test_a_wrong_method_is_a_json_405(api, path, allowed):
    response = api.delete(f"/api/{path}")
    assert allowed in refusal(response, 405)
    assert response.headers["Allow"] == allowed


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"", "The body is required"),
        (b"[]", "The body must be an object"),
        (b"{", "Not valid JSON"),
        (b'{"name": "\xff"}', "UTF-8"),
        (b"[" * 100_000, "128 levels"),
        (b'{"name": 7}', "name"),
        (b'{"cardURL": "x"}', "cardURL is not a known field"),
        (b'{"\\ud83d": 1}', "surrogate"),
        (b'{"name": "x", "extensions": [1]}', "extensions[0]"),
        (b'{"cardUrl": "x", "credentials": {"scheme": "bearer"}}', "credentials.secret"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_body_is_refused_with_its_cause(api, content, said):
    assert said in refusal(api.post("/api/agents", content=content), 400)


@pytest.mark.parametrize(
    "query", ["cursor=%00", "cursor=a:b", "cursor=%ED%A0%BD", "limit=0", "limit=201", "agentId=%00"]
)
def test_a_bad_parameter_is_named(api, query):
    assert query.partition("=")[0] in refusal(api.get(f"/api/tasks?{query}"), 400)


def test_a_list_costs_the_same_queries_however_long(admin_client, django_assert_num_queries):
    for number in range(5):
        registry.connect(registry.webhook_agent(f"Agent {number}"))
    with django_assert_num_queries(3):  # The session, the user and the page.
        assert len(admin_client.get("/api/agents").json()["items"]) == 5


def test_openapi_describes_bodies_answers_and_errors(api):
    document = body_of(api.get("/api/openapi.json"))
    schemas = document["components"]["schemas"]
    named = set(re.findall(r'"\$ref": "([^"]+)"', json.dumps(document)))
    assert named <= {f"#/components/schemas/{name}" for name in schemas}

    operations = [each for path in document["paths"].values() for each in path.values()]
    assert len({each["operationId"] for each in operations}) == len(operations)
    assert all("401" in each["responses"] for each in operations)
    assert "requestBody" in document["paths"]["/api/webhooks/a2a/{agent_id}"]["post"]
    assert {"remoteId", "messages", "artifacts"} <= set(schemas["TaskDetail"]["required"])
    assert {"text", "data", "raw", "url", "mediaType"} <= set(schemas["Part"]["properties"])
    assert schemas["Message"]["properties"]["parts"]["items"]["$ref"].endswith("/Part")
    assert schemas["Me"]["properties"]["role"]["enum"] == ["admin", "operator", "viewer"]
    assert schemas["Role"]["enum"] == ["ROLE_USER", "ROLE_AGENT"]
