"""The tools of a person's API token. Each goes through an operation of the API."""

from typing import cast
from uuid import UUID

from django.http import HttpRequest
from pydantic import Field

from taskbay.accounts.models import Scope, User
from taskbay.agents.models import Agent
from taskbay.api import agents, commands, inbox
from taskbay.api import search as search_api
from taskbay.api.pagination import Paging
from taskbay.api.schema import Id, Input, Output
from taskbay.audit.log import arriving_by
from taskbay.db.threads import viewers
from taskbay.errors import Invalid, NotFound
from taskbay.mcp.progress import Progress, progress_of
from taskbay.mcp.tools import USUAL_WAIT, Result, Text, Tool, Wait
from taskbay.mcp.waiting import wait_until
from taskbay.protocol.text import one_line, printable
from taskbay.search.queries import LONGEST_QUERY
from taskbay.tasks.models import Task
from taskbay.web.auth import ApiRequest, token_holder

_PAGE = 25
_MOST_SKILLS = 20
_CURSOR = "The `next` of the page before."


class Listing(Input):
    cursor: str = Field("", description=_CURSOR)


class Search(Input):
    query: str = Field(max_length=LONGEST_QUERY, description="Words that must all be there.")
    cursor: str = Field("", pattern="^[0-9]{0,18}$", description=_CURSOR)


class NewMessage(Input):
    agent: str = Field(max_length=200, description="Its id or its name, from list_agents.")
    text: Text
    conversation_id: UUID | None = Field(
        None,
        description="To go on in a conversation. If a question is open there, this answers it.",
    )
    question_id: str | None = Field(
        None, min_length=1, description="To answer that question, and send nothing if it has gone."
    )
    wait_seconds: Wait = USUAL_WAIT


class Lookup(Input):
    id: UUID = Field(description="A task's id, or the id that send_message returned.")
    wait_seconds: Wait = 0


class AgentSummary(Output):
    id: Id
    name: str
    description: str
    skills: list[str]
    takes_new_work: bool = Field(description="If not, it can only be answered when it asks.")


class Agents(Result):
    items: list[AgentSummary]
    next: str | None


class Inbox(Result):
    items: list[inbox.InboxItem]
    next: str | None


class Hits(Result):
    items: list[search_api.HitDetail]
    next: str | None


async def list_agents(request: HttpRequest, given: Listing) -> Agents:
    """List the agents that your user may see, with what each of them does."""
    paging = Paging(cursor=given.cursor, limit=_PAGE)
    page = await viewers.run(lambda: agents.list_agents(_as_person(request), paging))
    return Agents(items=list(map(_summary, page["items"])), next=page["next"])


async def send_message(request: HttpRequest, given: NewMessage) -> Progress:
    """Send a message to an agent in your user's name, and wait until it has finished or asks
    something. If the status is `working`, do not send it again, but call get_task with the id and
    waitSeconds. Only a person can decide an approval, in Taskbay: give your user the url."""
    command = await viewers.run(_send, request, given)
    return await _wait(request, command.id, given.wait_seconds)


async def get_task(request: HttpRequest, given: Lookup) -> Progress:
    """Read a task: its status, its latest messages and results, and any question that it waits
    on. With waitSeconds, first wait for as long as its status is `working`."""
    return await _wait(request, given.id, given.wait_seconds)


async def list_inbox(request: HttpRequest, given: Listing) -> Inbox:
    """List the questions and approvals that wait for your user. Read one with get_task. Only a
    person can decide an approval, in Taskbay."""
    query = inbox.InboxQuery.model_validate({"cursor": given.cursor, "limit": _PAGE})
    page = await viewers.run(lambda: inbox.list_inbox(_as_person(request), query))
    return Inbox(items=page.items, next=page.next)


async def search(request: HttpRequest, given: Search) -> Hits:
    """Search the tasks, conversations and files that your user may read. Read a hit with
    get_task."""
    query = search_api.Search(q=given.query, cursor=given.cursor)
    page = await viewers.run(lambda: search_api.search(_as_person(request), query))
    return Hits(items=page.items, next=page.next)


def _as_person(request: HttpRequest) -> ApiRequest:
    request = cast(ApiRequest, request)
    request.auth = cast(User, token_holder(request))
    request.auth.require_scope(Scope.READ)  # Each tool reads. Sending checks its own scope.
    return request


def _summary(agent: agents.AgentDetail) -> AgentSummary:
    return AgentSummary(
        id=agent.id,
        name=agent.name,
        description=one_line(agent.description, 1000),
        skills=[one_line(skill.name, 100) for skill in agent.skills[:_MOST_SKILLS]],
        takes_new_work=agent.enabled and agent.has_card,
    )


def _send(request: HttpRequest, given: NewMessage) -> commands.CommandDetail:
    request = _as_person(request)
    body = {"text": given.text, "conversationId": given.conversation_id}
    if given.question_id:
        body["questionId"] = given.question_id
    elif given.conversation_id:
        body["taskId"] = _waiting_in(request.auth, given.conversation_id)
    message = commands.NewCommand.model_validate(body)
    with arriving_by("mcp"):
        return commands.submit_command(request, _agent_called(request.auth, given.agent), message)


def _agent_called(user: User, name: str) -> UUID:
    readable = Agent.objects.readable_by(user).values_list("pk", "name")
    wanted = printable(name).strip().casefold()
    found = [pk for pk, own in readable if wanted in (str(pk), own.casefold())]
    if len(found) > 1:
        raise Invalid(f"Several agents have that name. Give an id: {', '.join(map(str, found))}.")
    if not found:
        raise NotFound("There is no such agent. list_agents has their names.")
    return found[0]


def _waiting_in(user: User, conversation_id: UUID) -> UUID | None:
    tasks = Task.objects.readable_by(user).filter(conversation=conversation_id).waiting()
    waiting = list(tasks.values_list("pk", flat=True)[:2])
    if len(waiting) > 1:
        raise Invalid("Several questions are open in that conversation. Give a questionId.")
    return waiting[0] if waiting else None


async def _wait(request: HttpRequest, subject_id: UUID, seconds: float) -> Progress:
    def look() -> Progress:
        return progress_of(_as_person(request), subject_id)

    found = await viewers.run(look)
    return await wait_until(_is_ready, found, look, found.conversation_id, seconds)


def _is_ready(progress: Progress) -> bool:
    return progress.status != "working"


TOOLS = [
    Tool(list_agents, only_reads=True),
    Tool(send_message),
    Tool(get_task, only_reads=True),
    Tool(list_inbox, only_reads=True),
    Tool(search, only_reads=True),
]
