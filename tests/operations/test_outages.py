"""What callers are told while the store is full or a service is down, and that it passes."""

import sqlite3
import uuid
from contextlib import closing
from unittest.mock import patch

import psycopg
import pytest
from django.contrib.sessions.middleware import SessionMiddleware
from django.contrib.sessions.models import Session
from django.core.handlers.exception import convert_exception_to_response
from django.db import OperationalError
from django.http import HttpResponse

from taskbay.db.sqlite.base import DatabaseWrapper as Sqlite
from taskbay.outages import Outage, outage_behind
from tests.faults.installation import Postgres
from tests.support.full_store import full_store
from tests.support.provider import Provider
from tests.support.scripted import status_update, task
from tests.support.services import Redis
from tests.support.visitor import Visitor
from tests.support.waiting import wait_for

# PostgreSQL's own error for a full disk, for a new table and for the rows that these tests add.
_FILL = """
CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';
CREATE FUNCTION no_table() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';
CREATE TRIGGER no_room BEFORE INSERT ON audit_record EXECUTE FUNCTION no_room();
CREATE TRIGGER no_room BEFORE INSERT ON django_session EXECUTE FUNCTION no_room();
CREATE TRIGGER no_room BEFORE INSERT ON tasks_event EXECUTE FUNCTION no_room();
CREATE EVENT TRIGGER no_table ON ddl_command_start WHEN TAG IN ('CREATE TABLE AS')
EXECUTE FUNCTION no_table();
"""
_END_OTHER_SESSIONS = """
SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity
WHERE datname = current_database() AND pid <> pg_backend_pid()
"""


class Site:
    """A running server, and one way in of each kind."""

    def __init__(self, server, cleanup, scripted_agent):
        self.server, self.api = server, server.api
        self.admin = cleanup.enter_context(Visitor(server))
        assert self.admin.sign_in().is_redirect
        self.stranger = cleanup.enter_context(Visitor(server))
        self.stranger.get("/login")
        self.script = self.api.connect(name=uuid.uuid4().hex)
        called = scripted_agent(lambda call: call.stream({"task": task("completed")}))
        self.called = self.api.connect(called.url)

    def single_sign_on(self):
        with Visitor(self.server) as visitor:
            return visitor.get("/sso/login", follow_redirects=True)

    def webhook(self):
        path = f"/api/webhooks/a2a/{self.script['id']}"
        headers = {"Authorization": f"Bearer {self.script['webhookToken']}"}
        return self.api.post(path, json=status_update("working"), headers=headers)

    def assert_writes_blame(self, outage):
        wait_for(lambda: self.api.get("/healthz").status_code == 503)
        answers = {
            "text/plain": [
                self.api.get("/healthz"),
                self.admin.submit("/logout", {"HX-Request": "true"}),
            ],
            "text/html": [self.stranger.sign_in(), self.single_sign_on()],
            "application/json": [
                self.api.post("/api/agents", json={"name": "New"}),
                self.webhook(),
            ],
        }
        for media_type, responses in answers.items():
            for response in responses:
                assert_blames(response, outage)
                assert response.headers["Content-Type"].startswith(media_type)

    def assert_recovers(self):
        wait_for(lambda: self.api.get("/healthz").text == "ok\n")
        wait_for(lambda: self.webhook().status_code == 200)
        wait_for(lambda: self.stranger.sign_in().status_code == 302)
        wait_for(lambda: self.single_sign_on().url.path == "/inbox")
        self.api.wait_for_state(self.api.start(self.called, "Go"), "completed")


def assert_blames(response, outage):
    assert (response.status_code, response.headers.get("Retry-After")) == (503, "5"), response.url
    assert outage in response.text, response.url


@pytest.fixture(scope="module")
def provider():
    provider = Provider()
    provider.claims = {"sub": "someone"}
    yield provider
    provider.stop()


