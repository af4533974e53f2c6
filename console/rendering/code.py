"""Code and terminal output, as runs of text that each have a CSS class."""

import hashlib
import time
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import groupby
from typing import Any, TypeAlias

from django.template.loader import render_to_string
from django.utils.safestring import SafeString
from pygments.token import Token

from artifacts import languages
from artifacts.languages import Language
from console.rendering import terminal
from console.rendering.part_context import PartContext
from taskbay.internals.lexers import lexer_for

# These three are for one text, with all of its fences.
MAX_COLOURED = 100_000
MAX_SECONDS = 2.0  # Of the processor. Dense code takes less than half of that at the largest size.
MAX_DIAGRAMS = 10
MAX_DIAGRAM_LENGTH = 20_000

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


class Colours:
    """Colours the code of one text, until it has had its share of characters or of time."""

    def __init__(self) -> None:
        self._room, self._seconds = MAX_COLOURED, MAX_SECONDS

    def runs(self, text: str, language: Language | None) -> list[Run]:
        """Together they are the text, less any terminal codes."""
        if len(text) > self._room:
            return [("", terminal.without_codes(text))]
        self._room -= len(text)
        if terminal.has_codes(text):
            return _merged(terminal.runs(text))
        found = _merged(self._tokens(text, language)) if language and self._seconds > 0 else []
        return found if "".join(piece for _, piece in found) == text else [("", text)]

    def _tokens(self, text: str, language: Language) -> Iterator[Run]:
        """They end early if the lexer is slow."""
        lexer = lexer_for(language.lexer, startinline="<?" not in text)
        deadline, left = time.thread_time() + self._seconds, len(text)
        try:
            # Lexers expect a line break at the end.
            for _, kind, piece in lexer.get_tokens_unprocessed(f"{text}\n"):
                self._seconds = deadline - time.thread_time()
                if left <= 0 or self._seconds <= 0:
                    return
                yield _class_of(kind), piece[:left]
                left -= len(piece)
        except TimeoutError:
            self._seconds = 0


class Blocks:
    """Draws the fenced blocks of one text. A diagram needs to know the part that it is in."""

    def __init__(self, setting: PartContext | None = None) -> None:
        self.diagrams: dict[str, bytes] = {}  # Each source, by its digest.
        self._setting = setting
        self._colours = Colours()

    def draw(self, source: str, label: str) -> SafeString:
        label = "".join(label.split()[:1])[:30]
        runs = self._colours.runs(source, languages.of_label(label))
        context = {"label": label, "runs": runs, "setting": self._setting}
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


@cache
def _class_of(kind: Any) -> str:
    return next((_CLASSES[each] for each in reversed(kind.split()) if each in _CLASSES), "")


def _merged(found: Iterable[Run]) -> list[Run]:
    alike = groupby((run for run in found if run[1]), key=lambda run: run[0])
    return [(name, "".join(text for _, text in each)) for name, each in alike]
