"""A pytest plugin that marks each test by its fixtures, and so decides where it runs.

`-m quick` is `make test`. `-m cluster` is what CI runs again on PostgreSQL and Redis.
"""

import gc
import inspect
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

import pytest

from tests.support import cluster

# A test gets a mark if it uses the fixture, whether directly or through another fixture.
MARK_OF_FIXTURE = {
    "db": "database",
    "transactional_db": "database",
    "new_server": "server",
    "subprocesses": "process",
    "browser": "browser",
    "peer": "peer",
    "find_program": "outside",
    "shared_dir": "outside",
}


def is_quick(needs):
    return not needs & {"server", "process", "outside"}


def depends_on_profile(needs):
    """The profile chooses the database, and what a server is made of.

    How a page looks, and what another framework puts on the wire, are the same on both.
    """
    same_on_both = {"browser", "peer", "one_profile"}
    return bool(needs & {"database", "django_db", "server"}) and not needs & same_on_both


def marks_of(item):
    return {mark.name for mark in item.iter_markers()}


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="Fail the run if any test skips.")


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(config, items):
    _mark(config, items)  # Before -m selects.
    yield
    _put_long_files_first(items)  # After pytest-django has ordered the tests.


def _mark(config, items):
    for item in items:
        for fixture in MARK_OF_FIXTURE.keys() & item.fixturenames:
            item.add_marker(MARK_OF_FIXTURE[fixture])
        needs = marks_of(item)
        if is_quick(needs):
            item.add_marker("quick")
        if depends_on_profile(needs) or "cluster_only" in needs:
            item.add_marker("cluster")
    elsewhere = "embedded_only" if cluster.ENABLED else "cluster_only"
    left_out = [item for item in items if elsewhere in marks_of(item)]
    config.hook.pytest_deselected(items=left_out)
    items[:] = [item for item in items if item not in left_out]


def _put_long_files_first(items):
    """One worker runs a whole file, so a long one that starts late leaves the others idle."""
    slow = {item.path for item in items if "slow" in marks_of(item)}
    with_processes = {item.path for item in items if not is_quick(marks_of(item))}
    items.sort(key=lambda item: (item.path not in slow, item.path not in with_processes))


def pytest_configure():
    gc.set_threshold(50_000)


def pytest_collection_finish():
    """Looking through every module and test again and again would take a tenth of the run."""
    gc.freeze()


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    if {"quick", "outside"} <= marks_of(item):
        pytest.fail("A test that needs more than Python cannot be marked quick.", pytrace=False)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """Fail a test that starts a process which its fixtures do not account for."""
    marks, start = marks_of(item), subprocess.Popen.__init__
    if "quick" not in marks:
        return (yield)

    def start_if_declared(popen, args, *others, **options):
        __tracebackhide__ = True
        declared = not is_quick(marks) and args[0] == sys.executable
        # The product may start what it likes: it draws a PDF in a child process.
        if not declared and _caller().is_relative_to(item.config.rootpath / "tests"):
            pytest.fail(
                f"A quick test starts {args}. Use the `subprocesses` fixture to start Python, "
                "and `find_program` for any other program."
            )
        start(popen, args, *others, **options)

    with patch.object(subprocess.Popen, "__init__", start_if_declared):
        return (yield)


def _caller():
    files = (frame.filename for frame in inspect.stack(context=0))
    return Path(next(file for file in files if file not in (__file__, subprocess.__file__)))


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if session.config.getoption("--no-skips") and reporter and reporter.stats.get("skipped"):
        reporter.write_line("\nSome tests were skipped, which --no-skips forbids.", red=True)
        session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED
