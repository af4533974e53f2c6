"""JSON as the rows of a collapsible tree. Numbers and repeated keys stay as they were written."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NoReturn

from console.rendering.limits import MAX_DEPTH, PAGE_SIZE, SHORT, fold_label, too_deep
from taskbay.protocol.text import printable, without_codes

# What comes after this many values is still in the page, as lines of JSON text.
MAX_ROWS = 5000
# A document of up to this many characters starts with every branch open.
SMALL = 1500


class _Number(str):
    """A number's literal."""


@dataclass(frozen=True, slots=True)
class Document:
    """Objects are tuples of pairs, and arrays are lists."""

    value: Any
    length: int

    @property
    def is_container(self) -> bool:
        return isinstance(self.value, list | tuple)


@dataclass(frozen=True, slots=True)
class Row:
    """`shape` is leaf, branch or rest; or else page, page-end or branch-end, which close one."""

    shape: str
    key: str | None = None
    kind: str = ""
    text: str = ""
    fold: str = ""
    open: bool = False


def _refuse(constant: str) -> NoReturn:
    raise ValueError(constant)


_decoder = json.JSONDecoder(
    object_pairs_hook=tuple, parse_float=_Number, parse_int=_Number, parse_constant=_refuse
)
_quote = json.JSONEncoder(ensure_ascii=False).encode


def parse(text: str) -> Document | None:
    """None unless it is one complete JSON value. Raises `PastLimit`."""
    try:
        value = _decoder.decode(text.removeprefix("\ufeff"))
    except ValueError:
        return None
    except RecursionError:
        raise too_deep() from None
    level = [value]
    for _ in range(MAX_DEPTH):
        if not (level := [child for parent in level for _, child in _entries(parent)]):
            break
    if any(isinstance(each, list | tuple) for each in level):
        raise too_deep()
    return Document(value, len(text))


def parse_lines(text: str) -> Document | None:
    """JSON Lines as an array. None unless each line that is not blank is a value."""
    lines = [line for line in text.removeprefix("\ufeff").split("\n") if line.strip()]
    document = parse(f"[{','.join(lines)}]")
    return document if document and lines and len(document.value) == len(lines) else None


def rows_of(document: Document) -> list[Row]:
    rows: list[Row] = []
    open_levels = MAX_DEPTH if document.length <= SMALL else 2

    def add(key: str | None, value: Any, depth: int) -> None:
        if not (value and isinstance(value, list | tuple)):
            rows.append(_leaf(key, value))
            return
        rows.append(Row("branch", key, text=_summary(value), open=depth < open_levels))
        entries = list(_entries(value))
        for start in range(0, len(entries), PAGE_SIZE):
            rows.append(Row("page", open=not start))
            if is_full := len(rows) > MAX_ROWS:
                rows.append(Row("rest", text=printable(",\n".join(_sources(value[start:])))))
            else:
                for name, child in entries[start : start + PAGE_SIZE]:
                    add(printable(str(name)), child, depth + 1)
            rows.append(Row("page-end"))
            if is_full:
                break
        rows.append(Row("branch-end", open=not start))

    add(None, document.value, 0)
    return rows


def _entries(value: Any) -> Iterator[tuple[int | str, Any]]:
    if isinstance(value, list):
        return enumerate(value)
    return iter(value if isinstance(value, tuple) else ())


def _leaf(key: str | None, value: Any) -> Row:
    if type(value) is str:
        return Row("leaf", key, "string", printable(without_codes(value)), fold_label(value, SHORT))
    return Row("leaf", key, "number" if isinstance(value, _Number) else "word", source_of(value))


def _summary(value: list[Any] | tuple[Any, ...]) -> str:
    count, plural = f"{len(value):,}", "s" * (len(value) != 1)
    return f"[ {count} item{plural} ]" if isinstance(value, list) else f"{{ {count} key{plural} }}"


def _sources(container: list[Any] | tuple[Any, ...]) -> Iterator[str]:
    if isinstance(container, list):
        return map(source_of, container)
    return (f"{_quote(key)}: {source_of(value)}" for key, value in container)


def source_of(value: Any) -> str:
    """A value of a document, as JSON on one line."""
    if isinstance(value, list | tuple):
        return ("[{}]" if isinstance(value, list) else "{{{}}}").format(", ".join(_sources(value)))
    return value if isinstance(value, _Number) else _quote(value)
