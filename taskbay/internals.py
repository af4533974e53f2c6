"""What Taskbay needs of its libraries and they do not offer in public, each with the reason.

`pyproject.toml` has an upper bound for each of these packages, and
`tests/server/test_internals.py` lists the names. Every process imports this module, so it loads
neither Twisted nor Apprise: what extends Daphne is a mixin, which `taskbay.server` completes.
"""

import asyncio
import io
import sys
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from importlib import import_module
from tarfile import TarFile
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from asgiref.sync import SyncToAsync
from django.core.handlers.asgi import ASGIHandler
from django.core.handlers.exception import convert_exception_to_response
from django.core.management.color import no_style
from django.db import connection
from django.db.backends.sqlite3 import base as sqlite
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.models import Field, Model, QuerySet
from django.db.models.expressions import Col
from django.db.models.query import get_related_populators
from django.db.models.sql import UpdateQuery
from django.http import HttpRequest, HttpResponseBase

if TYPE_CHECKING:
    from daphne.http_protocol import WebRequest as _Request
    from daphne.server import Server as _Server
else:
    _Request = _Server = object

T = TypeVar("T")


# Django's requests


class HandlerWithoutMiddleware(ASGIHandler):
    """Django has one `MIDDLEWARE` for all routes, and starts a thread for every request."""

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        await self.handle(scope, receive, send)

    def load_middleware(self, is_async: bool = False) -> None:
        self._view_middleware: list[Any] = []
        self._template_response_middleware: list[Any] = []
        self._exception_middleware: list[Any] = []
        self._middleware_chain = convert_exception_to_response(self._get_response_async)  # type: ignore[attr-defined]


class StreamGuard(ASGIHandler):
    """Django lets the error of a streamed body escape, after the status and before its cleanup."""

    def stream_failed(self, request: HttpRequest, error: Exception) -> HttpResponseBase:
        """Report the error. What this returns is sent if nothing else has been."""
        raise NotImplementedError

    async def run_get_response(self, request: Any) -> Any:
        response: Any = await super().run_get_response(request)
        if response.streaming:
            response.answers = request
        return response

    async def send_response(self, response: Any, send: Any) -> None:
        if not response.streaming:
            return await super().send_response(response, send)
        head, has_begun = None, False

        async def send_head_with_body(message: Any) -> None:
            nonlocal head, has_begun
            if head is None:
                head = message
                return
            if not has_begun:
                has_begun = True
                await send(head)
            await send(message)

        try:
            await super().send_response(response, send_head_with_body)
        except Exception as error:
            instead = self.stream_failed(response.answers, error)
            # Else the response stays unfinished, and the server breaks the connection off.
            if not has_begun:
                await super().send_response(instead, send)


def end_request_thread() -> None:
    """End the thread of this request's synchronous code. asgiref starts another if need be.

    Its public way is to supply an executor, but that must keep one thread for the whole request.
    """
    context = SyncToAsync.thread_sensitive_context.get(None)
    if context and (executor := SyncToAsync.context_to_thread_executor.pop(context, None)):
        executor.shutdown(wait=False)


# Django's databases


class SqliteWithOwnBegin(sqlite.DatabaseWrapper):
    """The `transaction_mode` option is fixed for a connection, and nothing runs before `BEGIN`."""

    def begin(self) -> None:
        """Start the transaction of an outermost `atomic()`."""
        raise NotImplementedError

    def _start_transaction_under_autocommit(self) -> None:
        self.begin()


def converters_of(field: "Field[Any, Any]") -> list[tuple[Callable[..., Any], Col]]:
    """What turns a column's value into the field's, each called with the expression beside it.

    `raw()` applies them too, but looks them up again for every query.
    """
    # Unlike `cached_col`, this gives a foreign key the type of what it points to.
    column = field.get_col(field.model._meta.db_table)
    found = *connection.ops.get_db_converters(column), *column.get_db_converters(connection)
    return [(convert, column) for convert in found]


class Compiled(NamedTuple):
    sql: str
    parameters: Sequence[Any]
    # Turns the cursor's rows into what the queryset would yield.
    read: Callable[[Iterable[Sequence[Any]]], list[Any]] = list


