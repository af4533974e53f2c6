"""A list of similar JSON objects, as a table."""

from typing import Any

from console.rendering import trees
from console.rendering.tables import Table
from taskbay.protocol.text import printable, without_codes

MAX_COLUMNS = 50


def are_in(document: trees.Document | None) -> bool:
    return sum(bool(_header(value)) for _, value in _pairs(document)) == 1


def table_of(document: trees.Document | None) -> Table | None:
    """The list may be the one list of records in an object, whose other values are its titles."""
    if not are_in(document):
        return None
    pairs = _pairs(document)
    [(records, header)] = [(value, header) for _, value in pairs if (header := _header(value))]
    rows = [[_cell(record, key) for key in header] for record in map(dict, records)]
    titles = [f"{printable(key)}: {_text(value)}" for key, value in pairs if value is not records]
    return Table([*map(printable, header)], rows, titles)


def _pairs(document: trees.Document | None) -> tuple[tuple[str, Any], ...]:
    value = document.value if document else None
    return value if isinstance(value, tuple) else (("", value),)


def _header(value: Any) -> list[str]:
    """Empty unless it is two or more objects that fill more than half of their table."""
    if not (isinstance(value, list) and len(value) > 1):
        return []
    keys: dict[str, Any] = {}
    for record in value:
        # A repeated key would lose a value.
        if not isinstance(record, tuple) or len(dict(record)) < len(record):
            return []
        keys.update(record)
    is_similar = 2 * sum(map(len, value)) > len(keys) * len(value)
    return list(keys) if is_similar and len(keys) <= MAX_COLUMNS else []


def _cell(record: dict[str, Any], key: str) -> str:
    return _text(record[key]) if key in record else ""


def _text(value: Any) -> str:
    return printable(without_codes(value) if isinstance(value, str) else trees.source_of(value))
