"""Waiting for what an agent makes of a message."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import dropwhile, takewhile

from taskbay_client.errors import ApiError, TimedOut
from taskbay_client.exactjson import JsonObject
from taskbay_client.files import text_in
from taskbay_client.flows import Deadline, Flow, Pause
from taskbay_client.server import Server, back_off


@dataclass(frozen=True, slots=True)
class Result:
    """`state` is a task's, in short: `completed`, `failed` or `input_required`, for example.

    `text` is the answer or the question, `files` are parts for `download`, and `task` is the API's
    JSON, which is None if the agent answered with a message alone.
    """

    state: str
    text: str
    conversation_id: str
    files: tuple[JsonObject, ...]
    task: JsonObject | None = field(repr=False)

    @property
    def completed(self) -> bool:
        return self.state == "completed"

    @property
    def question(self) -> JsonObject | None:
        """`{id, text}`, if the task waits for an answer or a decision."""
        return self.task["question"] if self.task else None


def delivered(server: Server, command_id: str, until: Deadline) -> Flow[JsonObject]:
    """The command, once its agent has it. Raises `ApiError` if that is not known to happen."""
    delays = back_off(0.05, 1)
    while True:
        command = yield from server.call("GET", f"/api/commands/{command_id}", until=until)
        match command["status"]:
            case "succeeded":
                return dict(command)
            case "rejected" | "failed" | "uncertain" as status:
                raise ApiError(command["error"] or f"The delivery is {status}.", status)
        yield from _pause(next(delays), until)


def of_command(server: Server, command_id: str, until: Deadline) -> Flow[Result]:
    command = yield from delivered(server, command_id, until)
    if command["taskId"]:
        return (yield from of_task(server, command["taskId"], until, command_id))
    path = f"/api/conversations/{command['conversationId']}"
    conversation = yield from server.call("GET", path, until=until)
    later = dropwhile(_is_users, _after(conversation["messages"], command_id))
    said = list(takewhile(lambda each: not _is_users(each), later))
    said = yield from _whole(server, said, until)
    return Result("completed", _text(said), conversation["id"], _files(said), None)


def of_task(server: Server, task_id: str, until: Deadline, command_id: str = "") -> Flow[Result]:
    path, delays = f"/api/tasks/{task_id}", back_off(0.05, 1)
    first = until if command_id else Deadline(min(until.left, server.patience))
    task = yield from server.call("GET", path, until=first)
    while not _is_still(task) or (yield from _is_being_decided(server, task, until)):
        yield from _pause(next(delays), until)
        # A list leaves out the content, which may be many megabytes.
        params = {"conversationId": task["conversationId"]}
        page = yield from server.call("GET", "/api/tasks", params=params, until=until)
        if all(_is_still(each) for each in page["items"] if each["id"] == task["id"]):
            task = yield from server.call("GET", path, until=until)
    answers = [each for each in _after(task["messages"], command_id) if each["kind"] == "answer"]
    said = yield from _whole(server, [*task["artifacts"], *answers], until)
    text = task["question"]["text"] if task["question"] else _text(said) or task["problem"] or ""
    state = task["state"].removeprefix("TASK_STATE_").lower()
    return Result(state, text, task["conversationId"], _files(said), task)


def _is_still(task: JsonObject) -> bool:
    return bool(task["finishedAt"] or task["question"])


def _is_being_decided(server: Server, task: JsonObject, until: Deadline) -> Flow[bool]:
    """A task still shows its question while the cancellation for a rejection is on its way."""
    if not task["question"]:
        return False
    params = {"taskId": task["id"], "limit": 1}
    page = yield from server.call("GET", "/api/approvals", params=params, until=until)
    deliveries = [each["delivery"] for each in page["items"] if each["delivery"]]
    if any(each["status"] in ("pending", "dispatching") for each in deliveries):
        return True
    # It may have arrived since the task was read.
    now = deliveries and (yield from server.call("GET", f"/api/tasks/{task['id']}", until=until))
    return bool(now and now["question"] != task["question"])


def _is_users(message: JsonObject) -> bool:
    return bool(message["kind"] == "user")


def _pause(seconds: float, until: Deadline) -> Flow[None]:
    if not until.left:
        raise TimedOut("The agent has not finished. Its work goes on.")
    yield Pause(min(seconds, until.left))


def _after(messages: Sequence[JsonObject], command_id: str) -> Sequence[JsonObject]:
    """What follows this command or, without one, the last."""
    asked = [index for index, each in enumerate(messages) if _is_users(each)]
    own = [index for index in asked if messages[index]["messageId"] == command_id]
    return messages[(own or asked or [-1])[-1] + 1 :]


def _whole(server: Server, said: list[JsonObject], until: Deadline) -> Flow[list[JsonObject]]:
    """The API gives only an excerpt of what is very large."""
    for each in said:
        if each["download"]:
            each["parts"] = yield from server.call("GET", each["download"], until=until)
    return said


def _text(said: Sequence[JsonObject]) -> str:
    """Many agents give their answer both as an artifact and as their last message."""
    texts = dict.fromkeys(text_in(each["parts"], "") for each in said)
    return "\n\n".join(filter(None, texts))


def _files(said: Sequence[JsonObject]) -> tuple[JsonObject, ...]:
    return tuple(part for each in said for part in each["parts"] if "url" in part)
