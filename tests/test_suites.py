"""The rules that decide where a test runs, tried on a small project of their own."""

import re
import subprocess
import sys

import pytest

from tests.support.processes import ROOT
from tests.support.server import clean_environment
from tests.support.waiting import PATIENCE

PYTHON = "subprocess.run([sys.executable, '-c', ''], check=True)"
SAMPLES = f"""
import subprocess, sys, pytest, product

@pytest.fixture
def db(): pass
@pytest.fixture
def new_server(): pass
@pytest.fixture
def api(new_server): pass
@pytest.fixture
def subprocesses(): pass
@pytest.fixture
def find_program(): pass
@pytest.fixture
def browser(find_program): pass
@pytest.fixture(scope="module")
def undeclared(): {PYTHON}

def test_function(): pass
def test_query(db): pass
@pytest.mark.django_db
def test_marked_query(): pass
def test_products_child(): product.start()
def test_api(api): {PYTHON}
def test_command(subprocesses): {PYTHON}
def test_page(api, browser): pass
@pytest.mark.quick
def test_main_job(api): {PYTHON}
@pytest.mark.cluster
def test_live_page(api, browser): pass
@pytest.mark.cluster_only
def test_two_relays(api): pass
@pytest.mark.embedded_only
def test_one_file(api): pass
@pytest.mark.one_profile
def test_costly(api): pass

def test_stray_process(): {PYTHON}
def test_stray_fixture(undeclared): pass
@pytest.mark.quick
def test_stray_program(api): subprocess.run(["true"])
@pytest.mark.quick
def test_stray_page(browser): pass
def test_stray_skip(): pytest.skip()
"""
# They are only read, and nothing connects.
CLUSTER = {"DATABASE_URL": "postgres://127.0.0.1:1/none", "REDIS_URL": "redis://127.0.0.1:1/0"}


@pytest.fixture
def run(tmp_path, subprocesses):
    (tmp_path / "tests").mkdir()
    (tmp_path / "tests/test_samples.py").write_text(SAMPLES)
    (tmp_path / "product.py").write_text(f"import subprocess, sys\ndef start(): {PYTHON}")

    def run_pytest(*options, **env):
        """Returns the exit status, and the names of the tests with each outcome."""
        env = clean_environment(PYTHONPATH=ROOT, PYTEST_DISABLE_PLUGIN_AUTOLOAD=1, **env)
        command = [sys.executable, "-m", "pytest", "-v", "-p", "tests.support.suites", *options]
        result = subprocess.run(
            command, env=env, cwd=tmp_path, capture_output=True, text=True, timeout=PATIENCE
        )
        outcomes = {}
        for name, outcome in re.findall(r"^tests/\S+::test_(\w+) ([A-Z]+)", result.stdout, re.M):
            outcomes.setdefault(outcome, set()).add(name)
        return result.returncode, outcomes

    return run_pytest


def test_the_quick_suite_fails_a_test_that_needs_more_than_its_fixtures_say(run):
    assert run("-m", "quick")[1] == {
        "PASSED": {"function", "query", "marked_query", "products_child", "main_job"},
        "FAILED": {"stray_process", "stray_program"},
        "ERROR": {"stray_fixture", "stray_page"},
        "SKIPPED": {"stray_skip"},
    }


def test_all_the_rest_runs_on_the_embedded_profile_unless_it_needs_a_cluster(run):
    rest = {"api", "command", "page", "live_page", "one_file", "costly"}
    assert run("-m", "not quick") == (0, {"PASSED": rest})


def test_the_cluster_repeats_what_uses_a_database_or_a_server_without_a_browser(run):
    repeated = {"query", "marked_query", "api", "main_job", "live_page", "two_relays"}
    assert run("-m", "cluster", "-k", "not stray", **CLUSTER) == (0, {"PASSED": repeated})


def test_slow_files_start_first_and_quick_files_last(run, tmp_path):
    slow = "import pytest\n@pytest.mark.slow\ndef test_long(): pass"
    (tmp_path / "tests/test_a.py").write_text("def test_short(): pass")
    (tmp_path / "tests/test_z.py").write_text(slow)
    run("-k", "test_short or test_command or test_long", "--junit-xml=report.xml")
    ran = re.findall(r'name="test_(\w+)"', (tmp_path / "report.xml").read_text())
    assert ran == ["long", "command", "short"]


@pytest.mark.parametrize(("options", "status"), [([], 0), (["--no-skips"], 1)])
def test_a_skip_can_fail_the_run(run, options, status):
    assert run("-k", "stray_skip", *options) == (status, {"SKIPPED": {"stray_skip"}})
