"""Columns that hold whatever a JSON string or number can, the same on both databases."""

import re
from typing import Any

from django.db import models

from taskbay.protocol import exactjson

_UNSTORABLE = re.compile("[\\\\\x00\ud800-\udfff]")
_ESCAPED = re.compile(r"\\u([0-9a-f]{4})")


class ExactTextField(models.TextField[str, str]):
    """Text that may hold NUL and lone surrogates. Only those and the backslash are escaped."""

    def get_prep_value(self, value: Any) -> Any:
        text = super().get_prep_value(value)
        return text and _UNSTORABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)

    def from_db_value(self, value: str | None, *_: object) -> str | None:
        return value and _ESCAPED.sub(lambda match: chr(int(match[1], 16)), value)


class ExactJSONField(models.Field[Any, Any]):
    """JSON kept as text. PostgreSQL's jsonb refuses NUL and lone surrogates, and sorts keys."""

    def get_internal_type(self) -> str:
        return "TextField"

    def get_prep_value(self, value: Any) -> str | None:
        return None if value is None else exactjson.dumps(value)

    def from_db_value(self, value: str | None, *_: object) -> Any:
        return None if value is None else exactjson.load_stored(value)
