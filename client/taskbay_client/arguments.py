"""The arguments of a guarded call: what a person is shown, and what then runs."""

import copy
import inspect
import re
from collections.abc import Callable, Collection
from typing import Any

from taskbay_client.exactjson import Json, JsonObject, canonical
from taskbay_client.json_values import bare, from_json, resolve, to_json

# What agent frameworks pass to a tool by themselves, by the name of its type.
_CONTEXT = re.compile(
    r"(typing\.)?(Optional\[)?([\w<>]+\.)*"
    r"(RunContext|RunContextWrapper|RunnableConfig|ToolContext|ToolRuntime)(\[.*\])?(\]| \| None)?"
)


def unshown(signature: inspect.Signature, hide: Collection[str]) -> set[str]:
    """The parameters that are passed on as they are."""
    if unknown := set(hide) - signature.parameters.keys():
        raise TypeError(f"hide is a list of parameters, and {min(unknown)!r} is none.")
    own = {"self", "cls"}.intersection(list(signature.parameters)[:1])
    contexts = {name for name, each in signature.parameters.items() if _is_context(each.annotation)}
    return {*hide, *own, *contexts}


class Arguments:
    """Holds copies, so that nothing can change an argument while a person reads it."""

    def __init__(self, bound: inspect.BoundArguments, hidden: Collection[str], module: str) -> None:
        self._bound, self._module = bound, module
        self.shown: JsonObject = {}
        for name in [name for name in bound.arguments if name not in hidden]:
            try:
                canonical(to_json(bound.arguments[name]))
            except TypeError as error:
                advice = f"To pass it on unseen, use needs_approval(hide=[{name!r}])."
                raise TypeError(f"{name}: {error} {advice}") from None
            except ValueError as error:
                raise ValueError(f"{name}: {error}") from None
            bound.arguments[name] = copy.deepcopy(bound.arguments[name])
            self.shown[name] = to_json(bound.arguments[name])

    def edit(self, approved: JsonObject) -> None:
        """Raises `ValueError` if the function could not take these."""
        if approved.keys() != self.shown.keys():
            raise ValueError("An edit cannot add or drop a parameter.")
        for name, value in approved.items():
            try:
                self._bound.arguments[name] = self._edited(name, value)
            except ValueError as error:
                raise ValueError(f"The edit of {name} was refused: {error}") from None

    def pass_to(self, function: Callable[..., Any]) -> Any:
        return function(*self._bound.args, **self._bound.kwargs)

    def _edited(self, name: str, value: Json) -> Any:
        parameter, was = self._bound.signature.parameters[name], self._bound.arguments[name]
        hint = Any if parameter.annotation is parameter.empty else parameter.annotation
        hint = resolve(hint, self._module)
        match parameter.kind, value:
            case parameter.VAR_POSITIONAL, list() if len(value) == len(was):
                return tuple(from_json(new, hint, old) for new, old in zip(value, was, strict=True))
            case parameter.VAR_KEYWORD, dict() if value.keys() == was.keys():
                return {each: from_json(value[each], hint, was[each]) for each in was}
            case parameter.VAR_POSITIONAL | parameter.VAR_KEYWORD, _:
                raise ValueError("It adds or drops an argument.")
        return from_json(value, hint, was)


def _is_context(annotation: Any) -> bool:
    if not isinstance(annotation, str):
        annotation = inspect.formatannotation(bare(annotation))
    return bool(_CONTEXT.fullmatch(annotation))
