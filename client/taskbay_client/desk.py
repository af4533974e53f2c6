"""`Desk`: for a program that asks people and tells them how its work goes."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, ParamSpec, Self, TypeVar, Unpack, overload
from uuid import uuid4

from taskbay_client import approvals, questions
from taskbay_client.approvals import Decision, Terms
from taskbay_client.errors import ApiError, Canceled
from taskbay_client.exactjson import JsonObject
from taskbay_client.files import Attachment, parts_of
from taskbay_client.flow_methods import awaited, plain, run, run_async
from taskbay_client.flows import Flow
from taskbay_client.guard import GuardOptions, guard
from taskbay_client.questions import Answer
from taskbay_client.request import Venue
from taskbay_client.server import PATIENCE, Server, Transport
from taskbay_client.webhook import Hook

P = ParamSpec("P")
R = TypeVar("R")


class _Asker:
    def __init__(self, venue: Venue) -> None:
        self._venue, self._server = venue, venue.server

    def _ask(
        self,
        text: str,
        *,
        choices: Sequence[str] | None = None,
        form: type | Mapping[str, Any] | None = None,
        files: Iterable[Attachment] = (),
        key: str | None = None,
        timeout: float | None = None,
    ) -> Flow[Answer[Any]]:
        """Ask a person, and wait. Raises `Canceled` or `TimedOut` if no answer comes."""
        return questions.ask(self._venue, text, choices, form, files, key, timeout)

    def _approve(
        self,
        text: str,
        *,
        title: str = "",
        files: Iterable[Attachment] = (),
        key: str | None = None,
        **terms: Unpack[Terms],
    ) -> Flow[Decision]:
        """Ask for approval, and wait. The result is true only if this very text was approved."""
        return approvals.approve(self._venue, text, title, key, terms, files)

    @overload
    def needs_approval(self, function: Callable[P, R], /) -> Callable[P, R]: ...

    @overload
    def needs_approval(
        self, /, **options: Unpack[GuardOptions]
    ) -> Callable[[Callable[P, R]], Callable[P, R]]: ...

    def needs_approval(self, function: Any = None, /, **options: Unpack[GuardOptions]) -> Any:
        """Make a function, plain or async, run with the approved arguments or raise `Rejected`."""
        decorate = partial(guard, self._venue, options)
        return decorate if function is None else decorate(function)


class _Desk(_Asker):
    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        on_waiting: Callable[[str], object] | None = None,
        patience: float = PATIENCE,
        transport: Transport = None,
    ) -> None:
        """`url` and `token` default to TASKBAY_WEBHOOK_URL and TASKBAY_WEBHOOK_TOKEN.

        `on_waiting` gets the link to each request that waits for a person. `patience` is how many
        seconds to keep trying while Taskbay is out of reach and no request is open.
        """
        server = Server.find("TASKBAY_WEBHOOK", url, token, patience, transport)
        super().__init__(Venue(server, "", on_waiting))

    def _report(self, text: str, *, files: Iterable[Attachment] = ()) -> Flow[None]:
        """Tell people something, as a task that is already complete."""
        if not (parts := parts_of(text, files)):
            raise ValueError("A report needs a text or a file.")
        hook = Hook(self._server, uuid4().hex)
        yield from hook.post(hook.status("COMPLETED", parts))

    def _attach(self, *files: Attachment) -> Flow[None]:
        """Hand over files, as a task that is already complete."""
        return self._report("", files=files)


class _Task(_Asker):
    """Each question is a task of its own in this one's conversation, so progress ends none."""

    def __init__(self, venue: Venue, title: str) -> None:
        name = uuid4().hex
        super().__init__(replace(venue, context=name))
        self._hook, self._title = Hook(venue.server, name, name), title

    def _report(self, text: str, *, files: Iterable[Attachment] = ()) -> Flow[None]:
        """Add a line of progress. Raises `Canceled` if a person has ended the task."""
        artifacts = [self._artifact(part) for part in parts_of("", files)]
        progress = self._hook.status("WORKING", parts_of(text), uuid4().hex)
        try:
            yield from self._hook.post(progress, *artifacts)
        except ApiError as error:
            if error.code == "finished":
                raise Canceled("The task has been ended.") from None
            raise

    def _attach(self, *files: Attachment) -> Flow[None]:
        """Add files to the task's results."""
        return self._report("", files=files)

    def _artifact(self, part: JsonObject) -> JsonObject:
        artifact = {"artifactId": uuid4().hex, "name": part["filename"], "parts": [part]}
        return self._hook.event("artifactUpdate", artifact=artifact)

    def _end(self, error: BaseException | None) -> Flow[None]:
        if error is None or (isinstance(error, SystemExit) and not error.code):
            return self._hook.end("COMPLETED")
        return self._hook.fail(error)


class Task(_Task):
    """A piece of work, which ends completed or failed as its `with` block does."""

    ask = plain(_Task._ask)
    approve = plain(_Task._approve)
    report = plain(_Task._report)
    attach = plain(_Task._attach)

    def __enter__(self) -> Self:
        self.report(self._title)
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        run(self._server, self._end(error))


class AsyncTask(_Task):
    """A piece of work, which ends completed or failed as its `async with` block does."""

    ask = awaited(_Task._ask)
    approve = awaited(_Task._approve)
    report = awaited(_Task._report)
    attach = awaited(_Task._attach)

    async def __aenter__(self) -> Self:
        await self.report(self._title)
        return self

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        await run_async(self._server, self._end(error))


class Desk(_Desk):
    """Asks people through an agent's webhook. It holds no connection, and threads may share it."""

    ask = plain(_Desk._ask)
    approve = plain(_Desk._approve)
    report = plain(_Desk._report)
    attach = plain(_Desk._attach)

    def task(self, title: str) -> Task:
        """For `with`: progress, files and questions in one conversation."""
        return Task(self._venue, title)


class AsyncDesk(_Desk):
    """`Desk` for asyncio. Cancelling a wait withdraws its request."""

    ask = awaited(_Desk._ask)
    approve = awaited(_Desk._approve)
    report = awaited(_Desk._report)
    attach = awaited(_Desk._attach)

    def task(self, title: str) -> AsyncTask:
        """For `async with`: progress, files and questions in one conversation."""
        return AsyncTask(self._venue, title)
