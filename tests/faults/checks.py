"""What must hold after a run. Each check yields a sentence for each thing that does not."""

from dataclasses import dataclass

from tests.faults.agent import Job
from tests.support.api import text_of


@dataclass
class Fault:
    """It took effect at some moment between `began` and `struck`."""

    name: str
    began: float
    struck: float
    relays: set[str]


@dataclass
class Move:
    status: str
    process: str
    at: float


@dataclass
class Evidence:
    jobs: list[Job]
    faults: list[Fault]
    moves: dict[str, list[Move]]  # By command, oldest first.
    commands: dict[str, dict]  # Every command in the database, as the API gives it.
    tasks: dict[str, dict]  # Likewise every task.
    ledgers: dict[str, list[dict]]  # The events of each task that came by webhook.
    downloads: dict[str, str]  # The digest asked for, and that of the bytes that came.
    staged: list[str]
    deaf: int
    pages: dict[str, tuple[list[str], list[str]]]  # The entries left open, and fresh.
    page_faults: list[str]
    surprises: list[str]
    retries: dict[str, int]

    def with_status(self, status):
        return [key for key, command in self.commands.items() if command["status"] == status]


def no_acknowledged_event_is_missing(run):
    for job in run.jobs:
        if job.by_webhook:
            events = run.ledgers.get(job.task_id, [])
            updates = [e["artifactUpdate"]["artifact"] for e in events if "artifactUpdate" in e]
            texts = [text for update in updates if (text := text_of(update))]
            if texts != job.chunks or len(events) != len(job.chunks) + len(job.files) + 1:
                yield f"{job.name} has {len(events)} events, with the texts {texts}"
        elif job.command_id not in run.commands:
            yield f"{job.name} has no command"


def no_file_is_missing(run):
    for job in run.jobs:
        task = run.tasks.get(job.task_id)
        for digest in job.sent_files + (job.files if task else []):
            if run.downloads.get(digest) != digest:
                yield f"{job.name}: {digest} cannot be downloaded whole"
        if any(files != job.sent_files for files in job.deliveries):
            yield f"{job.name}: the agent got other files than were sent"
    yield from (f"{digest} never reached the blob store" for digest in run.staged)


def no_message_reached_an_agent_twice(run):
    for job in run.jobs:
        if len(job.deliveries) > 1:
            yield f"{job.name} arrived {len(job.deliveries)} times"
    for extra in run.commands.keys() - {job.command_id for job in run.jobs}:
        yield f"nobody was told of the command {extra}"


def no_command_failed(run):
    for key, command in run.commands.items():
        if command["status"] not in ("succeeded", "uncertain"):
            yield f"{key} is {command['status']}: {command['error']}"


def only_sends_that_a_fault_cut_off_are_uncertain(run):
    for key in run.with_status("uncertain"):
        claim, verdict = run.moves[key][-2:]
        if not any(
            claim.process in fault.relays and claim.at <= fault.struck and fault.began <= verdict.at
            for fault in run.faults
        ):
            yield f"{key} was in no struck relay's hands: {claim}, {verdict}"


def every_other_task_matches_its_agents_log(run):
    uncertain = run.with_status("uncertain")
    for job in run.jobs:
        if job.command_id in uncertain:
            continue
        if not (task := run.tasks.get(job.task_id)):
            yield f"{job.name} has no task"
            continue
        parts = [part for artifact in task["artifacts"] for part in artifact["parts"]]
        files = [part["url"].rpartition("/")[2] for part in parts if "url" in part]
        found = task["state"], text_of(*task["artifacts"]), files
        if found != (logged := (job.state, "".join(job.chunks), job.files)):
            yield f"{job.name} is {found}, but its agent logged {logged}"
    for extra in run.tasks.keys() - {job.task_id for job in run.jobs}:
        yield f"no agent logged the task {extra}"


def a_page_left_open_shows_the_same_as_a_fresh_one(run):
    for name, (left_open, fresh) in run.pages.items():
        if left_open != fresh or not fresh:
            yield f"{name} shows {left_open}, but a fresh page {fresh}"
    yield from run.page_faults


def wake_ups_are_heard_again(run):
    if run.deaf:
        yield f"{run.deaf} of the relays and web processes no longer listen"


def callers_got_only_answers_that_they_can_act_on(run):
    yield from run.surprises


CHECKS = (
    no_acknowledged_event_is_missing,
    no_file_is_missing,
    no_message_reached_an_agent_twice,
    no_command_failed,
    only_sends_that_a_fault_cut_off_are_uncertain,
    every_other_task_matches_its_agents_log,
    a_page_left_open_shows_the_same_as_a_fresh_one,
    wake_ups_are_heard_again,
    callers_got_only_answers_that_they_can_act_on,
)
