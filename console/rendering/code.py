"""Code and terminal output, as runs of text that each have a CSS class."""

import hashlib
import time
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any, TypeAlias

from django.template.loader import render_to_string
from django.utils.safestring import SafeString
from pygments.lexers import get_lexer_by_name
from pygments.token import Token

from artifacts import languages
from artifacts.languages import Language
from console.rendering import terminal
from console.rendering.part_context import PartContext

# Both are for one text, with all of its fences.
MAX_COLOURED = 100_000
MAX_DIAGRAMS = 10
MAX_DIAGRAM_LENGTH = 20_000
# Many lexers rescan a line from each of its characters, and some the rest of the text.
MAX_LINE = 1000
SECONDS_PER_CHARACTER = 30e-6

Run: TypeAlias = tuple[str, str]

_CLASSES = {
    Token.Comment: "grey",
    Token.Comment.Preproc: "magenta",
    Token.Generic.Deleted: "removed",
    Token.Generic.Error: "red",
    Token.Generic.Heading: "bold",
    Token.Generic.Inserted: "added",
    Token.Generic.Prompt: "grey",
    Token.Generic.Subheading: "blue",
    Token.Keyword: "magenta",
    Token.Name.Attribute: "yellow",
    Token.Name.Builtin: "cyan",
    Token.Name.Class: "blue",
    Token.Name.Decorator: "blue",
    Token.Name.Function: "blue",
    Token.Name.Tag: "blue",
    Token.Name.Variable: "cyan",
    Token.Number: "yellow",
    Token.Operator.Word: "magenta",
    Token.String: "green",
}


class Blocks:
    """Draws the fenced blocks of one text. A diagram needs to know the part that it is in."""

    def __init__(self, setting: PartContext | None = None) -> None:
        self.diagrams: dict[str, bytes] = {}  # Each source, by its digest.
        self._setting = setting
        self._room = MAX_COLOURED

    def draw(self, source: str, label: str) -> SafeString:
        label = "".join(label.split()[:1])[:30]
        coloured = runs(source, languages.of_label(label), self._room)
        self._room -= len(source) if len(coloured) > 1 else 0
        context = {"label": label, "runs": coloured, "setting": self._setting}
        if label.lower() == "mermaid" and self._setting and self._setting.entry_id:
            context |= self._diagram(source)
        return render_to_string("console/rendering/code.html", context)

    def _diagram(self, source: str) -> dict[str, Any]:
        if len(source) > MAX_DIAGRAM_LENGTH:
            return {"problem": f"It is longer than {MAX_DIAGRAM_LENGTH:,} characters."}
        if len(self.diagrams) == MAX_DIAGRAMS:
            return {"problem": f"Only the first {MAX_DIAGRAMS} diagrams of a text are."}
        digest = hashlib.sha256(content := source.encode()).hexdigest()
        self.diagrams[digest] = content
        return {"diagram": digest}


def runs(text: str, language: Language | None, room: int = MAX_COLOURED) -> list[Run]:
    """Together they are the text, less any terminal codes. Past a limit, it has no colours."""
    if len(text) > room:
        return [("", terminal.without_codes(text))]
    if terminal.has_codes(text):
        return _merged(terminal.runs(text))
    if language and max(map(len, text.split("\n"))) <= MAX_LINE:
        found = _merged(_tokens(text, language))
        if "".join(piece for _, piece in found) == text:
            return found
    return [("", text)]


def _tokens(text: str, language: Language) -> Iterator[Run]:
    """They end early if the lexer is slow."""
    lexer = get_lexer_by_name(language.lexer, startinline="<?" not in text)
    deadline = time.thread_time() + 0.05 + SECONDS_PER_CHARACTER * len(text)
    left = len(text)
    # Lexers expect a line break at the end.
    for _, kind, piece in lexer.get_tokens_unprocessed(f"{text}\n"):
        if left <= 0 or time.thread_time() > deadline:
            return
        known = next((each for each in reversed(kind.split()) if each in _CLASSES), None)
        yield _CLASSES[known] if known else "", piece[:left]
        left -= len(piece)


def _merged(found: Iterable[Run]) -> list[Run]:
    alike = groupby((run for run in found if run[1]), key=lambda run: run[0])
    return [(name, "".join(text for _, text in each)) for name, each in alike]
