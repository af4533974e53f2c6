"""The tools of an agent's webhook token: asking people, and telling them."""

import asyncio
from functools import partial
from typing import Annotated
from uuid import UUID

import anyio
from django.http import HttpRequest
from pydantic import Field

from taskbay.api.schema import Id, Input
from taskbay.db.threads import viewers
from taskbay.mcp import requests
from taskbay.mcp.requests import Answer
from taskbay.mcp.tools import USUAL_WAIT, Result, Text, Tool, Wait
from taskbay.mcp.waiting import wait_until
from taskbay.protocol.events import State
from taskbay.protocol.parts import Part, TextPart
from taskbay.tasks.models import Task
from taskbay.web.links import absolute_url

Choice = Annotated[str, Field(min_length=1, max_length=500, pattern=r"\S")]


class Post(Input):
    follows: UUID | None = Field(
        None, description="The id from an earlier call, to stay in the same conversation."
    )


class Question(Post):
    question: Text = Field(description="Markdown. The reader knows nothing else of your work.")
    choices: list[Choice] | None = Field(None, max_length=50, description="Answers to pick from.")
    wait_seconds: Wait = USUAL_WAIT


class Proposal(Post):
    title: Choice = Field(description="One line that says what you want to do.")
    text: Text = Field(description="Exactly what you will do, such as the command itself.")
    wait_seconds: Wait = USUAL_WAIT


class Lookup(Input):
    id: UUID = Field(description="The id that ask_human or request_approval returned.")
    wait_seconds: Wait = USUAL_WAIT


class Report(Post):
    text: Text = Field(description="Markdown.")


class Reported(Result):
    id: Id
    url: str = Field(description="Where people read it.")


async def ask_human(request: HttpRequest, given: Question) -> Answer:
    """Ask your team a question, and wait for a person's answer. They may answer in their own
    words even if you give choices. People can take hours: if the status is `waiting`, do not ask
    again and do not guess, but call get_answer with the id until the status changes. To get
    permission for an action, use request_approval instead."""
    return await _ask(request, requests.question(given.question, given.choices or []), given)


async def request_approval(request: HttpRequest, given: Proposal) -> Answer:
    """Ask your team for permission before you do something, and wait for the decision. Go ahead
    only if the status is `approved`, and then do exactly what the result's `text` says, since a
    person may have edited yours. If the status is `waiting`, do not ask again and do not go ahead,
    but call get_answer with the id until the status changes. Any other status is a no."""
    return await _ask(request, requests.proposal(given.title, given.text), given)


async def get_answer(request: HttpRequest, given: Lookup) -> Answer:
    """Go on waiting for an earlier ask_human or request_approval. While the status is `waiting`,
    call this again with the same id. That asks nobody twice, and a request outlives your
    connection. Once there is an answer, each call gives the same one."""
    task = await viewers.run(requests.find, request, given.id)
    return await _wait(request, task, given.wait_seconds)


async def report(request: HttpRequest, given: Report) -> Reported:
    """Tell your team of progress or of a result. Nobody is asked to answer, and this does not
    wait."""
    parts: list[Part] = [TextPart(given.text)]
    task = await viewers.run(requests.post, request, State.COMPLETED, parts, given.follows)
    return Reported(id=task.pk, url=absolute_url(request, task.get_absolute_url()))


async def _ask(request: HttpRequest, parts: list[Part], given: Question | Proposal) -> Answer:
    task = await viewers.run(requests.post, request, State.INPUT_REQUIRED, parts, given.follows)
    try:
        return await _wait(request, task, given.wait_seconds)
    except asyncio.CancelledError:
        # The caller has left before it learnt the id, so nobody could ever collect the answer.
        with anyio.CancelScope(shield=True):
            await viewers.run(requests.withdraw, task)
        raise


async def _wait(request: HttpRequest, task: Task, seconds: float) -> Answer:
    look = partial(requests.collect, request, task.pk)
    return await wait_until(lambda it: it.status != "waiting", look, task.conversation_id, seconds)


TOOLS = [Tool(ask_human), Tool(request_approval), Tool(get_answer, only_reads=True), Tool(report)]
