"""Bodies in and out: JSON with every digit and code unit kept, and downloads that stay inert."""

import re
import unicodedata
from collections.abc import Mapping
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.utils.datastructures import MultiValueDict
from django.utils.http import content_disposition_header
from ninja.parser import Parser
from ninja.renderers import BaseRenderer

from taskbay.protocol import exactjson
from taskbay.protocol.exactjson import Json, JsonObject

# Under these, a browser neither shows nor runs what it downloads.
INERT_HEADERS = {
    "Content-Type": "application/octet-stream",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; sandbox",
}
_RESERVED = re.compile(r'[<>:"|?*]')
_INVISIBLE = {"Cc", "Cf", "Cs", "Zl", "Zp"}


def saved_as(name: str) -> dict[str, str]:
    """A download's header: a path's last step, without what could hide it or its extension."""
    last = name.replace("\\", "/").rpartition("/")[2]
    visible = "".join(each for each in last if unicodedata.category(each) not in _INVISIBLE)
    safe = _RESERVED.sub("_", visible).strip(". ")
    return {"Content-Disposition": str(content_disposition_header(True, safe))}


def read_json(request: HttpRequest) -> Json:
    """The body, whatever content type it claims. Raises `Malformed`."""
    return exactjson.loads(exactjson.decode(request.body))


def idempotency_key(request: HttpRequest) -> str:
    return request.headers.get("Idempotency-Key", "")


def json_response(
    value: Json, status: int = 200, headers: Mapping[str, str] | None = None
) -> HttpResponse:
    return HttpResponse(
        exactjson.dumps(value), content_type="application/json", status=status, headers=headers
    )


class ExactParser(Parser):
    def parse_body(self, request: HttpRequest) -> Json:
        return read_json(request)

    def parse_querydict(
        self, data: MultiValueDict[str, Any], list_fields: list[str], request: HttpRequest
    ) -> JsonObject:
        """An empty parameter counts as absent, as when a script's variable is not yet set."""
        given = super().parse_querydict(data, list_fields, request)
        return {name: value for name, value in given.items() if value != ""}


class ExactRenderer(BaseRenderer):
    media_type = "application/json"

    def render(self, request: HttpRequest, data: Json, *, response_status: int) -> str:
        return exactjson.dumps(data)
