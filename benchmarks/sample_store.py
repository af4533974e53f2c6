"""A store with many tasks, written in bulk. It runs inside the server's own settings."""

import json
import random
from datetime import timedelta

from django.db import connection, transaction
from django.test import Client
from django.utils import timezone

from taskbay.accounts.models import Team, User
from taskbay.accounts.tokens import issue_token
from taskbay.agents import registry
from taskbay.agents.access import give_grant
from taskbay.agents.models import Agent
from taskbay.inbox.models import Item
from taskbay.notifications.models import Notice
from taskbay.protocol.events import State
from taskbay.protocol.parser import read_batch
from taskbay.search.index import rebuild
from taskbay.tasks import webhook
from taskbay.tasks.models import Conversation, Entry, Kind, Task

AGENTS, GRANTED = 10, 8
BATCH = 1000
STATES = {State.COMPLETED: 75, State.FAILED: 5, State.WORKING: 8, State.INPUT_REQUIRED: 12}
COMMON_WORDS = ["invoice", "overdue", "release", "refund", "report", "deploy", "review", "budget"]
PRIVATE_WORD = "salary"


def fill(size: int) -> None:
    agents = [registry.webhook_agent(f"Agent {number}") for number in range(AGENTS)]
    for agent in agents:
        registry.connect(agent)
    for agent in agents[:GRANTED]:
        give_grant(agent, User.objects.get(username="operator"), "operate")
    colleagues = [User.objects.create(username=f"colleague-{number}") for number in range(29)]
    owners = [User.objects.get(username="operator"), *colleagues]
    for start in range(0, size, BATCH):
        _add(range(start, min(start + BATCH, size)), agents, owners)
    rebuild()
    if connection.vendor == "postgresql":
        connection.cursor().execute("VACUUM ANALYZE")  # As autovacuum would have by now.


def fill_team(size: int, people: int) -> None:
    """Print a person, an agent and a paused task for each reader. All may operate every agent."""
    team, readers = Team.objects.create(name="Team"), []
    for number in range(people):
        user, browser = User.objects.create(username=f"person-{number}", role="operator"), Client()
        team.members.add(user)
        browser.force_login(user, "django.contrib.auth.backends.ModelBackend")
        agent = registry.webhook_agent(f"Agent {number}")
        keys = {"token": issue_token(user), "session": browser.session.session_key}
        keys |= {"secret": registry.connect(agent), "agent": str(agent.pk)}
        give_grant(agent, team, "operate")
        paused = [
            {"statusUpdate": {"taskId": str(each), "status": {"state": State.INPUT_REQUIRED}}}
            for each in range(size // people)
        ]
        for task in webhook.receive(agent, read_batch(json.dumps(paused)))["tasks"]:
            readers.append(keys | {"task": task["id"], "conversation": task["conversationId"]})
    Notice.objects.update(due_at=None)  # Telling everyone of every question would be no rest.
    print(json.dumps(readers))


@transaction.atomic
def _add(numbers: range, agents: list[Agent], owners: list[User]) -> None:
    """Half are private. Those of colleagues have a word that no others have."""
    chance, long_ago = random.Random(numbers.start), timezone.now() - timedelta(days=100)
    tasks, entries = [], []
    for number in numbers:
        at = long_ago + timedelta(minutes=number)
        title = f"{' '.join(chance.sample(COMMON_WORDS, 2))} {number}"
        owner = chance.choice(owners) if number % 2 else None
        shared = {
            "started_by": owner,
            "agent": chance.choice(agents),
            "title": title,
            "created_at": at,
            "updated_at": at,
        }
        conversation = Conversation(**shared, private=bool(owner), version=1, length=1)
        [state] = chance.choices(list(STATES), list(STATES.values()))
        task = Task(**shared, conversation=conversation, remote_id=str(number), state=state.value)
        task.finished_at = at if task.is_finished else None
        words = [chance.choice(COMMON_WORDS), *(f"w{chance.randrange(5000)}" for _ in range(20))]
        words += [PRIVATE_WORD] if owner in owners[1:] else []
        parts = [{"kind": "text", "text": " ".join(words)}]
        place = {"conversation": conversation, "task": task, "position": 1, "created_at": at}
        tasks.append(task)
        entries.append(Entry(**place, kind=Kind.MESSAGE, parts=parts, version=1, redrawn=1))
    Conversation.objects.bulk_create(task.conversation for task in tasks)
    Task.objects.bulk_create(tasks)
    Entry.objects.bulk_create(entries)
    Item.objects.bulk_create(
        Item(
            id=task.pk,
            task=task,
            conversation=task.conversation,
            agent=task.agent,
            summary=task.title,
            created_at=task.created_at,
        )
        for task in tasks
        if task.is_waiting
    )
