"""Connecting the sample agents and giving them work. Doing it again adds only what is new."""

import uuid

from taskbay.accounts.models import User
from taskbay.agents import registry
from taskbay.agents.models import Agent
from taskbay.demo.sample import Sample
from taskbay.protocol import exactjson
from taskbay.protocol.parts import TextPart
from taskbay.tasks.submit import Submission, submit


def seed(name: str, sample: Sample, url: str, user: User) -> None:
    agent = _connect(name, url, user)
    for text in sample.openings if agent.enabled else ():
        key = f"demo:{exactjson.digest([name, text])}"
        submit(user, Submission(agent=agent, parts=(TextPart(text),), key=key))


def _connect(name: str, url: str, user: User) -> Agent:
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
    return agent
