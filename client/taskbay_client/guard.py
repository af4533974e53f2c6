"""A function that runs only with approval, once for each, and with the approved arguments."""

import inspect
from collections.abc import Callable, Collection
from functools import partial, wraps
from typing import Any

from taskbay_client import exactjson
from taskbay_client.approvals import (
    Decision,
    Rejected,
    Terms,
    check_terms,
    propose,
    refuse,
    verdict_on,
)
from taskbay_client.arguments import Arguments, unshown
from taskbay_client.errors import Canceled
from taskbay_client.exactjson import JsonObject
from taskbay_client.flow_methods import run, run_async
from taskbay_client.flows import Call, Flow
from taskbay_client.request import Request, Venue


class GuardOptions(Terms, total=False):
    """A `key` or a `title` may be a function, which gets the call's arguments."""

    key: str | Callable[..., str] | None
    title: str | Callable[..., str] | None
    hide: Collection[str]


def guard(venue: Venue, options: GuardOptions, function: Callable[..., Any]) -> Any:
    if not hasattr(function, "__name__") or isinstance(function, staticmethod | classmethod):
        raise TypeError(
            "needs_approval goes directly on a function, below decorators such as @tool,"
            " and takes its options by name."
        )
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise TypeError("A generator cannot be guarded, since calling it does not run it.")
    terms = options.copy()
    key, title = terms.pop("key", None), terms.pop("title", None)
    name, signature = function.__name__, inspect.signature(function)
    hidden = unshown(signature, terms.pop("hide", ()))
    check_terms(terms)
    terms.setdefault("summary", _summary(function, hidden - {"self", "cls"}))

    def flow(*args: Any, **kwargs: Any) -> Flow[Any]:
        bound = signature.bind(*args, **kwargs)
        bound.apply_defaults()
        arguments = Arguments(bound, hidden, function.__module__)
        own_key, own_title = (arguments.pass_to(it) if callable(it) else it for it in (key, title))
        call = {"id": "1", "name": name, "args": arguments.shown}
        action = {"kind": "confirm_tools", "calls": [call]}
        request = propose(venue, action, own_title or f"Run {name}", own_key, terms)
        yield from _get_approval(request, name, arguments)
        try:
            result = yield Call(partial(arguments.pass_to, function))
        except GeneratorExit:
            raise
        except BaseException as error:
            yield from request.hook.fail(error)
            raise
        yield from request.hook.end("COMPLETED", "The approved call ran.")
        return result

    @wraps(function)
    def guarded(*args: Any, **kwargs: Any) -> Any:
        return run(venue.server, flow(*args, **kwargs))

    @wraps(function)
    async def guarded_async(*args: Any, **kwargs: Any) -> Any:
        return await run_async(venue.server, flow(*args, **kwargs))

    return guarded_async if inspect.iscoroutinefunction(function) else guarded


def _get_approval(request: Request, name: str, arguments: Arguments) -> Flow[None]:
    """Leaves `arguments` as they were approved, and the run claimed. Raises `Rejected`."""
    decision, message, digest = yield from verdict_on(request)
    if not message:
        raise Rejected(decision)
    try:
        arguments.edit(_approved_args(message, digest, name))
    except ValueError as error:
        raise Rejected((yield from refuse(request, decision, str(error)))) from None
    try:
        yield from request.claim()
    except Canceled as error:
        raise Rejected(Decision("canceled", rationale=str(error), url=request.url)) from None


def _approved_args(message: JsonObject, digest: str, name: str) -> JsonObject:
    match message["parts"]:
        case [{"data": [{"name": called, "args": dict(args)} as call]}] if called == name:
            if call.get("confirmed") is not True:
                raise ValueError("The call was unticked.")
            if exactjson.digest({"kind": "confirm_tools", "calls": [call]}) == digest:
                return args
    raise ValueError("The call does not match its digest.")


def _summary(function: Callable[..., Any], hidden: Collection[str]) -> str:
    purpose = (inspect.getdoc(function) or "").partition("\n\n")[0]
    unseen = f"Passed on but not shown: {', '.join(sorted(hidden))}." if hidden else ""
    return "\n\n".join(filter(None, [purpose, unseen]))
