"""The check of each agent. It reads a card and asks for a task, so it can start no work."""

import asyncio
import re
import uuid
from collections.abc import Iterator
from contextlib import aclosing

from taskbay.agents import registry
from taskbay.agents.credentials import credentials_of
from taskbay.agents.encryption import can_decrypt, cipher
from taskbay.agents.models import Agent
from taskbay.operations.doctor.findings import Finding, note, ok, problem, quoted
from taskbay.protocol.connectors.base import Connector
from taskbay.protocol.transport import AgentError, Unreachable

# Servers have many ways to say that they know no such task. These come from a guard or a gateway.
_SHUT_OUT = re.compile(r"HTTP (401|403|407|502|503|504)\b")
_REMEDY = "Check that the agent is running, and its URL and credentials on its Settings tab."


def check_agents(seconds: float) -> Iterator[Finding]:
    async def check_all() -> list[list[Finding]]:
        return await asyncio.gather(*(_check(agent, seconds) for agent in agents))

    if not (agents := list(Agent.objects.listed())):
        yield ok("None is connected.")
    # The findings go out before the loop closes, which waits for any name lookup that hangs.
    with asyncio.Runner() as runner:
        for findings in runner.run(check_all()):
            yield from findings


async def _check(agent: Agent, seconds: float) -> list[Finding]:
    if not agent.enabled:
        return [ok(f"{agent} is disabled, and was not called.")]
    if not agent.is_called:
        return [ok(f"{agent} only calls the webhook.")]
    try:
        async with asyncio.timeout(seconds):
            await _call(agent)
    except TimeoutError:
        return [problem(f"{agent} did not answer in {seconds:g} seconds.", _REMEDY)]
    except Exception as error:  # One agent's fault must not hide the others'.
        return [problem(f"{agent}: {_quoted(agent, error)}", _REMEDY)]
    findings = [ok(f"{agent} answers at {agent.origin}.")]
    if agent.last_error:
        failure = f"{agent} was last seen failing: {_quoted(agent, agent.last_error)}"
        findings.append(note(failure, "Send it a message, to see whether that has passed."))
    remedy = "Look at the agent's page in the console."
    return findings + [note(f"{agent}: {each}", remedy) for each in registry.problems_of(agent)]


async def _call(agent: Agent) -> None:
    connector = registry.connector_for(agent)
    await connector.find_card(agent.card_url, credentials_of(agent), at_origin=False)
    if connector.can_poll:
        await _ask_for_no_task(connector)


async def _ask_for_no_task(connector: Connector) -> None:
    """A card is often open to all, and served apart from the endpoint that takes messages."""
    try:
        async with aclosing(connector.get(str(uuid.uuid4()))) as events:
            await anext(events, None)
    except AgentError as error:
        if isinstance(error, Unreachable) or _SHUT_OUT.search(str(error)):
            raise


def _quoted(agent: Agent, error: object) -> str:
    """An agent may repeat the secret that it refuses, and its URL's query may hold a key."""
    stored = agent.encrypted_secret
    secret = cipher().decrypt(stored).decode() if stored and can_decrypt(stored) else ""
    return quoted(error, secret, agent.card_url.partition("?")[2])
