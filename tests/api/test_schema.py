"""Requests that schemathesis makes up from the OpenAPI document never get a 500."""

import base64
import hashlib
import itertools
import json

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis import GenerationMode

from taskbay.api.urls import api as described
from taskbay.protocol.extensions import APPROVAL
from tests.approvals.requests import request as approval_request
from tests.support.scripted import ScriptedAgent, status_update, task
from tests.tasks.events import artifact, status

OPERATIONS = [
    f"{method.upper()} {path}"
    for path, methods in described.get_openapi_schema(path_prefix="/api/")["paths"].items()
    for method in methods
]
FILE = b"A file to name"

# The fields that hold a URL which Taskbay would call. Those of a part are never fetched.
CALLED = {"cardUrl", "tokenUrl"}
OF_A_PART = {"url", "decodedOnceUrl"}


@pytest.fixture(scope="module")
def mock():
    """The one address that the server is ever given."""

    def answer(call):
        if call.path == "/rpc":
            return call.result({"task": task("completed")})
        call.reply({"access_token": "token", "token_type": "Bearer"})

    agent = ScriptedAgent(answer)
    yield agent
    agent.stop()


@pytest.fixture(scope="module")
def server(new_server, mock):
    with new_server(TASKBAY_SENDS_PER_MINUTE=100_000) as server:
        server.create_user("colleague", "admin")
        yield server.start()


@pytest.fixture(scope="module")
def document(server):
    return server.api.read("/api/openapi.json")


@pytest.fixture(scope="module")
def schema(document):
    return schemathesis.openapi.from_dict(document)


def real_objects(api, mock, operation):
    """What an operation's path can name, and the token to call it with."""
    program = api.connect(name="Program", extensions=[APPROVAL])
    by_webhook = "/api/webhooks/" in operation
    agent = program if by_webhook else api.connect(mock.url)
    file = artifact({"raw": base64.b64encode(FILE).decode(), "filename": "file.txt"})
    (asking,) = api.webhook(program, [file, status("input-required", approval_request())])["tasks"]
    names = {
        "agent_id": agent["id"],
        "task_id": asking["id"],
        "conversation_id": asking["conversationId"],
        "approval_id": api.read("/api/approvals", taskId=asking["id"])["items"][0]["id"],
        "digest": hashlib.sha256(FILE).hexdigest(),
        "entry_id": 1,  # The server's first.
        "form": "parts",
    }
    if "{grant_id}" in operation:
        names["grant_id"] = api.grant(agent, "admin")["id"]
    if "{rule_id}" in operation:
        rule = {"name": "Never", "when": "false", "then": "ask"}
        names["rule_id"] = api.post(f"/api/agents/{agent['id']}/rules", json=rule).json()["id"]
    if "{webhook_id}" in operation:
        hooks = f"/api/agents/{agent['id']}/webhooks"
        names["webhook_id"] = api.post(hooks, json={"url": mock.url}).json()["id"]
        names["delivery_id"] = api.post(f"{hooks}/{names['webhook_id']}/test").json()["id"]
    if "/shares" in operation:
        names["conversation_id"] = api.command(agent, text="Hi", private=True)["conversationId"]
    if "{share_id}" in operation:
        shares = f"/api/conversations/{names['conversation_id']}/shares"
        names["share_id"] = api.post(shares, json={"username": "colleague"}).json()["id"]
    if "{command_id}" in operation:
        names["command_id"] = api.settled(api.command(agent, text="Hi"))["id"]
    if operation.endswith("/events"):  # Only a finished task's stream ends.
        names["task_id"] = api.webhook(program, status_update("completed"))["tasks"][0]["id"]
    return names, program["webhookToken"] if by_webhook else api.token


def aimed_at(url, value):
    """The value, with every URL that Taskbay would call replaced."""
    if isinstance(value, list):
        return [aimed_at(url, item) for item in value]
    if not isinstance(value, dict):
        return value
    return {k: url if k in CALLED and v else aimed_at(url, v) for k, v in value.items()}


def test_every_url_that_a_request_can_hold_is_known(document):
    """A new one must join `CALLED`, unless it is never fetched."""

    def names(value):
        if isinstance(value, dict):
            if "$ref" in value:
                yield from names(document["components"]["schemas"][value["$ref"].split("/")[-1]])
            yield from value.get("properties", ())
            yield from (each["name"] for each in value.get("parameters", ()))
            value = [each for key, each in value.items() if key != "responses"]
        if isinstance(value, list):
            for each in value:
                yield from names(each)

    found = {name for name in names(document["paths"]) if "url" in name.lower()}
    assert found == CALLED | OF_A_PART


@pytest.mark.parametrize("operation", OPERATIONS)
def test_no_generated_request_gets_a_server_error(server, mock, schema, operation):
    method, path = operation.split()
    names, token = real_objects(server.api, mock, operation)
    turns, statuses = itertools.count(), set()

    def send(case):
        if next(turns) % 5 != 4:  # The rest name what does not exist.
            case.path_parameters = {name: names[name] for name in case.path_parameters}
        if isinstance(case.query, dict) and "wait" in case.query:
            case.query["wait"] = 0.01
        if path.endswith("/task") and not statuses:
            case.query = {"remoteId": "t"}
        # Raw bytes would get past the replacement of URLs.
        if isinstance(case.body, bytes):
            case.body = json.dumps(case.body.decode("latin-1"))
        case.body = aimed_at(mock.url, case.body)
        # A body's own `url`, unlike a part's, is an agent's or an outgoing webhook's.
        if isinstance(case.body, dict) and case.body.get("url"):
            case.body["url"] = mock.url
        response = case.call(
            base_url=server.url,
            headers={"Authorization": f"Bearer {token}"},
            allow_redirects=False,
            timeout=60,
        )
        assert response.status_code < 500, f"{case!r}: {response.text}"
        statuses.add(response.status_code)

    for mode in GenerationMode:
        if (
            mode is GenerationMode.NEGATIVE
            and "{" not in path
            and not _takes_input(schema[path][method])
        ):
            continue
        examples = settings(
            max_examples=30 if schema[path][method].body else 8,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        examples(given(schema[path][method].as_strategy(generation_mode=mode))(send))()
    assert statuses - {401, 404}, "No request got as far as the operation itself."


def _takes_input(operation):
    return bool(operation.body or operation.query)