def compiled_select(queryset: QuerySet[Any, Any]) -> Compiled:
    """A queryset is compiled anew each time that it runs. This one is of instances or of tuples."""
    compiler: Any = queryset.query.get_compiler(queryset.db)
    sql, parameters = compiler.as_sql()
    converters = compiler.get_converters([column for column, *_ in compiler.select])
    finish = list if queryset.query.selected else _instance_maker(compiler)

    def read(rows: Iterable[Sequence[Any]]) -> list[Any]:
        return list(map(finish, compiler.apply_converters(rows, converters)))

    return Compiled(sql, parameters, read)


def _instance_maker(compiler: Any) -> Callable[[Sequence[Any]], Any]:
    model, places = compiler.klass_info["model"], compiler.klass_info["select_fields"]
    own = slice(places[0], places[-1] + 1)
    names = [column.target.attname for column, *_ in compiler.select[own]]
    joined = get_related_populators(compiler.klass_info, compiler.select, compiler.using)  # type: ignore[call-arg]

    def make(row: Sequence[Any]) -> Model:
        instance: Model = model.from_db(compiler.using, names, row[own])
        for each in joined:
            each.populate(row, instance)
        for name, place in compiler.annotation_col_map.items():
            setattr(instance, name, row[place])
        return instance

    return make


def compiled_update(queryset: QuerySet[Any, Any], values: Mapping[str, object]) -> Compiled:
    """`update()` runs its statement at once."""
    query: Any = queryset.order_by().query.chain(UpdateQuery)
    query.add_update_values(values)
    return Compiled(*query.get_compiler(queryset.db).as_sql())


def sequence_reset_sql(models: Iterable[type[Model]]) -> list[str]:
    """The `sqlsequencereset` command knows today's models, and not those of an older backup."""
    return connection.ops.sequence_reset_sql(no_style(), list(models))


# Django's migrations. Its commands print for people or exit, and take one target at a time.


def known_migrations() -> set[tuple[str, str]]:
    return set(MigrationLoader(None).graph.nodes)


def applied_migrations() -> set[tuple[str, str]]:
    return set(MigrationLoader(connection).applied_migrations)


def has_unapplied_migrations() -> bool:
    executor = MigrationExecutor(connection)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))


def historical_models(migrations: Collection[tuple[str, str]]) -> list[type[Model]]:
    """The models as these migrations leave them, with the tables of many-to-many relations."""
    state = MigrationLoader(None).graph.make_state(sorted(migrations))
    return list(state.apps.get_models(include_auto_created=True))


def migrate_to(targets: Iterable[tuple[str, str | None]]) -> None:
    """Each target is an app and its last migration, or None for none of them."""
    MigrationExecutor(connection).migrate(list(targets))


# Daphne, with Twisted and Autobahn beneath it


class BodyLimit(_Request):  # type: ignore[misc]
    """For Daphne's `WebRequest`, which holds a whole body before the application sees any of it.

    Neither Daphne nor Twisted has a setting for the size.
    """

    max_bytes: int
    refusal: bytes
    linger_seconds: float

    _received = 0
    _refused = False

    def gotLength(self, length: int | None) -> None:
        super().gotLength(length)
        if length and length > self.max_bytes:
            self.requestHeaders.removeHeader(b"Expect")
            self._refuse()

    def handleContentChunk(self, data: bytes) -> None:
        if self._refused:
            return
        self._received += len(data)
        if self._received > self.max_bytes:
            self._refuse()
        else:
            super().handleContentChunk(data)

    def process(self) -> None:
        if self._refused:
            self.channel.loseConnection()
        else:
            super().process()

    def _refuse(self) -> None:
        """Answer now, but discard the rest for a while.

        Many clients read only once they have sent everything, and closing on unread bytes would
        reset the connection and take the answer with it.
        """
        self._refused = True
        self.content: io.IOBase
        self.content.close()
        self.content = io.BytesIO()
        self.transport.write(self.refusal)
        self.channel.callLater(self.linger_seconds, self.transport.abortConnection)


class _Writable(asyncio.Event):
    """A Twisted producer, set while the connection's buffer has room."""

    pauseProducing = asyncio.Event.clear
    resumeProducing = stopProducing = asyncio.Event.set