@pytest.fixture
def open_site(new_server, provider, cleanup, scripted_agent):
    def start(**env):
        server = new_server(TASKBAY_PUBLIC_URL="{url}", **provider.environment, **env)
        cleanup.callback(server.unread_log)  # Each failure is logged with its traceback.
        cleanup.enter_context(server)
        if "DATABASE_URL" in env:
            server.admin_token = server.create_user("admin", "admin")
        else:
            server.run("migrate")
        return Site(server.start(), cleanup, scripted_agent)

    return start


@pytest.mark.embedded_only
def test_a_store_that_cannot_grow_says_so_and_can_still_be_read(open_site):
    site = open_site()
    reader = site.server.add_user("reader", "viewer")  # A token's first use is written down.
    with full_store(site.server.processes["serve"].popen.pid):
        site.assert_writes_blame(Outage.FULL)
        assert reader.get("/api/tasks").status_code == 200
        assert site.admin.get("/inbox").status_code == 200
    site.assert_recovers()


@pytest.mark.cluster_only
def test_postgresql_restarts_fills_up_and_turns_read_only(open_site, cleanup):
    postgres = cleanup.enter_context(Postgres())
    postgres.create()
    site = open_site(DATABASE_URL=postgres.url)

    postgres.stop()
    assert_blames(site.admin.get("/inbox"), Outage.DATABASE)
    site.assert_writes_blame(Outage.DATABASE)
    postgres.start()
    site.assert_recovers()

    postgres.query(_FILL)
    site.assert_writes_blame(Outage.FULL)
    postgres.query("DROP FUNCTION no_room, no_table CASCADE")
    site.assert_recovers()

    # As a hosted database does it when its disk is nearly full. Each session keeps the setting.
    with psycopg.connect(postgres.url, autocommit=True) as supervisor:
        supervisor.execute("ALTER DATABASE postgres SET default_transaction_read_only = on")
        supervisor.execute(_END_OTHER_SESSIONS)
        site.assert_writes_blame(Outage.READ_ONLY)
        assert site.admin.get("/inbox").status_code == 200
        supervisor.execute("ALTER DATABASE postgres RESET default_transaction_read_only")
    site.assert_recovers()


@pytest.mark.cluster_only
def test_without_redis_only_single_sign_on_is_unavailable(
    open_site, provider, find_program, cleanup, tmp_path, monkeypatch
):
    program = find_program("redis-server")
    redis = cleanup.enter_context(Redis(program, tmp_path))
    site = open_site(REDIS_URL=redis.url)
    monkeypatch.setattr(provider, "id_token", {"jti": "once"})  # allauth notes it in the cache.
    redis.stop()
    assert_blames(site.single_sign_on(), Outage.REDIS)
    health = site.api.get("/healthz")
    assert (health.status_code, health.text) == (200, f"degraded: {Outage.REDIS}\n")
    assert (site.stranger.sign_in().status_code, site.webhook().status_code) == (302, 200)
    cleanup.enter_context(Redis(program, tmp_path, redis.port))
    site.assert_recovers()


def test_a_session_that_cannot_be_saved_is_no_bad_request(admin_client, rf):
    def view(request):
        request.session["changed"] = True
        return HttpResponse()

    request = rf.get("/inbox", headers={"Cookie": f"sessionid={admin_client.session.session_key}"})
    with patch.object(Session, "save", side_effect=OperationalError):
        response = convert_exception_to_response(SessionMiddleware(view))(request)
    assert (response.status_code, Outage.DATABASE in response.text) == (503, True)


@pytest.mark.parametrize(
    ("setting", "statement", "outage"),
    [
        ("max_page_count = 1", "CREATE TABLE more (x)", Outage.FULL),  # As on a full disk.
        ("query_only = on", "CREATE TABLE more (x)", Outage.READ_ONLY),
        ("query_only = off", "SELECT * FROM nowhere", None),
    ],
)
def test_sqlites_errors_are_told_apart(tmp_path, setting, statement, outage):
    with closing(sqlite3.connect(tmp_path / "store")) as database:
        database.execute(f"PRAGMA {setting}")
        with pytest.raises(OperationalError) as raised, Sqlite({}).wrap_database_errors:
            database.execute(statement)
    assert outage_behind(raised.value) == outage
