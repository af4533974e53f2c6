import functools
import os
import shutil
from contextlib import ExitStack
from importlib import import_module
from unittest.mock import patch

import pytest
from django.core.cache import cache
from django.db.backends.base.operations import BaseDatabaseOperations
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

from taskbay.accounts.models import Role, User
from taskbay.agents import registry
from tests.support.browser import Watch, once_loaded
from tests.support.peers import Peer
from tests.support.scripted import ScriptedAgent
from tests.support.server import PASSWORD, Server, Store
from tests.support.waiting import PATIENCE

hypothesis_settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
hypothesis_settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="Fail the run if any test skips.")


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if session.config.getoption("--no-skips") and reporter and reporter.stats.get("skipped"):
        reporter.write_line("\nSome tests were skipped, which --no-skips forbids.", red=True)
        session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED


@pytest.fixture
def cleanup():
    with ExitStack() as stack:
        yield stack


# In this process


@pytest.fixture(autouse=True)
def _fresh_cache_and_storage(settings, tmp_path):
    cache.clear()
    blobs = settings.STORAGES["default"] | {"OPTIONS": {"location": tmp_path / "blobs"}}
    settings.STORAGES = settings.STORAGES | {"default": blobs}


@pytest.fixture(scope="session", autouse=True)
def _flushable_audit_log():
    """Django empties every table after a transactional test, which the audit log refuses."""
    triggers = import_module("taskbay.audit.migrations.0002_append_only")
    flush = BaseDatabaseOperations.execute_sql_flush

    def flush_unguarded(self, statements):
        vendor = self.connection.vendor
        flush(self, [*triggers.REMOVE[vendor], *statements, *triggers.CREATE[vendor]])

    with patch.object(BaseDatabaseOperations, "execute_sql_flush", flush_unguarded):
        yield


@pytest.fixture
def make_user(db):
    def make(username, role=Role.OPERATOR):
        user = User(username=username, role=role)
        user.set_password(PASSWORD)
        user.save()
        return user

    return make


@pytest.fixture
def admin(make_user):
    return make_user("admin", Role.ADMIN)


@pytest.fixture
def admin_user(admin):
    """pytest-django's `admin_client` signs this user in."""
    return admin


@pytest.fixture
def operator(make_user):
    return make_user("operator", Role.OPERATOR)


@pytest.fixture
def viewer(make_user):
    return make_user("viewer", Role.VIEWER)


@pytest.fixture
def agent(db):
    """An agent without a card, on which nobody has a grant. Its token is `webhook_token`."""
    agent = registry.webhook_agent("Nightly build")
    agent.webhook_token = registry.connect(agent)
    return agent


# Real servers


@pytest.fixture(scope="session")
def migrated_store(tmp_path_factory):
    """What each server starts as a copy of: migrated, with the user `admin`."""
    with Store(tmp_path_factory.mktemp("store")) as store:
        store.admin_token = store.create_user("admin", "admin")
        yield store


@pytest.fixture(scope="session")
def _watched_servers():
    return []


@pytest.fixture(autouse=True)
def _no_traceback_in_server_logs(_watched_servers):
    yield
    logs = [server.unread_log() for server in _watched_servers]
    _watched_servers[:] = [server for server in _watched_servers if server.processes]
    if faulty := [log for log in logs if "Traceback (most recent call last)" in log]:
        pytest.fail("A server logged a traceback:\n" + "\n".join(faulty), pytrace=False)


@pytest.fixture(scope="session")
def new_server(tmp_path_factory, migrated_store, _watched_servers):
    """For fixtures of a wider scope: `with new_server(NAME=value) as server: server.start()`."""

    def new(*, empty=False, **env):
        directory = tmp_path_factory.mktemp("server")
        server = Server(directory, None if empty else migrated_store, **env)
        _watched_servers.append(server)
        return server

    return new


@pytest.fixture(scope="session")
def server(new_server):
    """Shared by all tests: connect agents and add users of your own, and leave it running."""
    with new_server(TASKBAY_SENDS_PER_MINUTE=100_000) as server:
        yield server.start()


@pytest.fixture
def start_server(new_server, cleanup):
    """Start a server for this test alone. Keywords are environment variables."""
    return lambda **env: cleanup.enter_context(new_server(**env)).start()


# Agents


@pytest.fixture
def scripted_agent(cleanup):
    def start(script=None, **options):
        agent = ScriptedAgent(script, **options)
        cleanup.callback(agent.stop)
        return agent

    return start


@pytest.fixture
def sdk_agent(cleanup):
    from tests.support.sdk import SdkAgent  # The SDK is slow to import.

    return lambda executor, **options: cleanup.enter_context(SdkAgent(executor, **options))


@pytest.fixture(scope="session")
def peer(tmp_path_factory):
    """`peer("adk", "tuned")` is that agent, started once for all tests."""
    with ExitStack() as stack:

        @functools.cache
        def start(name, *options):
            return stack.enter_context(Peer(tmp_path_factory.mktemp(name), name, *options))

        yield start


# The browser


@pytest.fixture
def browser(monkeypatch):
    """One for each test: while Playwright runs, so does an event loop in this thread."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("There is no `chromium` on PATH.")
    from playwright.sync_api import Locator, expect, sync_playwright

    monkeypatch.setitem(os.environ, "DJANGO_ALLOW_ASYNC_UNSAFE", "true")
    for action in "check", "click", "fill", "focus", "press", "select_option", "set_input_files":
        monkeypatch.setattr(Locator, action, once_loaded(getattr(Locator, action)))
    expect.set_options(timeout=PATIENCE * 1000)
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium) as browser,
    ):
        yield browser


@pytest.fixture
def new_page(browser):
    """Open a page with its own cookies. The test fails if `page.watch.faults` is not empty."""
    watches = []

    def open_page(**options):
        context = browser.new_context(**{"viewport": {"width": 1280, "height": 800}} | options)
        watches.append(watch := Watch(context))
        page = context.new_page()
        page.watch = watch
        return page

    yield open_page
    assert [fault for watch in watches for fault in watch.faults] == []


@pytest.fixture
def page(new_page):
    return new_page()