class Backpressure(_Request):  # type: ignore[misc]
    """For Daphne's `WebRequest`, which buffers all of a response that is not yet read.

    Its ASGI `send` never waits, and the application is not told which connection it has.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.writable = _Writable()
        self.writable.set()

    def handle_reply(self, message: dict[str, Any]) -> None:
        if message.get("more_body") and self.channel and not self.producer:
            self.registerProducer(self.writable, streaming=True)
        super().handle_reply(message)

    def finish(self) -> None:
        if self.producer:
            self.unregisterProducer()
        self.writable.set()
        super().finish()

    def connectionLost(self, reason: object) -> None:
        self.writable.set()
        super().connectionLost(reason)


class BreakOff(_Request):  # type: ignore[misc]
    """For Daphne's `WebRequest`, which leaves its client waiting if a response is never finished.

    Daphne's own answer to an error is a second response, which raises and ends its housekeeping.
    """

    def break_off(self) -> None:
        """The application has ended. A reset, unlike a close, cannot pass for the body's end."""
        if self._response_started and not self.finished and self.channel:
            self.transport.abortConnection()

    def handle_exception(self, exception: BaseException) -> None:
        if not self._response_started:
            super().handle_exception(exception)


class ConnectionControl(_Server):  # type: ignore[misc]
    """For Daphne's `Server`, which offers no way to choose, list or close its connections."""

    def __init__(self, application: Any, **options: Any) -> None:
        # Daphne insists on an endpoint, but would serve it with its own unbounded requests.
        super().__init__(application, endpoints=["unused"], **options)
        self.endpoints: list[str] = []

    def create_application(self, protocol: Any, scope: dict[str, Any]) -> Any:
        queue = super().create_application(protocol, scope)
        if queue is not None and isinstance(protocol, BreakOff):
            instance = self.connections[protocol]["application_instance"]
            instance.add_done_callback(lambda _: protocol.break_off())
        return queue

    def open_connections(self) -> list[Any]:
        """Each request and WebSocket whose client is still there."""
        return [each for each, details in self.connections.items() if "disconnected" not in details]

    async def cancel_applications(self) -> None:
        instances = (each.get("application_instance") for each in self.connections.values())
        running = [instance for instance in instances if instance]
        for instance in running:
            instance.cancel()
        await asyncio.gather(*running, return_exceptions=True)

    def kill_all_applications(self) -> None:
        """Daphne's way fails on a connection without an application. Use the method above."""

    async def handle_reply(self, protocol: Any, message: dict[str, Any]) -> None:
        from autobahn.exception import Disconnected

        if isinstance(protocol, Backpressure):
            await super().handle_reply(protocol, message)
            await protocol.writable.wait()
            return
        # Autobahn has one limit for both directions, and ours is for what comes in.
        protocol.maxMessagePayloadSize = 0
        try:
            await super().handle_reply(protocol, message)
        except Disconnected:
            pass  # The socket is closing, and its consumer is about to be told so.
        finally:
            protocol.maxMessagePayloadSize = self.websocket_max_message_size


# Others


def ask_worker_to_exit(worker: Any) -> None:
    """Have a Celery worker exit in its own thread, when it next looks up from its queue.

    `worker.stop()` is safe in that thread alone: from another it could take the connection or the
    pool away from a worker that is still starting, or taking a job.
    """
    worker.consumer.call_soon(sys.exit)


def apprise_plugin(path: str) -> Any:
    """The class at a path such as `slack.NotifySlack`, which can parse a URL and stop there.

    `Apprise.instantiate()` loads every plugin, and acts on options before we can check them.
    """
    module, _, name = path.partition(".")
    return getattr(import_module(f"apprise.plugins.{module}"), name)


def with_stack_room(function: Callable[[], T]) -> T:
    """Call a function whose calls go deep, as those of nested templates do.

    CPython keeps frames in blocks of 16 KB, and maps and unmaps one whenever a call crosses a
    block's end. A loop that happens to sit there spends a third of its time in the kernel. This
    function's own frame is declared so large that its block has room for all that it calls.
    """
    return function()


with_stack_room.__code__ = with_stack_room.__code__.replace(co_stacksize=2**14)


def forget_members(tar: TarFile) -> None:
    """tarfile lists all that it has seen, perhaps millions. Only Python 3.13 can turn that off."""
    tar.members.clear()  # type: ignore[attr-defined]
