"""Small webhook requests that come at the same time: admitted together, and committed together."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple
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
from taskbay.protocol.parser import read_batch
from taskbay.tasks import push
from taskbay.tasks.appends import MOST_CHARACTERS, MOST_EVENTS, Append, Appender, is_text
from taskbay.tasks.commands import mailbox
from taskbay.tasks.models import Source, Task
from taskbay.web.auth import agent_tokens, is_own_token
from taskbay.web.bodies import idempotency_key

_TASK_FIELDS = "id", "conversation", "agent", "remote_id", "state", "memory", "lease"


class _Post(NamedTuple):
    agent_id: UUID
    tokens: list[str]
    remote_id: str
    batch: list[Received]


class Admitted(NamedTuple):
    """A request with its agent's own token, within the rate limit. It has an answer if stored."""

    agent: Agent
    batch: list[Received]
    answer: JsonObject | None = None


def rate_key(agent_id: UUID) -> str:
    return f"webhook:{agent_id}"


async def try_together(request: HttpRequest, agent_id: UUID) -> Admitted | None:
    """None for any request but a little text for one task, and for one that is to be refused."""
    length = request.META.get("CONTENT_LENGTH", "")
    if not length.isdecimal() or int(length) > MOST_CHARACTERS or idempotency_key(request):
        return None
    try:
        batch = read_batch(exactjson.decode(request.body))
    except Malformed:
        return None
    remote_id, *others = {received.event.task_id for received in batch}
    if others or not all(map(is_text, batch)):
        return None
    post = _Post(agent_id, agent_tokens(request), remote_id, batch)
    return await _batcher.submit(post, len(batch))


def _store(posts: list[_Post]) -> list[Admitted | None]:
    agents = _admit(posts)
    named = {
        "agent": {agent.pk for agent in agents.values()},
        "remote_id": {posts[number].remote_id for number in agents},
        "id_reused": False,
        "followed": False,
    }
    tasks = {(t.agent_id, t.remote_id): t for t in rows.select(Task, named, _TASK_FIELDS)}
    appends = {}
    for number in agents:
        post = posts[number]
        task = tasks.get((post.agent_id, post.remote_id))
        if append := task and Append.of(task, post.batch, Source.WEBHOOK):
            appends[number] = append

    # Before the commit, so that no command that follows it is skipped.
    cursors = {
        each.pk: 0 if each.is_called else mailbox.cursor_of(each) for each in {*agents.values()}
    }
    stored = zip(appends.items(), _appender.commit(list(appends.values())), strict=True)
    answers = {
        number: push.acknowledgement([append.task], cursors[append.task.agent_id])
        for (number, append), is_stored in stored
        if is_stored
    }
    return [
        Admitted(agents[number], post.batch, answers.get(number)) if number in agents else None
        for number, post in enumerate(posts)
    ]


def _admit(posts: Sequence[_Post]) -> dict[int, Agent]:
    """The agent of each that may be stored, by its place among them."""
    callers = {"pk": {post.agent_id for post in posts}, "enabled": True}
    agents = {agent.pk: agent for agent in rows.select(Agent, callers)}
    own = defaultdict[Agent, list[int]](list)
    for number, post in enumerate(posts):
        if (agent := agents.get(post.agent_id)) and is_own_token(agent, post.tokens):
            own[agent].append(number)
    limit = settings.TASKBAY_WEBHOOKS_PER_MINUTE
    return {
        number: agent
        for agent, numbers in own.items()
        for number in numbers[: allowance(rate_key(agent.pk), limit, len(numbers))]
    }


_appender = Appender()
_batcher = Batcher("webhook-writer", _store, MOST_EVENTS)
