import json
import logging
from decimal import Decimal

import pytest
import redis

from taskbay.operations.logs import DiscreetJsonFormatter

SECRET = "-".join(["hush", "hush"])


@pytest.fixture
def logged(caplog):
    def last():
        line = DiscreetJsonFormatter().format(caplog.records[-1])
        assert "\n" not in line
        assert SECRET not in line
        return json.loads(line)

    return last


def test_an_exception_is_logged_by_kind_and_place(logged):
    try:
        try:
            raise ExceptionGroup(SECRET, [KeyError(SECRET)])
        except Exception as cause:
            raise FileNotFoundError(2, SECRET, SECRET) from cause
    except OSError:
        logging.getLogger("taskbay.relay").exception("Task %s failed.", 7)
    line = logged()
    assert (line["level"], line["message"]) == ("error", "Task 7 failed.")
    assert line["error"] == "FileNotFoundError: No such file or directory"
    assert "KeyError" in line["traceback"]
    assert "test_an_exception_is_logged_by_kind_and_place" in line["traceback"]


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("taskbay.live", ("Not sent: %r", ValueError(SECRET)), "Not sent: ValueError"),
        ("httpx", ("GET %s %d", f"http://agent/?key={SECRET}", 200), "GET … 200"),
        ("celery.app.trace", ("Raised: %(exc)s", {"exc": SECRET}), "Raised: …"),
        ("asyncio", (f"Never retrieved: {SECRET}",), "…"),
        ("library", ("%d %s", Decimal(1), SECRET), "%d %s"),
        ("taskbay.live", (ValueError(SECRET),), "…"),
    ],
)
def test_values_that_we_did_not_choose_are_withheld(logged, name, arguments, message):
    logging.getLogger(name).error(*arguments)
    assert logged()["message"] == message


def test_an_outage_says_which_server(logged):
    error = redis.ConnectionError("Error 111 connecting to cache:6379.")
    logging.getLogger("taskbay.live").warning("Out of reach: %r", error)
    assert "cache:6379" in logged()["message"]


def test_a_failed_request_logs_neither_its_content_nor_its_credentials(start_server):
    server = start_server(TASKBAY_LOG_FORMAT="json")
    agent = server.api.connect(name="Reporter")
    server.python(
        "from django.db import connection\n"
        "connection.cursor().execute('ALTER TABLE tasks_event RENAME TO elsewhere')"
    )
    response = server.api.post(
        f"/api/webhooks/a2a/{agent['id']}?key={SECRET}",
        json={"message": {"role": "ROLE_AGENT", "parts": [{"text": SECRET}]}},
        headers={"Authorization": f"Bearer {agent['webhookToken']}"},
    )
    assert response.is_server_error
    log = server.unread_log()
    lines = [json.loads(line) for line in log.splitlines() if line.startswith("{")]
    assert any("ingest.py" in line.get("traceback", "") for line in lines)
    assert SECRET not in log
    assert agent["webhookToken"] not in log
