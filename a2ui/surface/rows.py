"""Which row of a list template is which, so that input stays with its row when the list changes.

A2UI names a row only by its index. So a row is known by the first of these that no other row of
its list shares: its id, what it holds apart from input, and all that it holds. A row with none of
them is known only for as long as the whole list stays the same.
"""

from collections import Counter
from collections.abc import Iterator

from a2ui.fields import is_blank
from a2ui.limits import DRAWN_NODES, Json, JsonObject, digest_of, short_digest, walk
from a2ui.surface.controls import CONTROLS
from a2ui.surface.values import escaped, pointer_of

_ID_PATHS = ("/id/", "/key/")
_HOLDING = ("child", "children", "trigger", "content", "tabs")


def keys_of(items: list[Json], template: str, components: dict[str, JsonObject]) -> list[str]:
    """A different key for each item that can be drawn."""
    changing = tuple(_changing_paths(template, components))
    candidates = [_candidates(item, changing) for item in items[: DRAWN_NODES + 1]]
    uses = Counter(key for keys in candidates for key in keys)
    whole = digest_of(items)
    return [
        next((key for key in keys if uses[key] == 1), None) or short_digest(whole, index)
        for index, keys in enumerate(candidates)
    ]


def _candidates(item: Json, changing: tuple[str, ...]) -> list[str]:
    fixed = {
        path: value
        for path, value in _leaves(item, "/")
        if not (path.startswith(changing) or is_blank(value))
    }
    marks = [[path, fixed[path]] for path in _ID_PATHS if path in fixed][:1]
    marks += [["fixed", fixed]] if fixed else []
    return [digest_of(mark) for mark in (*marks, ["all", item])]


def _leaves(value: Json, path: str) -> Iterator[tuple[str, Json]]:
    if isinstance(value, dict | list):
        for key, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(each, f"{path}{escaped(str(key))}/")
    else:
        yield path, value


def _changing_paths(template: str, components: dict[str, JsonObject]) -> Iterator[str]:
    """Where in a row its fields write, and where it keeps lists whose rows have their own keys."""
    pending, seen = [template], set()
    while pending:
        if (name := pending.pop()) in seen or not (spec := components.get(name)):
            continue
        seen.add(name)
        binding: Json = spec.get("value" if spec["component"] in CONTROLS else "children")
        if not (pointer := pointer_of(binding, "/")):
            held = walk([spec.get(key) for key in _HOLDING])
            pending += (each for each in held if isinstance(each, str))
        elif not binding["path"].startswith("/"):
            yield f"{pointer.rstrip('/')}/"
