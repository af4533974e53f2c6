"""Small webhook requests that come at the same time: admitted together, and committed together."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from uuid import UUID

from django.conf import settings
from django.http import HttpRequest

from taskbay.accounts.ratelimit import allowance
from taskbay.agents.models import Agent
from taskbay.db import rows
from taskbay.db.batcher import Batcher
from taskbay.protocol import exactjson
from taskbay.protocol.events import Received
from taskbay.protocol.exactjson import JsonObject, Malformed
from taskbay.protocol.fields import MAX_ID_LENGTH
from taskbay.protocol.parser import read_batch
from taskbay.tasks import push, webhook
from taskbay.tasks.appends import MOST_CHARACTERS, MOST_EVENTS, Append, Appender, is_text
from taskbay.tasks.commands import mailbox
from taskbay.tasks.models import Receipt, Source, Task
from taskbay.web.auth import agent_tokens, is_own_token
from taskbay.web.bodies import idempotency_key

_TASK_FIELDS = "id", "conversation", "agent", "remote_id", "state", "memory", "lease"


@dataclass(slots=True)
class Report:
    """A little text for one task. It gains an `agent` if admitted, and an `answer` if stored."""

    agent_id: UUID
    tokens: list[str]
    remote_id: str
    batch: list[Received]
    key: str
    digest: str
    agent: Agent | None = None
    answer: JsonObject | None = None

    def store_alone(self) -> JsonObject:
        assert self.agent
        return webhook.receive(self.agent, self.batch, key=self.key, request_digest=self.digest)


def rate_key(agent_id: UUID) -> str:
    return f"webhook:{agent_id}"


def request_digest(text: str, key: str) -> str:
    return exactjson.digest_of_text(text) if key else ""


async def try_together(request: HttpRequest, agent_id: UUID) -> Report | None:
    """None for any other kind of request, and for one that is to be refused."""
    length, key = request.META.get("CONTENT_LENGTH", ""), idempotency_key(request)
    if not length.isdecimal() or int(length) > MOST_CHARACTERS or len(key) > MAX_ID_LENGTH:
        return None
    try:
        batch = read_batch(text := exactjson.decode(request.body))
    except Malformed:
        return None
    remote_id, *others = {received.event.task_id for received in batch}
    if others or not all(map(is_text, batch)):
        return None
    tokens = agent_tokens(request)
    report = Report(agent_id, tokens, remote_id, batch, key, request_digest(text, key))
    await _batcher.submit(report, len(batch))
    return report if report.agent else None


def store(reports: Sequence[Report]) -> Sequence[Report]:
    """Admit those that may be stored, and answer those that only append."""
    admitted = _admit(reports)
    agents = {each.agent for each in admitted if each.agent}
    named = {"agent": {each.pk for each in agents}, "remote_id": {e.remote_id for e in admitted}}
    found = rows.select(Task, named | {"id_reused": False, "followed": False}, _TASK_FIELDS)
    tasks = {(task.agent_id, task.remote_id): task for task in found}
    # Before the commit, so that no command that follows it is skipped.
    cursors = {each.pk: 0 if each.is_called else mailbox.cursor_of(each) for each in agents}

    appends, answers = [], []
    for report in _with_new_keys(admitted):
        if task := tasks.get((report.agent_id, report.remote_id)):
            answer = push.acknowledgement([task], cursors[task.agent_id])
            if append := Append.of(task, report.batch, Source.WEBHOOK, _receipt(report, answer)):
                appends.append(append)
                answers.append((report, answer))
    for report, answer in compress(answers, _appender.commit(appends)):
        report.answer = answer
    return reports


def _admit(reports: Sequence[Report]) -> list[Report]:
    callers = {"pk": {report.agent_id for report in reports}, "enabled": True}
    agents = {agent.pk: agent for agent in rows.select(Agent, callers)}
    genuine = defaultdict[UUID, list[Report]](list)
    for report in reports:
        if (agent := agents.get(report.agent_id)) and is_own_token(agent, report.tokens):
            genuine[agent.pk].append(report)
    for pk, own in genuine.items():
        room = allowance(rate_key(pk), settings.TASKBAY_WEBHOOKS_PER_MINUTE, len(own))
        for report in own[:room]:
            report.agent = agents[pk]
    return [report for report in reports if report.agent]


def _with_new_keys(reports: Sequence[Report]) -> list[Report]:
    """Leave out the repetitions, which get their first answer by themselves."""
    keyed = [report for report in reports if report.key]
    named = {"agent": {each.agent_id for each in keyed}, "key": {each.key for each in keyed}}
    used = {(e.agent_id, e.key) for e in rows.select(Receipt, named, ("id", "agent", "key"))}
    new = []
    for report in reports:
        if not report.key or (report.agent_id, report.key) not in used:
            used.add((report.agent_id, report.key))
            new.append(report)
    return new


def _receipt(report: Report, answer: JsonObject) -> Receipt | None:
    if not report.key:
        return None
    return Receipt(
        agent_id=report.agent_id, key=report.key, request_digest=report.digest, answer=answer
    )


_appender = Appender()
_batcher = Batcher("webhook-writer", store, MOST_EVENTS)
