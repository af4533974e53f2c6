"""No request that is made up from the OpenAPI document gets a 500.

Schemathesis finds what parsing misses, which is the same on both profiles. What a database
refuses is known, so each field gets those values in turn, on both.

`TASKBAY_TEST_EXAMPLES=200` runs schemathesis for longer.
"""

import itertools
import json
import os
import re
from urllib.parse import quote, urlencode

import httpx
import pytest
import requests
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis import GenerationMode

from taskbay.api.urls import api as described
from taskbay.protocol.extensions import FORM
from tests.api.samples import NOTE_FORM, Samples
from tests.slack.server import Slack
from tests.support.scripted import ScriptedAgent, task

DOCUMENT = json.loads(json.dumps(described.get_openapi_schema(path_prefix="/api/")))
OPERATIONS = {
    f"{method.upper()} {path}": operation | {"path": path}
    for path, methods in DOCUMENT["paths"].items()
    for method, operation in methods.items()
}
EXAMPLES = int(os.environ.get("TASKBAY_TEST_EXAMPLES", 10))
# These store what lies deep in a body, where only schemathesis goes.
NESTED = {"POST /api/webhooks/a2a/{agent_id}", "POST /api/agents/{agent_id}/commands"}
# The fields that hold an address which Taskbay would call. Those of a part are never fetched.
CALLED = {"url", "cardUrl", "tokenUrl", "origin"}
OF_A_PART = {"url", "decodedOnceUrl"}
# The admin who makes the requests, and their token, must outlast them.
OWN = {"user_id", "token_id"}
# After one of these has succeeded, the next request needs a new question.
ANSWERING = ("/form", "/tool-results", "/press", "/decisions")
AWKWARD = {"string": ["a\0b", "a\ud83d", "é" * 1900], "integer": [2**31, 10**30]}


@pytest.fixture(scope="module")
def mock():
    """The one address that the server is ever given."""

    def answer(call):
        if call.path == "/rpc":
            return call.result({"task": task("completed")})
        call.reply({"access_token": "token", "token_type": "Bearer"})

    offering = {"uri": FORM, "params": {"startForm": NOTE_FORM}}
    agent = ScriptedAgent(answer, capabilities={"extensions": [offering]})
    yield agent
    agent.stop()


@pytest.fixture(scope="module")
def server(new_server, mock):
    with (
        Slack() as slack,
        new_server(
            TASKBAY_SENDS_PER_MINUTE=100_000, TASKBAY_SLACK_API_URL=slack.url, no_proxy="127.0.0.1"
        ) as server,
    ):
        yield server.start()


@pytest.fixture(scope="module")
def schema():
    return schemathesis.openapi.from_dict(DOCUMENT)


@pytest.fixture(scope="module")
def session():
    with requests.Session() as session:
        session.trust_env = False
        yield session


def resolved(schema):
    """A schema without its reference, and without the choice of null."""
    schema = next((each for each in schema.get("anyOf", ()) if each != {"type": "null"}), schema)
    name = schema.get("$ref", "").rpartition("/")[2]
    return DOCUMENT["components"]["schemas"][name] if name else schema


def aimed_at(url, value):
    """The value, with every address that Taskbay would call replaced."""
    if isinstance(value, list):
        return [aimed_at(url, item) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        name: url if name in CALLED and each else each if name == "parts" else aimed_at(url, each)
        for name, each in value.items()
    }


def test_every_address_that_a_request_can_hold_is_known():
    """A new one must join `CALLED`, unless it is never fetched."""

    def names(value):
        if isinstance(value, dict):
            if "$ref" in value:
                yield from names(resolved(value))
            yield from value.get("properties", ())
            yield from (each["name"] for each in value.get("parameters", ()))
            value = [each for key, each in value.items() if key != "responses"]
        if isinstance(value, list):
            for each in value:
                yield from names(each)

    found = {name for name in names(DOCUMENT["paths"]) if re.search("(?i)url|origin$|host", name)}
    assert found == CALLED | OF_A_PART


