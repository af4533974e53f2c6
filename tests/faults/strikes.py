"""The faults. Each is a context: it strikes on entry, and is mended on exit.

Each gets the installation, its clients, and the command whose first answer the agent is holding
back. It yields the relays whose sends it may have cut off.
"""

import os
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

from tests.faults import neighbours
from tests.faults.agent import digest_of, file_of
from tests.faults.clients import file_part
from tests.faults.installation import RELAYS, WEBS, WORKERS
from tests.support.full_store import full_store
from tests.support.scripted import task
from tests.support.waiting import wait_for

# What the run's first task was sent, and what it returned.
OPENING_FILES = file_of("input of opener"), file_of("result of opener")


def _sender(installation, command_id):
    latest = "SELECT process FROM moves WHERE command = %s AND status = 'dispatching' ORDER BY at"
    return installation.postgres.query(latest, command_id)[-1][0]


@contextmanager
def _killed(installation, name):
    installation.kill(name)
    yield {name} & set(RELAYS)
    installation.start(name)


def kill_web(installation, *_):
    return _killed(installation, WEBS[0])


def kill_worker(installation, *_):
    return _killed(installation, WORKERS[0])


def kill_relay(installation, _, command_id):
    return _killed(installation, _sender(installation, command_id))


@contextmanager
def _killed_in_shared_commit(installation, names):
    """The commit then succeeds, and nobody hears of that."""
    with installation.in_shared_commit(names) as (name, _):
        installation.kill(name)
    yield {name} & set(RELAYS)
    installation.start(name)


def kill_relay_in_shared_commit(installation, *_):
    return _killed_in_shared_commit(installation, RELAYS)


def kill_web_in_shared_commit(installation, *_):
    return _killed_in_shared_commit(installation, WEBS)


@contextmanager
def cut_shared_commits(installation, *_):
    """A relay's and a web process's lose their connections, and are rolled back."""
    for names in RELAYS, WEBS:
        with installation.in_shared_commit(names) as (_, backend):
            installation.postgres.query("SELECT pg_terminate_backend(%s, 5000)", backend)
    yield set()


def restart_redis_empty(installation, *_):
    return _killed(installation, "redis")


@contextmanager
def pause_relay(installation, _, command_id):
    relay = _sender(installation, command_id)
    installation.pause(relay)
    yield {relay}
    given_up = "SELECT FROM tasks_command WHERE id = %s AND status = 'uncertain'"
    wait_for(lambda: installation.postgres.query(given_up, command_id), "the lease to run out")
    installation.resume(relay)


@contextmanager
def restart_postgres(installation, *_):
    installation.postgres.stop()
    yield set(RELAYS)
    installation.postgres.start()


@contextmanager
def fail_storage(installation, clients, _):
    _wait_until_archived(installation, OPENING_FILES)
    installation.set_storage(working=False)
    assert _download(clients, OPENING_FILES[0]) == 503
    yield set()
    staged = "SELECT FROM artifacts_blob WHERE archive_due_at IS NOT NULL"
    wait_for(lambda: installation.postgres.query(staged), "a file to wait in the database")
    installation.set_storage(working=True)


@contextmanager
def damage_blobs(installation, clients, _):
    """It is mended by a stranger's task, which happens to hold the same bytes."""
    _wait_until_archived(installation, OPENING_FILES)
    deleted, cut_short = (installation.blob(digest_of(content)) for content in OPENING_FILES)
    deleted.unlink()
    os.truncate(cut_short, 100)
    assert [_download(clients, content) for content in OPENING_FILES] == [410, 410]
    yield set()
    files = [file_part(content, "again.bin") for content in OPENING_FILES]
    again = task("completed", artifacts=[{"artifactId": "again", "parts": files}])
    clients.api.webhook(clients.api.connect(name="Stranger"), {"task": again})


@contextmanager
def fill_store(installation, clients, _):
    """A hosted PostgreSQL turns read-only when its disk is full. Nor can a worker write a file."""

    def wait_for_health(status):
        wait_for(lambda: clients.api.get("/healthz").status_code == status, f"a {status}")

    with ExitStack() as stack:
        for name in WORKERS:
            stack.enter_context(full_store(installation.processes[name].popen.pid))
        installation.postgres.set("default_transaction_read_only", "on")
        wait_for_health(503)
        yield set(RELAYS)
        installation.postgres.set("default_transaction_read_only", "off")
    wait_for_health(200)


@contextmanager
def bad_neighbours(installation, clients, _):
    """They stay to the end of the run, so all other work has to end beside them."""
    api = clients.api
    flooder, dripper = (
        api.connect(clients.enter_context(neighbours.agent(script)).url)
        for script in (neighbours.never_stop, neighbours.drip)
    )
    api.patch(f"/api/agents/{flooder['id']}/quota", json={"taskMb": 50})
    flood = api.start(flooder, "Go")
    for _ in range(50):
        api.command(dripper, text="Go")
    listener, url = neighbours.deaf_channel()
    clients.enter_context(listener)
    neighbours.add_channel(
        SimpleNamespace(url=installation.urls[0]), noisy := api.connect(name="Noisy"), url
    )
    api.webhook(noisy, neighbours.questions(100))
    yield set()
    api.wait_for_state(flood, "failed")


def _wait_until_archived(installation, contents):
    archived = "SELECT FROM artifacts_blob WHERE digest = ANY(%s) AND archive_due_at IS NULL"
    digests = list(map(digest_of, contents))
    wait_for(lambda: len(installation.postgres.query(archived, digests)) == len(digests), "files")


def _download(clients, content):
    return clients.api.get(f"/api/artifacts/{digest_of(content)}").status_code


# These need streams that keep talking.
IN_SHARED_COMMITS = (cut_shared_commits, kill_relay_in_shared_commit, kill_web_in_shared_commit)
# A lost job is found again after a wait, so the faults that lose jobs come first.
STRIKES = (
    *(kill_worker, fail_storage, fill_store, restart_redis_empty, damage_blobs),
    *IN_SHARED_COMMITS,
    *(kill_relay, restart_postgres, pause_relay, kill_web, bad_neighbours),
)
