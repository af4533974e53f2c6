import asyncio
import functools
import json
import os
import shutil
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

import pytest
from django.core.cache import cache
from django.db.backends.base.operations import BaseDatabaseOperations
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

from taskbay.accounts.models import Role, User
from taskbay.agents import registry
from taskbay.protocol import exactjson
from tests.support.audit import unguarded
from tests.support.browser import CHROMIUMS, Watch, once_loaded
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
    flush = BaseDatabaseOperations.execute_sql_flush

    def flush_unguarded(self, statements):
        flush(self, unguarded(self.connection.vendor, *statements))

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


# Outside this process. tests/support/suites.py marks a test that uses one of these.


@pytest.fixture(scope="session")
def subprocesses():
    """For a test that starts Python processes by other means than `new_server`."""


@pytest.fixture(scope="session")
def find_program():
    """`find_program("jq")` is its path. Given several names, it is the first that is installed."""

    def find(*names):
        for name in names:
            if path := shutil.which(name):
                return path
        pytest.skip(f"There is no {' or '.join(names)} on PATH.")

    return find


@pytest.fixture
def node(find_program):
    """The command that runs a module with the official AG-UI and MCP clients at hand."""
    if not (Path(__file__).parent / "node_modules").exists():
        pytest.skip("The JavaScript clients are not installed. Run `npm ci --prefix tests`.")
    return find_program("node")


@pytest.fixture(scope="session")
def shared_dir():
    if not (path := os.environ.get("TASKBAY_TEST_SHARED")):
        pytest.skip("TASKBAY_TEST_SHARED does not name the folder with the peers and corpora.")
    return Path(path).resolve()


@pytest.fixture
def official_examples(shared_dir):
    """The messages of each example in the A2UI specification, by its name."""
    files = sorted((shared_dir / "corpora/a2ui-v0.9").glob("*.json"))
    return {each.stem: exactjson.loads(each.read_text("utf-8"))["messages"] for each in files}


@pytest.fixture
def official_schema(shared_dir):
    folder = shared_dir / "corpora/a2ui-v0.9-schemas"
    return lambda name: json.loads((folder / f"{name}.json").read_text("utf-8"))


# Real servers


@pytest.fixture(scope="session")
def migrated_store(tmp_path_factory):
    """What each server starts as a copy of: migrated, with the user `admin`."""
    with Store(tmp_path_factory.mktemp("store"), forked=True) as store:
        store.env["DJANGO_SETTINGS_MODULE"] = "tests.support.server_settings"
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

    def new(*, empty=False, forked=True, **env):
        directory = tmp_path_factory.mktemp("server")
        server = Server(directory, None if empty else migrated_store, forked=forked, **env)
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
def peer(tmp_path_factory, shared_dir):
    """`peer("adk", "tuned")` is that agent, started once for all tests.

    With `own=True` it is one of tests/interop/agents, for what the shared one has no script for.
    """
    with ExitStack() as stack:

        @functools.cache
        def start(name, *options, own=False):
            folder = Path(__file__).parent / "interop/agents" if own else shared_dir / "peers"
            script = folder / f"{name}_agent.py"
            return stack.enter_context(Peer(tmp_path_factory.mktemp(name), script, *options))

        yield start


# The browser


@pytest.fixture(scope="session")
def _chromium(find_program):
    """Launched once. Yields the browser, and the event loop that Playwright drives it with."""
    executable = find_program(*CHROMIUMS)
    from playwright.sync_api import Locator, expect, sync_playwright

    expect.set_options(timeout=PATIENCE * 1000)
    with (
        pytest.MonkeyPatch.context() as monkeypatch,
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=executable) as browser,
    ):
        for name in "check", "click", "fill", "focus", "press", "select_option", "set_input_files":
            monkeypatch.setattr(Locator, name, once_loaded(getattr(Locator, name)))
        loop = asyncio.get_running_loop()
        asyncio._set_running_loop(None)
        yield browser, loop
        asyncio._set_running_loop(loop)


@pytest.fixture
def browser(_chromium, monkeypatch):
    """Playwright's loop counts as running in this thread, so other tests must not be shown it."""
    browser, loop = _chromium
    monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "true")
    asyncio._set_running_loop(loop)
    try:
        yield browser
        for context in browser.contexts:
            context.close()
    finally:
        asyncio._set_running_loop(None)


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
