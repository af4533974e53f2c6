"""Ids that fields and buttons keep when a patch moves them, so that input stays where it was typed.

A field is known by its name and a button by its label. Where several forms use the same one, it is
also known by what its form says. Forms that say the same are known only for as long as the whole
tree does.
"""

from collections import Counter
from collections.abc import Iterator
from typing import TypeAlias

from a2ui.limits import Json, JsonObject, as_text, digest_of, short_digest

Path: TypeAlias = tuple[int, ...]

_WORDS = ("title", "subtitle", "content", "action")


class Identities:
    def __init__(self, root: JsonObject) -> None:
        forms = {path: spec for path, spec in _walk(root) if spec["type"] == "form"}
        words = {path: _words_of(form) for path, form in forms.items()}
        uses = Counter(words.values())
        whole = _words_of(root) if forms else ""
        self._forms = {
            path: said if uses[said] == 1 else short_digest(whole, path)
            for path, said in words.items()
        }
        self._users = Counter(name for form in forms.values() for name in set(_names_in(form)))
        self._drawn = Counter[tuple[str, ...]]()

    def next(self, kind: str, name: str, path: Path) -> tuple[str, str]:
        """A control's id, and the one by its place alone, which a stored answer may have."""
        by_place = self._numbered(kind, name)
        forms = [self._forms[path[:n]] for n in range(len(path) + 1) if path[:n] in self._forms]
        if forms and self._users[kind, name] > 1:
            return self._numbered(kind, name, forms[-1]), by_place
        return by_place, by_place

    def _numbered(self, *name: str) -> str:
        self._drawn[name] += 1
        return short_digest(*name, self._drawn[name])


def _walk(spec: JsonObject, path: Path = ()) -> Iterator[tuple[Path, JsonObject]]:
    yield path, spec
    for index, child in enumerate(spec.get("children", ())):
        yield from _walk(child, (*path, index))


def _words_of(holder: JsonObject) -> str:
    said: list[Json] = [spec[key] for _, spec in _walk(holder) for key in _WORDS if key in spec]
    return digest_of(said)


def _names_in(form: JsonObject) -> Iterator[tuple[str, str]]:
    for _, spec in _walk(form):
        match spec["type"]:
            case "input" | "select":
                yield "field", str(spec.get("name"))
            case "button":
                yield "button", as_text(spec.get("label"))
            case "form" if "action" in spec:
                yield "button", as_text(spec.get("submitLabel", "Submit"))
