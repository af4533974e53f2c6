"""The CSS that a rich preview keeps: looks and layout, and nothing that could load."""

from collections.abc import Iterable, Iterator
from typing import Any

import tinycss2
from bleach.css_sanitizer import CSSSanitizer

from console.rendering.limits import MAX_DEPTH, too_deep

# A property's first word, which admits its longhands too.
_PROPERTIES = """
    align aspect background border bottom box caption clear color column columns content direction
    display flex float font gap grid height inset justify left letter line list margin max min
    opacity order outline overflow padding place position right row table text top transform
    vertical visibility white width word z
"""
_FUNCTIONS = """
    calc clamp color-mix conic-gradient fit-content hsl hsla light-dark linear-gradient max min
    minmax oklab oklch radial-gradient repeat repeating-linear-gradient rgb rgba rotate scale
    translate translatex translatey var
"""
PROPERTIES = frozenset(_PROPERTIES.split())
FUNCTIONS = frozenset(_FUNCTIONS.split())


class Sanitizer(CSSSanitizer):
    """bleach's own looks at names alone, and would keep `background: url(…)`."""

    def sanitize_css(self, style: str) -> str:
        return _declarations(_parse(style))


def clean_sheet(sheet: str) -> str:
    """Raises `PastLimit`."""
    # Written as an escape, it cannot end the style element.
    return "".join(_rules(_parse(sheet))).replace("<", r"\3c ")


def _parse(css: str) -> list[Any]:
    tokens: list[Any] = tinycss2.parse_component_value_list(css, skip_comments=True)
    for depth, _ in enumerate(_levels(tokens)):
        if depth > MAX_DEPTH:
            raise too_deep()
    return tokens


def _levels(tokens: list[Any]) -> Iterator[list[Any]]:
    while tokens:
        yield tokens
        tokens = [
            child
            for token in tokens
            for child in getattr(token, "arguments", None) or getattr(token, "content", ())
        ]


def _flat(tokens: list[Any]) -> Iterable[Any]:
    return (token for level in _levels(tokens) for token in level)


def _rules(tokens: list[Any]) -> Iterator[str]:
    for rule in tinycss2.parse_stylesheet(tokens, skip_whitespace=True):
        if rule.type == "error" or any(t.type in ("error", "url") for t in _flat(rule.prelude)):
            continue
        prelude = tinycss2.serialize(rule.prelude)
        if rule.type == "qualified-rule":
            yield f"{prelude}{{{_declarations(rule.content)}}}"
        elif rule.lower_at_keyword == "media" and rule.content:
            yield f"@media {prelude}{{{''.join(_rules(rule.content))}}}"


def _declarations(tokens: list[Any]) -> str:
    found = tinycss2.parse_declaration_list(tokens, skip_whitespace=True)
    return ";".join(each.serialize() for each in found if _is_allowed(each))


def _is_allowed(declaration: Any) -> bool:
    if declaration.type != "declaration":
        return False
    name = declaration.lower_name
    return (name.startswith("--") or name.partition("-")[0] in PROPERTIES) and all(
        token.lower_name in FUNCTIONS
        if token.type == "function"
        else token.type not in ("url", "error", "at-keyword", "{} block")
        for token in _flat(declaration.value)
    )
