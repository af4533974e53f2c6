from copy import deepcopy

import pytest

from tests.faults import checks
from tests.faults.installation import missing_programs
from tests.support.browser import CHROMIUMS

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def evidence(tmp_path_factory, find_program):
    find_program(*CHROMIUMS)
    if missing := missing_programs():
        pytest.skip(f"The fault run needs {', '.join(missing)}.")
    from tests.faults.run import FEWEST_TASKS, run  # The SDK is slow to import.

    return run(tmp_path_factory.mktemp("faults"), FEWEST_TASKS, outage_seconds=1)


@pytest.mark.parametrize("check", checks.CHECKS)
def test_after_every_kind_of_fault(evidence, check):
    assert list(check(evidence)) == []


def test_the_faults_were_felt(evidence):
    cut_off = {job_named(evidence, f"{how}-relay-0").command_id for how in ("kill", "pause")}
    assert cut_off <= set(evidence.with_status("uncertain"))
    assert evidence.retries["no connection"]
    assert evidence.retries["HTTP 503"]


def job_named(run, name):
    return next(job for job in run.jobs if job.name == name)


def answered(run):
    return job_named(run, "kill-web-0")


def its_command(run):
    return run.commands[answered(run).command_id]


def its_task(run):
    return run.tasks[answered(run).task_id]


def ledger(run):
    return run.ledgers[job_named(run, "journal").task_id]


def last_claim(run):
    return run.moves[job_named(run, "pause-relay-0").command_id][-2]


def claim_after_the_fault(run):
    last_claim(run).at = next(f.struck for f in run.faults if f.name == "pause_relay") + 0.001


DAMAGE = {
    checks.no_acknowledged_event_is_missing: [
        lambda run: ledger(run).pop(1),
        lambda run: ledger(run).append(ledger(run)[0]),
        lambda run: run.commands.pop(answered(run).command_id),
    ],
    checks.no_file_is_missing: [
        lambda run: run.downloads.update({answered(run).files[0]: "other bytes"}),
        lambda run: answered(run).deliveries[0].pop(),
        lambda run: run.staged.append("digest"),
    ],
    checks.no_message_reached_an_agent_twice: [
        lambda run: answered(run).deliveries.append([]),
        lambda run: run.commands.update(twin=its_command(run)),
    ],
    checks.no_command_failed: [
        lambda run: its_command(run).update(status="failed"),
        lambda run: its_command(run).update(status="pending"),
    ],
    checks.only_sends_that_a_fault_cut_off_are_uncertain: [
        lambda run: its_command(run).update(status="uncertain"),
        lambda run: setattr(last_claim(run), "process", "the other relay"),
        claim_after_the_fault,
    ],
    checks.every_other_task_matches_its_agents_log: [
        lambda run: its_task(run).update(state="TASK_STATE_WORKING"),
        lambda run: its_task(run)["artifacts"].pop(),
        lambda run: answered(run).chunks.remove("ha"),
        lambda run: run.tasks.pop(answered(run).task_id),
    ],
    checks.a_page_left_open_shows_the_same_as_a_fresh_one: [
        lambda run: next(iter(run.pages.values()))[0].pop(),
    ],
    checks.wake_ups_are_heard_again: [lambda run: setattr(run, "deaf", 1)],
    checks.callers_got_only_answers_that_they_can_act_on: [lambda run: run.surprises.append("500")],
}


@pytest.mark.parametrize("check", checks.CHECKS)
def test_each_check_notices_damage(evidence, check):
    for damage in DAMAGE[check]:
        damage(damaged := deepcopy(evidence))
        assert set(check(damaged)) > set(check(evidence))
