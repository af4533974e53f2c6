"""All the checks, run side by side and each within a time limit."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial

from django.db import connections

from taskbay.operations.doctor import agents, configuration, services, slack, stores
from taskbay.operations.doctor.findings import Finding, Level, problem, quoted

# A check that has a limit of its own can say more than that it took too long.
_GRACE_SECONDS = 3


class _Check(threading.Thread):
    """A daemon, since a call that hangs cannot be interrupted, and must not hold up the exit."""

    def __init__(self, look: Callable[[], Iterable[Finding]], seconds: float, remedy: str) -> None:
        """`remedy` is for an error that `look` raises."""
        super().__init__(daemon=True)
        self._look, self._seconds, self._remedy = look, seconds, remedy
        self._deadline = time.monotonic() + seconds + _GRACE_SECONDS
        self._found: list[Finding] = []
        self.start()

    def run(self) -> None:
        try:
            for finding in self._look():
                self._found.append(finding)
        except Exception as error:
            self._found.append(problem(quoted(error), self._remedy))
        finally:
            connections.close_all()

    @cached_property
    def findings(self) -> list[Finding]:
        """Those that it made in time."""
        self.join(self._deadline - time.monotonic())
        if not self.is_alive():
            return self._found
        late = f"The check did not finish in {self._seconds:g} seconds."
        remedy = f"If there is much to check, give it longer with --timeout. Else: {self._remedy}"
        return [*self._found, problem(late, remedy)]

    def passes(self) -> bool:
        return all(finding.level != Level.PROBLEM for finding in self.findings)


def examine(seconds: float, mail_to: str = "") -> Iterator[tuple[str, list[Finding]]]:
    """Each subject with its findings. It takes at most twice `seconds`, and a little more."""

    def start(look: Callable[[], Iterable[Finding]], remedy: str) -> _Check:
        return _Check(look, seconds, remedy)

    database = start(stores.check_database, stores.database_remedy())
    storage = start(stores.check_storage, stores.storage_remedy())
    settings = start(configuration.check_settings, "Correct that variable.")
    redis = start(services.check_redis, services.REDIS_REMEDY)
    mail = start(partial(services.check_mail, seconds, mail_to), services.MAIL_REMEDY)
    public_url = start(partial(services.check_public_url, seconds), services.PUBLIC_URL_REMEDY)

    def start_reading(look: Callable[[], Iterable[Finding]]) -> _Check | None:
        return start(look, stores.database_remedy()) if has_database else None

    has_database, has_storage = database.passes(), storage.passes()
    checks = {
        "Settings": settings,
        "Database": database,
        "Database health": start_reading(stores.check_database_health),
        "Redis": redis,
        "Storage": storage,
        "Files": has_database
        and has_storage
        and start(stores.check_files, stores.storage_remedy()),
        "Mail": mail,
        "Public URL": public_url,
        "Secret key": start_reading(configuration.check_key),
        "Slack": start_reading(slack.check_slack),
        "Agents": start_reading(partial(agents.check_agents, seconds)),
    }
    skipped = Finding(Level.SKIPPED, f"This needs {'storage' if has_database else 'the database'}.")
    for subject, check in checks.items():
        yield subject, check.findings if check else [skipped]
