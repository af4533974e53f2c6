"""Connecting the sample agents and giving them work. Doing it again adds only what is new."""

import time
import uuid

from django.contrib.auth.hashers import make_password
from django.db.models import Q

from taskbay.accounts.models import Role, User
from taskbay.agents import registry
from taskbay.agents.access import give_grant
from taskbay.agents.models import Agent, Level
from taskbay.approvals.rules.editing import add_rule
from taskbay.approvals.rules.models import Effect
from taskbay.demo.sample import Sample
from taskbay.protocol import exactjson
from taskbay.protocol.events import State
from taskbay.protocol.parts import TextPart
from taskbay.tasks.commands.submit import Submission, submit
from taskbay.tasks.models import Command

_KEY = "demo:"
_PATIENCE_SECONDS = 30


def passwordless(username: str, role: Role) -> User:
    defaults = {"role": role, "password": make_password(None)}
    return User.objects.get_or_create(username=username, defaults=defaults)[0]


def seed(name: str, sample: Sample, url: str, user: User) -> None:
    agent = _connect(name, sample, url, user)
    for text in sample.openings if agent.enabled else ():
        key = _KEY + exactjson.digest([name, text])
        submit(user, Submission(agent=agent, parts=(TextPart(text),), key=key))


def wait_for_openings() -> None:
    """Until each sample has got as far as it can without a person, which takes a few seconds."""
    openings = Command.objects.filter(key__startswith=_KEY)
    running = Q(task__state__in=(State.SUBMITTED, State.WORKING))
    busy = openings.unsettled() | openings.filter(running)
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while busy.exists() and time.monotonic() < deadline:
        time.sleep(0.1)


def _connect(name: str, sample: Sample, url: str, user: User) -> Agent:
    """The port changes with each run, so the id comes from the name."""
    agent_id = uuid.uuid5(uuid.NAMESPACE_URL, f"taskbay:demo:{name}")
    known = Agent.objects.filter(pk=agent_id).first()
    agent = known or Agent(pk=agent_id)
    registry.inspect(agent, url)
    if known:
        agent.last_error = ""
        agent.save()
    else:
        registry.connect(agent, by=user)
        # Someone to assign work to. Without one, each question warns that only admins can answer.
        give_grant(agent, passwordless("operator", Role.OPERATOR), Level.OPERATE, by=user)
        for rule, condition in sample.allowed.items():
            add_rule(agent, by=user, name=rule, when=condition, then=Effect.APPROVE)
    return agent
