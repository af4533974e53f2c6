"""The embedded profile's worker, in a process of its own, interrupted at chosen moments."""

import subprocess
import sys
from textwrap import dedent

import pytest

from tests.support.processes import ROOT
from tests.support.server import clean_environment
from tests.support.waiting import PATIENCE

BEFORE = """
import asyncio, logging, signal, threading, time
import django
from celery import signals
from taskbay.celery import app

django.setup()

from taskbay.server import lifetime, worker

def interrupt():
    '''Press Ctrl-C, and hold this thread where it is while the others act on that.'''
    print("interrupted", flush=True)
    signal.raise_signal(signal.SIGINT)
    time.sleep(0.5)
"""
AFTER = """
asyncio.run(lifetime.run_until_stopped([worker.run]))
# Other services take their time to end, so a thread left behind would have time to show it.
for thread in threading.enumerate():
    if thread.name.startswith("celery"):
        thread.join()
"""


@pytest.fixture
def run_worker(tmp_path, subprocesses):
    def run(code):
        return subprocess.run(
            [sys.executable, "-c", BEFORE + dedent(code) + AFTER],
            env=clean_environment(TASKBAY_DATA_DIR=tmp_path),
            cwd=ROOT,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )

    return run


@pytest.mark.parametrize(
    "moment",
    [
        "Building graph",
        "Starting Pool",
        "Starting Consumer",
        "Starting Connection",
        "Starting Tasks",
        "Starting event loop",
    ],
)
def test_it_stops_cleanly_at_each_step_of_its_start(run_worker, moment):
    result = run_worker(
        f"""
        steps = logging.getLogger("celery.bootsteps")
        steps.setLevel(logging.DEBUG)
        steps.addFilter(lambda record: {moment!r} in record.getMessage() and interrupt())
        """
    )
    assert "interrupted" in result.stdout
    assert (result.returncode, result.stderr) == (0, "")


def test_it_stops_cleanly_while_it_takes_a_job(run_worker):
    result = run_worker(
        """
        @app.task
        def job():
            pass

        @signals.task_received.connect
        def on_receipt(request, **_):
            if request.name == job.name:
                interrupt()

        job.delay()
        """
    )
    assert "interrupted" in result.stdout
    assert (result.returncode, result.stderr) == (0, "")


def test_a_running_job_is_finished_first(run_worker):
    result = run_worker(
        """
        @app.task
        def job():
            interrupt()
            print("finished", flush=True)

        @signals.worker_shutdown.connect
        def on_shutdown(**_):
            print("stopped", flush=True)

        job.delay()
        """
    )
    assert result.stdout.split() == ["interrupted", "finished", "stopped"]
    assert (result.returncode, result.stderr) == (0, "")


def test_a_worker_that_dies_ends_the_process(run_worker):
    result = run_worker(
        """
        from celery.bootsteps import StartStopStep

        class Broken(StartStopStep):
            def start(self, consumer):
                raise OverflowError("This step cannot start.")

        app.steps["consumer"].add(Broken)
        """
    )
    assert result.returncode == 1
    assert "This step cannot start." in result.stderr
    assert "The worker has ended" in result.stderr
