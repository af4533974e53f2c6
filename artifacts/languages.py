"""The programming languages that are known by name, by file suffix and by media type.

The list is closed, since a lexer is a set of regular expressions that runs over an agent's text.
"""

from dataclasses import dataclass

from pygments.lexers import get_all_lexers

_LEXERS = {
    *"""
    bash batch c clojure cmake console cpp csharp css dart diff docker elixir erlang go graphql
    groovy haskell html http ini java javascript json jsx julia kotlin lua make markdown nginx
    objective-c perl php postgresql powershell properties protobuf pycon pytb python ruby rust
    scala scss splus sql swift terraform tex toml tsx typescript xml yaml zig
    """.split()  # noqa: SIM905
}
_RENAMED = {"splus": ("R", ".r"), "console": ("Terminal", ".txt")}


@dataclass(frozen=True, slots=True)
class Language:
    name: str
    suffix: str
    lexer: str


BY_LABEL: dict[str, Language] = {}
BY_SUFFIX: dict[str, Language] = {}
BY_TYPE: dict[str, Language] = {}


def _register(
    name: str, labels: tuple[str, ...], patterns: tuple[str, ...], types: tuple[str, ...]
) -> None:
    # A pattern is a suffix, or a whole name such as `Dockerfile`. SVG is never shown.
    names = [each.lower().removeprefix("*") for each in patterns if each != "*.svg"]
    suffix = next((each for each in names if each.startswith(".")), ".txt")
    language = Language(*_RENAMED.get(labels[0], (name, suffix)), lexer=labels[0])
    BY_LABEL.update(dict.fromkeys(labels, language))
    BY_TYPE.update(dict.fromkeys(set(types) - {"text/plain", "image/svg+xml"}, language))
    for each in names:
        BY_SUFFIX.setdefault(each, language)


for _lexer in sorted(get_all_lexers(plugins=False)):
    if _lexer[1] and _lexer[1][0] in _LEXERS:
        _register(*_lexer)


def of_label(label: str) -> Language | None:
    """By what follows a fence, such as `python` or `yml`."""
    label = label.lower()
    return BY_LABEL.get(label) or BY_SUFFIX.get(f".{label}")


def of_type(media_type: str) -> Language | None:
    """An unregistered type names its language last, as `text/x-script.python` does."""
    subtype = media_type.partition("/")[2].removeprefix("x-")
    last = subtype.replace("+", ".").rpartition(".")[2]
    return BY_TYPE.get(media_type) or BY_LABEL.get(subtype) or BY_LABEL.get(last)
