"""Letting a run come to rest, and reading what it left."""

import json
from collections import defaultdict
from contextlib import suppress

from tests.faults.agent import digest_of
from tests.faults.checks import Evidence, Move
from tests.faults.installation import RELAYS, WEBS
from tests.support.waiting import wait_for

_UNFINISHED = """
SELECT FROM tasks_command WHERE status IN ('pending', 'dispatching') AND agent_id = ANY(%s)
UNION ALL SELECT FROM tasks_task WHERE finished_at IS NULL AND agent_id = ANY(%s)
UNION ALL SELECT FROM artifacts_blob WHERE archive_due_at IS NOT NULL
"""

# Times are left out, since "a minute ago" depends on when it was drawn.
_ENTRIES = """
entries => entries.map((entry) => {
  const copy = entry.cloneNode(true);
  copy.querySelectorAll("time").forEach((time) => time.remove());
  const links = [...copy.querySelectorAll("a[href]")].map((link) => link.getAttribute("href"));
  return [entry.id, copy.textContent.replace(/\\s+/g, " "), ...links].join(" | ");
})
"""


def gather(installation, clients, jobs, faults, pages, watches):
    query, api = installation.postgres.query, clients.api
    ours = [clients.agent["id"], clients.program["id"]]  # The faults bring agents of their own.
    _allow(lambda: not query(_UNFINISHED, ours, ours))

    def read_all(kind):
        keys = query(f"SELECT id::text FROM tasks_{kind} WHERE agent_id = ANY(%s)", ours)
        return {key: api.read(f"/api/{kind}s/{key}") for (key,) in keys}

    commands, tasks = read_all("command"), read_all("task")
    for job in jobs:
        job.task_id = job.task_id or commands.get(job.command_id, {}).get("taskId")
    moves = defaultdict(list)
    for key, *move in query("SELECT * FROM moves ORDER BY at"):
        moves[key].append(Move(*move))
    reported = [tasks[job.task_id] for job in jobs if job.by_webhook and job.task_id in tasks]
    digests = {digest for job in jobs for digest in job.sent_files + job.files}
    staged = query("SELECT digest FROM artifacts_blob WHERE archive_due_at IS NOT NULL")
    # Before any fresh page opens, which would subscribe anew.
    _allow(lambda: installation.listeners() == len(RELAYS + WEBS))
    deaf = len(RELAYS + WEBS) - installation.listeners()
    return Evidence(
        jobs=jobs,
        faults=faults,
        moves=dict(moves),
        commands=commands,
        tasks=tasks,
        ledgers={task["id"]: _ledger(api, task) for task in reported if task["finishedAt"]},
        downloads={each: digest_of(api.get(f"/api/artifacts/{each}").content) for each in digests},
        staged=[digest for (digest,) in staged],
        deaf=deaf,
        pages={page.url: _beside_a_fresh_one(page) for _, page in pages},
        page_faults=[
            *(fault for watch in watches for fault in watch.faults),
            *(f"{page.url} was reloaded" for _, page in pages if _reloaded(page)),
        ],
        surprises=clients.surprises,
        retries=dict(clients.retries),
    )


def _allow(condition):
    """Wait, but leave it to the checks to say what never came about."""
    with suppress(AssertionError):
        return wait_for(condition)


def _ledger(api, task):
    lines = api.get(f"/api/tasks/{task['id']}/events").text.split("\n")
    return [json.loads(line.removeprefix("data:")) for line in lines if line.startswith("data:")]


def _entries(page):
    return page.locator("#timeline > .entry").evaluate_all(_ENTRIES)


def _beside_a_fresh_one(page):
    with page.context.new_page() as fresh:
        fresh.goto(page.url)
        while (earlier := fresh.locator("#timeline > .earlier")).count():
            shown = len(_entries(fresh))
            earlier.dispatch_event("click")
            wait_for(lambda: len(_entries(fresh)) > shown, "earlier entries")  # noqa: B023
        wanted = _entries(fresh)
    _allow(lambda: _entries(page) == wanted and page.locator("#connection").is_hidden())
    lost = [] if page.locator("#connection").is_hidden() else ["The connection is lost."]
    return _entries(page) + lost, wanted


def _reloaded(page):
    return not page.evaluate("window.leftOpen")
