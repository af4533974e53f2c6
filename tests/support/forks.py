"""Starting `python -m …` as a fork of a process that has already imported the slow libraries.

Those imports are most of what a `taskbay` process costs, and the tests start hundreds. A fork still
reads its own settings and sets Django up. It ends without Python's own shutdown and shares its hash
seed with its siblings, so a test of starting, stopping or several nodes uses a new interpreter.
"""

import gc
import multiprocessing
import os
import runpy
import subprocess
import sys
from pathlib import Path

# None of these may read a setting, start a thread or open a socket when it is imported.
PRELOADED = [
    "a2ui.surface.state",
    "ag_ui.core",
    "apprise",
    "autobahn.websocket.protocol",
    "babel.dates",
    "bleach.css_sanitizer",
    "celery.app.base",
    "celery.apps.worker",
    "channels_redis.pubsub",
    "chardet",
    "cryptography.fernet",
    "django.contrib.admin",
    "django.core.handlers.asgi",
    "django.db.migrations.executor",
    "django.test",
    "filelock",
    "filetype",
    "httpx",
    "jsonschema",
    "markdown",
    "markdown_it",
    "psycopg",
    "redis.asyncio",
    "taskbay.protocol.connectors",
    "taskbay.protocol.requests",
    "twisted.internet.endpoints",
    "twisted.web.http",
]

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload([__name__, *PRELOADED])


class Fork:
    """The part of `subprocess.Popen` that tests use. The three streams are files with a name."""

    def __init__(self, args, *, stdin, stdout, stderr, env, cwd):
        assert args[:2] == [sys.executable, "-m"], f"{args} cannot be forked."
        self.args = args
        paths = [stdin.name, stdout.name, stderr.name]
        self._child = _context.Process(target=_run, args=(args[2:], paths, env, cwd), daemon=True)
        self._child.start()
        self.pid = self._child.pid

    def poll(self):
        return self._child.exitcode

    def wait(self, timeout):
        self._child.join(timeout)
        if self.poll() is None:
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def kill(self):
        self._child.kill()


def _run(argv, paths, env, cwd):
    from django.conf import settings

    assert not settings.configured, "A preloaded module has read the settings."
    gc.freeze()  # A collection would touch, and so copy, all the memory that the fork shares.
    for number, path in enumerate(paths):
        with Path(path).open("ab" if number else "rb") as file:
            os.dup2(file.fileno(), number)
    sys.stdin = os.fdopen(0, closefd=False)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    sys.argv, sys.dont_write_bytecode = argv, False
    runpy.run_module(argv[0], run_name="__main__", alter_sys=True)
