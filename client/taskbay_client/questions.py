"""Asking in words, with choices or with a form."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from taskbay_client import exactjson, forms
from taskbay_client.errors import Canceled
from taskbay_client.exactjson import Json, JsonObject
from taskbay_client.files import Attachment, File, files_in, parts_of, text_in
from taskbay_client.flows import Flow
from taskbay_client.request import EXTENSIONS, Request, Venue

T = TypeVar("T")

_FORM = f"{EXTENSIONS}/structured-form/v1"
_FORM_TYPE = "application/vnd.agent-taskbay.form+json"


@dataclass(frozen=True, slots=True)
class Answer(Generic[T]):
    """`value` is the choice or the filled form, and None if the person answered in other words."""

    text: str
    value: T | None
    by: str | None
    files: tuple[File, ...]
    url: str


def ask(
    venue: Venue,
    text: str,
    choices: Sequence[str] | None,
    form: Any,
    files: Iterable[Attachment],
    key: str | None,
    timeout: float | None,
) -> Flow[Answer[Any]]:
    if not text.strip():
        raise ValueError("A question needs a text.")
    if choices is not None:
        if form is not None or isinstance(choices, str):
            raise TypeError("Give either a list of choices or a form.")
        choices = list(choices)
        answer = {"type": "string", "title": "Answer", "enum": choices}
        form = {"type": "object", "properties": {"answer": answer}, "required": ["answer"]}
    parts, schema = parts_of(text, files), None if form is None else forms.schema_of(form)
    if schema is not None:
        data = {"schema": schema, "order": list(schema.get("properties", ()))}
        parts.append({"mediaType": _FORM_TYPE, "data": data})

    request = Request(venue, parts, "" if schema is None else _FORM, key, timeout)
    reply = yield from request.reply()
    if reply["action"] == "cancel":
        raise Canceled(f"{reply['by'] or 'Taskbay'} ended the task without an answer.", reply["by"])
    yield from request.take("COMPLETED")

    parts = reply["message"]["parts"]
    said, sent = text_in(parts), next((part["data"] for part in parts if "data" in part), None)
    value = said if schema is None else _filled(form, schema, sent)
    if choices is not None:
        value = value["answer"] if isinstance(value, dict) else _named(choices, said)
        said = said if value is None else value
    if not said and sent is not None:
        said = exactjson.dumps(sent)
    return Answer(said, value, reply["by"], files_in(parts), request.url)


def _filled(form: Any, schema: JsonObject, sent: Json) -> Any:
    with suppress(ValueError):
        return forms.read(form, schema, sent)
    return None


def _named(choices: Sequence[str], said: str) -> str | None:
    """The choice that someone typed instead of picking it."""
    alike = [each for each in choices if each.casefold() == said.strip().casefold()]
    return said if said in choices else alike[0] if len(alike) == 1 else None
