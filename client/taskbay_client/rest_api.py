"""`Taskbay`: for a program that acts as a person. Objects are the REST API's own JSON."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import ClassVar, Generic, Literal, TypeAlias, TypeVar, cast
from uuid import UUID, uuid4

from taskbay_client import exactjson, results, streams
from taskbay_client.errors import ApiError
from taskbay_client.exactjson import Json, JsonObject, given
from taskbay_client.files import Attachment, parts_of
from taskbay_client.flow_methods import awaited, awaited_items, plain, plain_items
from taskbay_client.flows import Deadline, Emit, Flow, Items
from taskbay_client.results import Result
from taskbay_client.server import PATIENCE, Server, Transport

# An object as the API gave it, or its id.
Named: TypeAlias = str | UUID | JsonObject
Id: TypeAlias = str | UUID | None


class _Sent:
    """A message that Taskbay has stored, and will deliver."""

    def __init__(self, server: Server, command: JsonObject) -> None:
        self._server = server
        self.id: str = command["id"]
        self.conversation_id: str = command["conversationId"]

    def _wait(self, timeout: float | None = None) -> Flow[Result]:
        """Wait until the agent has finished or asks something. Raises `ApiError` if undelivered."""
        return results.of_command(self._server, self.id, Deadline(timeout))

    def _stream(self) -> Items[JsonObject]:
        """The A2A events of its task until that ends, or the one message that answered it."""
        command = yield from results.delivered(self._server, self.id, Deadline(None))
        if command["taskId"]:
            yield from streams.events(self._server, command["taskId"], 0)
        else:
            result = yield from self._wait()
            parts = [*parts_of(result.text), *result.files]
            yield Emit({"message": {"role": "ROLE_AGENT", "parts": parts}})


class Sent(_Sent):
    wait = plain(_Sent._wait)
    stream = plain_items(_Sent._stream)


class AsyncSent(_Sent):
    wait = awaited(_Sent._wait)
    stream = awaited_items(_Sent._stream)


S = TypeVar("S", bound=_Sent)


class _Taskbay(Generic[S]):
    _sent: ClassVar[type[_Sent]]

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        patience: float = PATIENCE,
        transport: Transport = None,
    ) -> None:
        """`url` and `token` default to TASKBAY_URL and TASKBAY_TOKEN.

        `patience` is how many seconds a call keeps trying while Taskbay is out of reach.
        """
        self._server = Server.find("TASKBAY", url, token, patience, transport)

    def _send(
        self,
        agent: Named,
        text: str = "",
        *,
        data: Json = None,
        files: Iterable[Attachment] = (),
        conversation: Named | None = None,
        private: bool | None = None,
        key: str | None = None,
    ) -> Flow[S]:
        """Send to an agent, by its name or id. The same `key` and content are sent only once."""
        body: JsonObject = {"parts": _parts(text, data, files), "private": private}
        body |= {"conversationId": conversation and _id(conversation)}
        return (yield from self._command((yield from self._agent_id(agent)), body, key))

    def _answer(
        self,
        asking: Result | JsonObject,
        text: str = "",
        *,
        data: Json = None,
        files: Iterable[Attachment] = (),
    ) -> Flow[S]:
        """Answer the question of a result or a task as you read it, and no later one."""
        task = asking.task if isinstance(asking, Result) else asking
        if not (task and task["question"]):
            raise ValueError("That task was asking nothing.")
        body = {"parts": _parts(text, data, files), "questionId": task["question"]["id"]}
        return (yield from self._command(task["agentId"], body, None))

    def _decide(
        self,
        approval: JsonObject,
        outcome: Literal["approve", "reject", "edit"],
        *,
        rationale: str | None = None,
        action: JsonObject | None = None,
    ) -> Flow[JsonObject]:
        """Decide on an approval as you read it. An `edit` takes the whole new `action`."""
        if not isinstance(approval, dict):
            raise TypeError("Give the approval as you read it, since its id names no revision.")
        body = {"outcome": outcome, "rationale": rationale, "action": action}
        body = given(body | {"expectedRevision": approval["revision"]})
        path = f"/api/approvals/{_id(approval)}/decisions"
        return dict((yield from self._server.call("POST", path, body, key=uuid4().hex)))

    def _task(self, task: Named) -> Flow[JsonObject]:
        """A task with its messages and artifacts."""
        return self._request("GET", f"/tasks/{_id(task)}")

    def _approval(self, approval: Named) -> Flow[JsonObject]:
        """An approval at its latest revision."""
        return self._request("GET", f"/approvals/{_id(approval)}")

    def _wait(self, task: Named, timeout: float | None = None) -> Flow[Result]:
        """Wait until a task has finished or asks something."""
        return results.of_task(self._server, _id(task), Deadline(timeout))

    def _stream(self, task: Named, after: int = 0) -> Items[JsonObject]:
        """A task's A2A events but for the first `after`, each once, until the task ends."""
        return streams.events(self._server, _id(task), after)

    def _download(self, file: str | JsonObject, to: str | os.PathLike[str]) -> Flow[Path]:
        """Save a file, given as its part or its URL. `to` appears only once it is whole."""
        url = file if isinstance(file, str) else file["url"]
        return streams.download(self._server, url, Path(to))

    def _agents(self, *, limit: int | None = None) -> Items[JsonObject]:
        """The agents that you may read. In every list, `limit` is the size of a page."""
        return streams.pages(self._server, "/api/agents", limit=limit)

    def _tasks(
        self,
        *,
        agent_id: Id = None,
        conversation_id: Id = None,
        state: str | None = None,
        limit: int | None = None,
    ) -> Items[JsonObject]:
        """Tasks without their content."""
        where = {"agentId": agent_id, "conversationId": conversation_id, "state": state}
        return streams.pages(self._server, "/api/tasks", limit=limit, **where)

    def _conversations(self, *, agent_id: Id = None, limit: int | None = None) -> Items[JsonObject]:
        """Conversations without their content."""
        return streams.pages(self._server, "/api/conversations", limit=limit, agentId=agent_id)

    def _approvals(
        self,
        *,
        agent_id: Id = None,
        task_id: Id = None,
        status: str | None = None,
        limit: int | None = None,
    ) -> Items[JsonObject]:
        """Approvals, each at its latest revision."""
        where = {"agentId": agent_id, "taskId": task_id, "status": status}
        return streams.pages(self._server, "/api/approvals", limit=limit, **where)

    def _inbox(
        self, *, view: str | None = None, agent_id: Id = None, limit: int | None = None
    ) -> Items[JsonObject]:
        """What needs you, or another `view` of the inbox."""
        return streams.pages(self._server, "/api/inbox", limit=limit, view=view, agentId=agent_id)

    def _search(self, query: str) -> Items[JsonObject]:
        """The tasks and conversations that have all these words."""
        return streams.pages(self._server, "/api/search", q=query)

    def _request(
        self,
        method: str,
        path: str,
        json: Json = None,
        *,
        params: Mapping[str, object] | None = None,
    ) -> Flow[Json]:
        """Call any route, such as `/me`. A write that may have arrived is not repeated."""
        if not path.startswith("/"):
            raise ValueError("A path starts with a slash, as in /me.")
        path = path if path.startswith("/api/") else f"/api{path}"
        return self._server.call(method.upper(), path, json, params=params)

    def _command(self, agent_id: str, body: JsonObject, key: str | None) -> Flow[S]:
        path, key = f"/api/agents/{agent_id}/commands", exactjson.digest(key or uuid4().hex)
        command = yield from self._server.call("POST", path, given(body), key=key)
        return cast(S, self._sent(self._server, command))

    def _agent_id(self, agent: Named) -> Flow[str]:
        with suppress(ValueError):
            return _id(agent)
        ids, params = list[str](), {"limit": 200, "cursor": ""}
        while params["cursor"] is not None:
            page = yield from self._server.call("GET", "/api/agents", params=params)
            ids += [each["id"] for each in page["items"] if each["name"] == agent]
            params["cursor"] = page["next"]
        if not ids:
            raise ApiError(f"No agent that you may read is named {agent!r}.", "not_found")
        if len(ids) > 1:
            raise ApiError(f"{agent!r} names several agents: {', '.join(ids)}.", "ambiguous")
        return ids[0]


