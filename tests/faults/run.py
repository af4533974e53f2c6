"""One wave of tasks for each fault, which strikes while the wave is under way."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from types import SimpleNamespace

from playwright.sync_api import sync_playwright

from tests.faults import evidence
from tests.faults.agent import Job, Worker
from tests.faults.checks import Fault
from tests.faults.clients import Clients
from tests.faults.installation import Installation
from tests.faults.strikes import IN_SHARED_COMMITS, STRIKES
from tests.support.browser import Watch, chromium, sign_in
from tests.support.sdk import SdkAgent
from tests.support.waiting import wait_for

# Two tasks open the watched conversations. In a wave, two stall, one reports and one comes late.
FEWEST_TASKS = 2 + 4 * len(STRIKES)


def run(directory, tasks, outage_seconds, say=lambda line: None):
    """Carry `tasks` tasks through every fault, and return the `Evidence`."""
    opener, journal = Job("opener"), Job("journal", by_webhook=True)
    waves = [
        [_job(strike, place) for place, _ in enumerate(range(start, tasks - 2, len(STRIKES)))]
        for start, strike in enumerate(STRIKES)
    ]
    jobs = [opener, journal, *(job for wave in waves for job in wave)]
    with ExitStack() as stack:
        installation = stack.enter_context(Installation(directory))
        installation.create()
        agent = stack.enter_context(SdkAgent(Worker({job.name: job for job in jobs})))
        clients = stack.enter_context(Clients(installation, agent.url))
        callers = stack.enter_context(ThreadPoolExecutor(32))
        stack.callback(setattr, clients, "stopping", True)

        watched = clients.send(opener)["conversationId"]
        reported = clients.report_text(journal, "Begun. ")["conversationId"]
        pages, watches = _open_pages(stack, installation, [watched, reported])

        def start(job, conversation_id=None):
            if job.by_webhook:
                return callers.submit(clients.report, job)
            return callers.submit(clients.send, job, conversation_id)

        faults = []
        for strike, wave in zip(STRIKES, waves, strict=True):
            say(f"{strike.__name__.replace('_', ' ')}, with {len(wave)} tasks")
            unanswered, half_done, *others = wave
            early, late = others[: len(others) // 2], others[len(others) // 2 :]
            start(unanswered).result()
            start(half_done, watched).result()
            wait_for(lambda: unanswered.is_stalled and half_done.is_stalled, "the agent")  # noqa: B023
            calls = [start(job) for job in early]
            wait_for(lambda: any(job.chunks for job in early), "the wave to begin")  # noqa: B023

            began = time.time()
            with strike(installation, clients, unanswered.command_id) as relays:
                faults.append(Fault(strike.__name__, began, time.time(), relays))
                for job in wave:
                    job.stalls = ""
                calls += [start(job) for job in late]
                calls.append(callers.submit(_write_up, clients, journal, strike.__name__))
                time.sleep(outage_seconds)
            for call in calls:
                call.result()

        clients.report_end(journal)
        say("waiting for the work to end")
        return evidence.gather(installation, clients, jobs, faults, pages, watches)


def _job(strike, place):
    by_webhook, is_long = place % 4 == 2, place % 4 == 1
    stalls = "before" if place == 0 else "midway" * is_long
    if strike in IN_SHARED_COMMITS and (is_long or by_webhook):
        stalls = "talking"
    return Job(
        f"{strike.__name__.replace('_', '-')}-{place}",
        by_webhook=by_webhook,
        ends_as="TASK_STATE_FAILED" if place % 7 == 3 else "TASK_STATE_COMPLETED",
        stalls=stalls,
    )


def _write_up(clients, journal, name):
    clients.report_text(journal, f"Then came `{name}`.\n\n")
    clients.report_file(journal)


def _open_pages(stack, installation, conversation_ids):
    """Each conversation at each web process: one of them is killed, and one outlives Redis."""
    playwright = stack.enter_context(sync_playwright())
    browser = playwright.chromium.launch(executable_path=chromium())
    stack.enter_context(browser)
    pages, watches = [], []
    for url in installation.urls:
        watches.append(Watch(context := browser.new_context()))
        sign_in(context.new_page(), SimpleNamespace(url=url)).close()
        for conversation_id in conversation_ids:
            page = context.new_page()
            page.goto(f"{url}/conversations/{conversation_id}")
            page.evaluate("window.leftOpen = true")
            pages.append((conversation_id, page))
    return pages, watches
