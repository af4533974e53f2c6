"""Flows as methods, plain or async, with the flow's own signature and docstring.

The drivers are imported on first use: httpx and asyncio take longer to import than all the rest.
"""

from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from contextlib import closing
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar, cast

from taskbay_client.flows import Emit, Flow, Items
from taskbay_client.server import Server


class Connected(Protocol):
    _server: Server


P = ParamSpec("P")
S = TypeVar("S", bound=Connected)
T = TypeVar("T")


def run(server: Server, flow: Flow[T]) -> T:
    from taskbay_client.sync_driver import Driver

    with closing(Driver(server)) as driver:
        return cast(T, driver.advance(flow))


async def run_async(server: Server, flow: Flow[T]) -> T:
    from taskbay_client.async_driver import Driver

    driver = Driver(server)
    try:
        return cast(T, await driver.advance(flow))
    finally:
        await driver.close()


def plain(flow: Callable[Concatenate[S, P], Flow[T]]) -> Callable[Concatenate[S, P], T]:
    @wraps(flow)
    def method(self: S, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return run(self._server, flow(self, *args, **kwargs))

    return method


def awaited(
    flow: Callable[Concatenate[S, P], Flow[T]],
) -> Callable[Concatenate[S, P], Coroutine[Any, Any, T]]:
    @wraps(flow)
    async def method(self: S, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await run_async(self._server, flow(self, *args, **kwargs))

    return method


def plain_items(
    flow: Callable[Concatenate[S, P], Items[T]],
) -> Callable[Concatenate[S, P], Iterator[T]]:
    @wraps(flow)
    def method(self: S, /, *args: P.args, **kwargs: P.kwargs) -> Iterator[T]:
        from taskbay_client.sync_driver import Driver

        items = flow(self, *args, **kwargs)
        with closing(Driver(self._server)) as driver:
            while isinstance(step := driver.advance(items), Emit):
                yield step.item

    return method


def awaited_items(
    flow: Callable[Concatenate[S, P], Items[T]],
) -> Callable[Concatenate[S, P], AsyncIterator[T]]:
    @wraps(flow)
    async def method(self: S, /, *args: P.args, **kwargs: P.kwargs) -> AsyncIterator[T]:
        from taskbay_client.async_driver import Driver

        items, driver = flow(self, *args, **kwargs), Driver(self._server)
        try:
            while isinstance(step := await driver.advance(items), Emit):
                yield step.item
        finally:
            await driver.close()

    return method
