"""Real `taskbay serve` processes of this checkout."""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack
from functools import cached_property
from tempfile import NamedTemporaryFile

from tests.support import cluster
from tests.support.api import Api
from tests.support.forks import Fork
from tests.support.processes import ROOT, Process, free_port

PASSWORD = "a long test password"
TASKBAY = [sys.executable, "-m", "taskbay"]

_SETTINGS = ("TASKBAY_", "DJANGO_", "DATABASE_URL", "REDIS_URL", "SECRET_KEY", "DEBUG")
READY = {"serve": "is serving at", "relay": "relay is running", "worker": "worker is running"}


def clean_environment(**extra):
    """This process's environment without any of Taskbay's settings."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(_SETTINGS)}
    kept.pop("PYTHONDONTWRITEBYTECODE", None)  # Each child would compile all that it imports.
    return kept | {name: str(value) for name, value in extra.items()}


class Store(ExitStack):
    """A data directory and, on the cluster profile, a database and a Redis of its own."""

    program = TASKBAY

    def __init__(self, directory, copy_of=None, *, forked=False):
        super().__init__()
        self._popen = Fork if forked else subprocess.Popen
        self.data_dir = directory / "data"
        self.env = clean_environment(TASKBAY_DATA_DIR=self.data_dir)
        self.admin_token = copy_of and copy_of.admin_token
        if copy_of and (module := copy_of.env.get("DJANGO_SETTINGS_MODULE")):
            self.env["DJANGO_SETTINGS_MODULE"] = module
        if copy_of and copy_of.data_dir.exists():
            shutil.copytree(copy_of.data_dir, self.data_dir)
        if cluster.ENABLED:
            original = copy_of.env["DATABASE_URL"] if copy_of else ""
            self.env["DATABASE_URL"] = self.enter_context(cluster.private_database(original))
            self.env["REDIS_URL"] = self.enter_context(cluster.private_redis())
            self.env["SECRET_KEY"] = "only-for-tests"

    def run(self, *arguments, stdin="", timeout=180):
        """Run a `taskbay` command on this store, to its end."""
        command = [*self.program, *map(str, arguments)]
        with (
            NamedTemporaryFile("w+") as given,
            NamedTemporaryFile("w+") as out,
            NamedTemporaryFile("w+") as err,
        ):
            given.write(stdin)
            given.seek(0)
            child = self._popen(
                command, stdin=given, stdout=out, stderr=err, env=self.env, cwd=ROOT
            )
            try:
                status = child.wait(timeout)
            finally:
                child.kill()
            out.seek(0)
            err.seek(0)
            return subprocess.CompletedProcess(command, status, out.read(), err.read())

    def python(self, code, **options):
        """Run code with Django set up on this store, and return what it prints."""
        result = self.run("shell", "--no-imports", "-c", code, **options)
        assert result.returncode == 0, result.stderr
        return result.stdout.strip()

    def create_user(self, name, role):
        """Returns an API token. The password is `PASSWORD`."""
        return self.python(
            "from django.core.management import call_command\n"
            "from taskbay.accounts import tokens, users\n"
            "call_command('migrate', verbosity=0)\n"
            f"print(tokens.issue_token(users.add_user({name!r}, {role!r}, {PASSWORD!r})))"
        )


class Server(Store):
    """`api` acts as the user `admin`. In an `env` value, `{url}` stands for the server's own."""

    def __init__(self, directory, copy_of=None, *, forked=False, **env):
        super().__init__(directory, copy_of, forked=forked)
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.env |= {name: str(value).replace("{url}", self.url) for name, value in env.items()}
        self.processes = {}
        self._log = directory / "server.log"
        self._log.touch()
        self._checked = 0
        self.callback(self.kill)

    @cached_property
    def api(self):
        return self.enter_context(Api(self.url, self.admin_token))

    @property
    def log(self):
        return self._log.read_text(errors="replace")

    def add_user(self, name, role):
        """Returns the API as that user."""
        return self.enter_context(Api(self.url, self.create_user(name, role)))

    def start(self):
        commands = [["serve", "--port", str(self.port)]]
        if cluster.ENABLED:
            commands += [["relay"], ["worker"]]
        for command in commands:
            self.processes[command[0]] = Process(
                [*self.program, *command], self._log, env=self.env, popen=self._popen
            )
        for name, process in self.processes.items():
            process.wait_until(lambda: READY[name] in process.output)  # noqa: B023
        return self

    def stop(self, number=signal.SIGTERM):
        """Signal every process, and return their exit statuses by name."""
        processes, self.processes = self.processes, {}
        return {name: process.stop(number) for name, process in processes.items()}

    def kill(self):
        self.stop(signal.SIGKILL)

    def restart(self):
        self.stop()
        self.start()

    def unread_log(self):
        """What was logged since the last call. A test that expects a traceback takes it here."""
        log = self.log
        unread, self._checked = log[self._checked :], len(log)
        return unread