class Taskbay(_Taskbay[Sent]):
    """The REST API as a token's user. It holds no connection, and threads may share it."""

    _sent = Sent
    send = plain(_Taskbay[Sent]._send)
    answer = plain(_Taskbay[Sent]._answer)
    decide = plain(_Taskbay[Sent]._decide)
    task = plain(_Taskbay[Sent]._task)
    approval = plain(_Taskbay[Sent]._approval)
    wait = plain(_Taskbay[Sent]._wait)
    download = plain(_Taskbay[Sent]._download)
    request = plain(_Taskbay[Sent]._request)
    stream = plain_items(_Taskbay[Sent]._stream)
    agents = plain_items(_Taskbay[Sent]._agents)
    tasks = plain_items(_Taskbay[Sent]._tasks)
    conversations = plain_items(_Taskbay[Sent]._conversations)
    approvals = plain_items(_Taskbay[Sent]._approvals)
    inbox = plain_items(_Taskbay[Sent]._inbox)
    search = plain_items(_Taskbay[Sent]._search)


class AsyncTaskbay(_Taskbay[AsyncSent]):
    """`Taskbay` for asyncio."""

    _sent = AsyncSent
    send = awaited(_Taskbay[AsyncSent]._send)
    answer = awaited(_Taskbay[AsyncSent]._answer)
    decide = awaited(_Taskbay[AsyncSent]._decide)
    task = awaited(_Taskbay[AsyncSent]._task)
    approval = awaited(_Taskbay[AsyncSent]._approval)
    wait = awaited(_Taskbay[AsyncSent]._wait)
    download = awaited(_Taskbay[AsyncSent]._download)
    request = awaited(_Taskbay[AsyncSent]._request)
    stream = awaited_items(_Taskbay[AsyncSent]._stream)
    agents = awaited_items(_Taskbay[AsyncSent]._agents)
    tasks = awaited_items(_Taskbay[AsyncSent]._tasks)
    conversations = awaited_items(_Taskbay[AsyncSent]._conversations)
    approvals = awaited_items(_Taskbay[AsyncSent]._approvals)
    inbox = awaited_items(_Taskbay[AsyncSent]._inbox)
    search = awaited_items(_Taskbay[AsyncSent]._search)


def _id(named: Named) -> str:
    """Raises `ValueError` for anything else, which would become part of a path."""
    return str(UUID(str(named["id"] if isinstance(named, dict) else named)))


def _parts(text: str, data: Json, files: Iterable[Attachment]) -> list[JsonObject]:
    values = [] if data is None else [{"data": data, "mediaType": "application/json"}]
    return [*parts_of(text, files), *values]
