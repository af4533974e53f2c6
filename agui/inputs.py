"""What counts in a RunAgentInput. Tools, context, state and forwardedProps are not even read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from taskbay.errors import Invalid
from taskbay.protocol.exactjson import Json, JsonObject
from taskbay.protocol.fields import Fields

_CANCELS = {"resolved": False, "answered": False, "cancelled": True, "abandoned": True}


@dataclass(frozen=True, slots=True)
class Resume:
    interrupt_id: str
    cancels: bool
    payload: Json


@dataclass(frozen=True, slots=True)
class RunInput:
    thread_id: str
    run_id: str
    skill_id: str = ""
    text: str = ""
    resume: Resume | None = None
    # The assistant's messages that the client holds, by id.
    heard: Mapping[str, str] = field(default_factory=dict)
    # All that it holds, as it wrote them. It would drop any that a snapshot left out.
    messages: Sequence[JsonObject] = ()


def read_input(body: Json, skill_id: str) -> RunInput:
    """Raises `Malformed` or `Invalid`."""
    fields = Fields(body)
    messages = list(fields.children("messages"))
    resume = _resume(fields)
    return RunInput(
        thread_id=fields.id("threadId", required=True),
        run_id=fields.id("runId", required=True),
        skill_id=skill_id,
        text="" if resume else _last_user_text(messages),
        resume=resume,
        heard={
            message.text("id"): message.text("content")
            for message in messages
            if message.text("role") == "assistant"
        },
        messages=[{"id": f"input:{index}"} | each.value for index, each in enumerate(messages)],
    )


def _resume(fields: Fields) -> Resume | None:
    match list(fields.children("resume")):
        case []:
            return None
        case [entry]:
            cancels = _CANCELS.get(entry.require("status", str))
            if cancels is None:
                raise Invalid(f"{entry.locate('status')} must be one of {', '.join(_CANCELS)}.")
            payload = None if cancels else entry.value.get("payload")
            return Resume(entry.id("interruptId", required=True), cancels, payload)
    raise Invalid("A resume must answer exactly one interrupt.")


def _last_user_text(messages: list[Fields]) -> str:
    message = next((each for each in reversed(messages) if each.text("role") == "user"), None)
    if message is None:
        raise Invalid("messages must contain a message with the role user, unless the run resumes.")
    if isinstance(content := message.value.get("content"), str):
        return content
    if not isinstance(content, list):
        raise Invalid(f"{message.locate('content')} must be text, or an array of text parts.")
    return "\n\n".join(map(_text, message.children("content")))


def _text(part: Fields) -> str:
    if part.text("type") != "text":
        raise Invalid(
            f"{part.path} is not text. Send files and data with the command API.",
            code="unsupported_content",
        )
    return part.text("text")