@pytest.mark.parametrize(
    "name",
    [pytest.param(it, marks=() if it in NESTED else pytest.mark.one_profile) for it in OPERATIONS],
)
def test_no_generated_request_gets_a_server_error(server, mock, schema, session, name):
    method, path = name.split()
    operation, samples = schema[path][method], Samples(server.api, mock, OPERATIONS[name])
    turns, sent, statuses = itertools.count(), set(), set()

    def send(case):
        named = case.path_parameters or {}
        is_own = any(str(named.get(each)).lstrip("0") == "1" for each in OWN)
        if next(turns) % 5 != 4 or is_own:  # The rest name what does not exist.
            case.path_parameters = {each: getattr(samples, each) for each in named}
        if isinstance(case.query, dict) and "wait" in case.query:
            case.query["wait"] = 0.01
        if path.endswith("/task") and not statuses:
            case.query = {"remoteId": samples.task["remoteId"]}
        # Raw bytes would get past the replacement of addresses.
        if isinstance(case.body, bytes):
            case.body = json.dumps(case.body.decode("latin-1"))
        case.body = aimed_at(mock.url, case.body)
        if (request := repr((case.path_parameters, case.query, case.headers, case.body))) in sent:
            return
        sent.add(request)
        response = case.call(
            base_url=server.url,
            session=session,
            headers={"Authorization": f"Bearer {samples.token}"},
            allow_redirects=False,
            timeout=60,
        )
        assert response.status_code < 500, f"{case!r}: {response.text}"
        statuses.add(response.status_code)

    most = 3 * EXAMPLES if name in NESTED else EXAMPLES
    takes_input = operation.body or operation.query
    for mode in GenerationMode if takes_input or "{" in path else [GenerationMode.POSITIVE]:
        examples = settings(
            max_examples=most if operation.body else most // 2,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        examples(given(operation.as_strategy(generation_mode=mode))(send))()
    assert statuses - {401, 404}, "No request got as far as the operation itself."


def awkward_values(schema, sample=None):
    schema = resolved(schema)
    if schema.keys() & {"enum", "const"} or schema.get("format") == "uuid":
        return []
    match schema.get("type"):
        case "array":
            return [[each] for each in awkward_values(schema["items"])]
        case "object" if sample:
            return [sample | {key: each} for key in sample for each in AWKWARD["string"]]
    return AWKWARD.get(schema.get("type"), [])


def awkward_requests(operation, sample, address):
    """What to put in the path, the query and the body: each time, one awkward value."""
    for each in operation.get("parameters", ()):
        if each["in"] != "header" and each["name"] not in ("cursor", "limit", "wait"):
            for value in awkward_values(each["schema"]):
                yield {each["in"]: {each["name"]: value}}
    content = operation.get("requestBody", {}).get("content", {})
    body = resolved(content["application/json"]["schema"]) if content else {}
    for field, schema in body.get("properties", {}).items():
        for value in awkward_values(schema, sample.get(field)):
            yield {"body": {field: f"{address}/{value}" if field in CALLED else value}}


@pytest.fixture(scope="module")
def http(server):
    with httpx.Client(base_url=server.url, trust_env=False, timeout=60) as client:
        yield client


def takes_text_or_number(operation):
    return any(awkward_requests(operation, {}, ""))


@pytest.mark.parametrize("name", [k for k, it in OPERATIONS.items() if takes_text_or_number(it)])
def test_no_value_that_a_database_refuses_gets_a_server_error(server, mock, http, name):
    method, path = name.split()
    operation = OPERATIONS[name]
    samples = Samples(server.api, mock, operation)
    for awkward in awkward_requests(operation, samples.body(), mock.url):
        named = {each: getattr(samples, each) for each in re.findall(r"{(\w+)}", path)}
        named |= awkward.get("path", {})
        url = path.format_map({k: quote(str(v), errors="surrogatepass") for k, v in named.items()})
        query = urlencode(awkward.get("query", {}), errors="surrogatepass")
        body = samples.body() | awkward.get("body", {})
        response = http.request(
            method,
            f"{url}?{query}",
            content=json.dumps(body),
            headers={"Authorization": f"Bearer {samples.token}"},
        )
        assert response.status_code < 500, ascii(awkward)[:200]
        if response.is_success and name.endswith(ANSWERING):
            samples = Samples(server.api, mock, operation)
