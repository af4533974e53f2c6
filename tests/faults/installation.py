"""A cluster of this checkout on loopback, with a PostgreSQL and a Redis of its own."""

import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psycopg
import redis

from tests.support.browser import chromium
from tests.support.processes import ROOT, Process, accepts, free_port
from tests.support.server import PASSWORD, TASKBAY, clean_environment
from tests.support.waiting import wait_for

LEASE_SECONDS = 8
WEBS, RELAYS, WORKERS = ((f"{kind}-1", f"{kind}-2") for kind in ("serve", "relay", "worker"))

_SET_UP = f"""
from django.core.management import call_command
from taskbay.accounts import tokens, users
call_command("migrate", verbosity=0)
print(tokens.issue_token(users.add_user("admin", "admin", {PASSWORD!r})))
"""

# The database itself notes which process moved each command, and when.
_WITNESS = """
CREATE TABLE moves (command text, status text, process text, at float8);
CREATE FUNCTION note_move() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
  INSERT INTO moves VALUES (
    NEW.id, NEW.status, current_setting('application_name'), extract(epoch FROM clock_timestamp())
  );
  RETURN NULL;
END $$;
CREATE TRIGGER note_move AFTER UPDATE ON tasks_command
FOR EACH ROW WHEN (OLD.status <> NEW.status) EXECUTE FUNCTION note_move();
"""

# A shared commit raises a version and redraws nothing. Its COMMIT waits while the gate is shut.
_GATE = """
CREATE FUNCTION pass_gate() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
  PERFORM set_config('lock_timeout', '0', true), pg_advisory_xact_lock_shared(1);
  RETURN NULL;
END $$;
CREATE CONSTRAINT TRIGGER pass_gate AFTER UPDATE ON tasks_conversation INITIALLY DEFERRED
FOR EACH ROW WHEN (NEW.version > OLD.version AND NEW.redrawn = OLD.redrawn)
EXECUTE FUNCTION pass_gate();
"""
_AT_GATE = """
SELECT application_name, pid FROM pg_stat_activity
WHERE wait_event = 'advisory' AND application_name = ANY(%s)
"""


def _postgres_programs():
    """Debian keeps them off PATH."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), key=lambda p: float(p.parent.name))
    found = shutil.which("initdb", path=debian[-1] if debian else None)
    return found and Path(found).resolve().parent


def missing_programs():
    found = {
        "redis-server": shutil.which("redis-server"),
        "chromium": chromium(),
        "initdb": _postgres_programs(),
    }
    return [name for name, path in found.items() if not path]


class Postgres(ExitStack):
    def __init__(self):
        super().__init__()
        self._port = free_port()
        self.url = f"postgres://taskbay@127.0.0.1:{self._port}/postgres"
        self._home = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="taskbay-pg-")))
        self._owner = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
        if self._owner:
            shutil.chown(self._home, self._owner)
        self.callback(self.stop)

    def create(self):
        self._run("initdb", "-U", "taskbay", "--auth=trust", "-E", "UTF8", "--locale=C.UTF-8", "-N")
        self.start()

    def start(self):
        options = f"-h 127.0.0.1 -p {self._port} -k {self._home}"
        self._run("pg_ctl", "start", "--wait", "--log", "postgres.log", "-o", options)

    def stop(self):
        """As in a crash: no checkpoint, and recovery at the next start."""
        if (self._home / "db" / "postmaster.pid").exists():
            self._run("pg_ctl", "stop", "--mode", "immediate")

    def query(self, statement, *values):
        with psycopg.connect(self.url, autocommit=True) as connection:
            cursor = connection.execute(statement, values or None)
            return [] if cursor.description is None else cursor.fetchall()

    def set(self, setting, value):
        self.query(f"ALTER SYSTEM SET {setting} = {value}")
        self.query("SELECT pg_reload_conf()")

    def _run(self, program, *arguments):
        command = [_postgres_programs() / program, *arguments, "-D", "db"]
        result = subprocess.run(
            command, cwd=self._home, user=self._owner, capture_output=True, text=True, timeout=120
        )
        assert result.returncode == 0, result.stdout + result.stderr


class Installation(ExitStack):
    """Two processes of each kind. Each logs to a file of its name in `directory`."""

    def __init__(self, directory):
        super().__init__()
        self._directory = directory
        self.processes = {}
        self.ports = {name: free_port() for name in (*WEBS, "redis")}
        self.urls = [f"http://127.0.0.1:{self.ports[name]}" for name in WEBS]
        self.postgres = self.enter_context(Postgres())
        self.callback(lambda: [self.kill(name) for name in list(self.processes)])
        self._env = clean_environment(
            DATABASE_URL=self.postgres.url,
            REDIS_URL=f"redis://127.0.0.1:{self.ports['redis']}/0",
            SECRET_KEY="only-for-the-fault-run",
            TASKBAY_DATA_DIR=directory,
            TASKBAY_LEASE_SECONDS=LEASE_SECONDS,
            TASKBAY_SENDS_PER_MINUTE=100_000,
            no_proxy="127.0.0.1",
        )

    def create(self):
        (self._directory / "storage").mkdir()
        (self._directory / "not-a-directory").touch()
        self.set_storage(working=True)
        self.postgres.create()
        self.start("redis")
        self.token = subprocess.check_output(
            [*TASKBAY, "shell", "--no-imports", "-c", _SET_UP],
            env=self._env,
            cwd=ROOT,
            text=True,
            timeout=300,
        ).strip()
        self.postgres.query(_WITNESS + _GATE)
        self.start(*WEBS, *RELAYS, *WORKERS)

    def start(self, *names):
        for name in names:
            log, env = self._directory / f"{name}.log", self._env | {"PGAPPNAME": name}
            self.processes[name] = Process(self._command(name), log, env=env)
        for name in names:
            self.processes[name].wait_until(lambda name=name: self._is_ready(name))

    def kill(self, name):
        self.processes.pop(name).stop(signal.SIGKILL)

    def pause(self, name):
        child = self.processes[name].popen
        child.send_signal(signal.SIGSTOP)
        os.waitpid(child.pid, os.WUNTRACED)

    def resume(self, name):
        self.processes[name].popen.send_signal(signal.SIGCONT)

    @contextmanager
    def in_shared_commit(self, names):
        """Hold one of these processes inside its COMMIT. Yields its name and its backend's id."""
        with psycopg.connect(self.postgres.url) as gate:
            gate.execute("SELECT pg_advisory_xact_lock(1)")
            yield wait_for(lambda: self.postgres.query(_AT_GATE, list(names)), "a shared commit")[0]

    def set_storage(self, *, working):
        """Permissions would not stop root, so the blobs' path is made to lead to a plain file."""
        link = self._directory / "next"
        link.symlink_to("storage" if working else "not-a-directory")
        link.replace(self._directory / "blobs")

    def blob(self, digest):
        return self._directory / "storage" / digest[:2] / digest

    def listeners(self):
        """How many processes Redis would wake."""
        with redis.Redis("127.0.0.1", self.ports["redis"]) as client:
            return client.pubsub_numsub("taskbay:0:__group__wakeups")[0][1]

    def _command(self, name):
        port = ["--port", str(self.ports[name])] if name in self.ports else []
        if name == "redis":
            unsaved = ["--dir", self._directory, "--save", ""]
            return ["redis-server", "--bind", "127.0.0.1", *port, *unsaved]
        return [*TASKBAY, name.partition("-")[0], *port]

    def _is_ready(self, name):
        if name == "redis":
            return accepts(self.ports[name])
        output = self.processes[name].output
        return "is serving at" in output or "is running" in output
