"""The faults. Each is a context: it strikes on entry, and is mended on exit.

Each gets the command whose first answer the agent is holding back, and yields the relays whose
sends it may have cut off.
"""

from contextlib import contextmanager

from tests.faults.agent import digest_of
from tests.faults.clients import HANDBOOK
from tests.faults.installation import RELAYS, WEBS, WORKERS
from tests.support.waiting import wait_for


def _sender(installation, command_id):
    latest = "SELECT process FROM moves WHERE command = %s AND status = 'dispatching' ORDER BY at"
    return installation.postgres.query(latest, command_id)[-1][0]


@contextmanager
def _killed(installation, name):
    installation.kill(name)
    yield {name} & set(RELAYS)
    installation.start(name)


def kill_web(installation, _):
    return _killed(installation, WEBS[0])


def kill_worker(installation, _):
    return _killed(installation, WORKERS[0])


def kill_relay(installation, command_id):
    return _killed(installation, _sender(installation, command_id))


def restart_redis_empty(installation, _):
    return _killed(installation, "redis")


@contextmanager
def pause_relay(installation, command_id):
    relay = _sender(installation, command_id)
    installation.pause(relay)
    yield {relay}
    given_up = "SELECT FROM tasks_command WHERE id = %s AND status = 'uncertain'"
    wait_for(lambda: installation.postgres.query(given_up, command_id), "the lease to run out")
    installation.resume(relay)


@contextmanager
def restart_postgres(installation, _):
    installation.postgres.stop()
    yield set(RELAYS)
    installation.postgres.start()


@contextmanager
def fail_storage(installation, _):
    archived = "SELECT FROM artifacts_blob WHERE digest = %s AND archive_due_at IS NULL"
    wait_for(lambda: installation.postgres.query(archived, digest_of(HANDBOOK)), "the handbook")
    installation.set_storage(working=False)
    yield set()
    put_back = "SELECT FROM moves WHERE status = 'pending'"
    wait_for(lambda: installation.postgres.query(put_back), "a message to miss its file")
    installation.set_storage(working=True)


# A lost job is found again after a wait, so the faults that lose jobs come first.
STRIKES = (
    *(kill_worker, fail_storage, restart_redis_empty),
    *(kill_relay, restart_postgres, pause_relay, kill_web),
)
