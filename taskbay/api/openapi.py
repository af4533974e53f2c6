"""What the OpenAPI document says beyond the views' own signatures."""

from typing import Any

from django.conf import settings
from ninja import NinjaAPI
from ninja.openapi.schema import OpenAPISchema
from pydantic import BaseModel, Field
from pydantic.json_schema import models_json_schema

from taskbay.api.a2a import A2aEvent
from taskbay.api.scopes import Scopes
from taskbay.protocol.exactjson import JsonObject
from taskbay.protocol.fields import MAX_ID_LENGTH

REF_TEMPLATE = "#/components/schemas/{model}"
AS_AGENT: JsonObject = {"security": [{"agentToken": []}, {"notificationToken": []}]}
IDEMPOTENCY_KEY: JsonObject = {
    "in": "header",
    "name": "Idempotency-Key",
    "description": "Repeating a request with the same key changes nothing.",
    "schema": {"type": "string", "maxLength": MAX_ID_LENGTH},
}

_MEANINGS = {
    400: "The request is malformed. The message names the field.",
    401: "The token is missing, wrong or expired.",
    403: "The caller may not do this, or the token lacks the scope.",
    404: "It does not exist, or the caller may not read it.",
    409: "It conflicts with the present state, or with an earlier use of the key.",
    410: "The stored copy is missing or damaged.",
    413: "The body is too large.",
    416: "The range lies outside the file.",
    429: "Too many requests. Retry-After says how long to wait.",
}


class Problem(BaseModel):
    code: str = Field(examples=["invalid", "not_found", "conflict"])
    message: str


class Error(BaseModel):
    error: Problem


def reference(model: type[BaseModel]) -> JsonObject:
    return {"$ref": REF_TEMPLATE.format(model=model.__name__)}


def refusals(*statuses: int) -> JsonObject:
    """For `openapi_extra`: how an operation can fail, besides the 401 that any can give."""
    content = {"application/json": {"schema": reference(Error)}}
    return {
        "responses": {
            status: {"description": _MEANINGS[status], "content": content}
            for status in sorted({401, *statuses})
        }
    }


def answering(media_type: str, meanings: dict[int, str], *statuses: int) -> JsonObject:
    """Likewise, for an operation that answers with a stream or a file."""
    kind = "object" if media_type == "application/json" else "string"
    content = {media_type: {"schema": {"type": kind}}}
    answers = {key: {"description": text, "content": content} for key, text in meanings.items()}
    return {"responses": answers | refusals(*statuses)["responses"]}


class DescribedAPI(NinjaAPI):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._auth_of: dict[str, list[Scopes]] = {}

    def get_openapi_operation_id(self, operation: Any) -> str:
        """This is also the one hook in which Ninja shows an operation with its `auth`."""
        self._auth_of[name := str(operation.view_func.__name__)] = operation.auth_callbacks
        return name

    def get_openapi_schema(self, **options: Any) -> OpenAPISchema:
        document = super().get_openapi_schema(**options)
        _, shared = models_json_schema(
            [(Error, "validation"), (A2aEvent, "validation")], ref_template=REF_TEMPLATE
        )
        document["components"]["schemas"] |= shared["$defs"]
        document["components"]["securitySchemes"] = {
            "apiToken": {"type": "http", "scheme": "bearer"},
            "session": {"type": "apiKey", "in": "cookie", "name": settings.SESSION_COOKIE_NAME},
            "agentToken": {"type": "http", "scheme": "bearer"},
            "notificationToken": {
                "type": "apiKey",
                "in": "header",
                "name": "X-A2A-Notification-Token",
            },
        }
        document["security"] = [{"apiToken": []}, {"session": []}]
        for operations in document["paths"].values():
            for method, operation in operations.items():
                for auth in self._auth_of[operation["operationId"]]:
                    if scope := auth.needed_for(method):
                        operation["security"] = [{"apiToken": [scope.value]}, {"session": []}]
                        operation["responses"] |= refusals(403)["responses"]
        return document
