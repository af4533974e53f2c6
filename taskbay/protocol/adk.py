"""The metadata with which Google's ADK, and agents that follow it, mark what is not the answer.

Connectors to other protocols use the same marks.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from taskbay.protocol import exactjson
from taskbay.protocol.events import Message, Role, StatusUpdate
from taskbay.protocol.exactjson import Json, JsonObject
from taskbay.protocol.fields import Fields
from taskbay.protocol.parts import DataPart, Part, TextPart, text_of

CONFIRMATION = "adk_request_confirmation"
CREDENTIAL = "adk_request_credential"

_NOTE = "taskbay_note"


@dataclass(frozen=True, slots=True)
class ToolCall:
    id: str
    name: str
    args: JsonObject


def is_reasoning(part: Part) -> bool:
    return _mark(part.metadata, "thought") is True


def is_tool_call(part: Part) -> bool:
    return bool(_mark(part.metadata, "type") == "function_call")


def is_tool_result(part: Part) -> bool:
    return bool(_mark(part.metadata, "type") == "function_response")


def note_label(part: Part) -> str:
    """What kind of step it is, such as "State", if it is none of ADK's kinds."""
    label = part.metadata.get(_NOTE)
    return label if isinstance(label, str) else ""


def is_activity(part: Part) -> bool:
    return bool(part.metadata) and (
        is_reasoning(part) or is_tool_call(part) or is_tool_result(part) or bool(note_label(part))
    )


def tool_name(part: Part) -> str:
    name = isinstance(part, DataPart) and isinstance(part.data, dict) and part.data.get("name")
    return name if isinstance(name, str) else ""


def is_confirmation(part: Part) -> bool:
    return is_tool_call(part) and tool_name(part) == CONFIRMATION


def awaits_result(part: Part) -> bool:
    """Whether this calls a long-running tool, whose result a person may supply."""
    waits = is_tool_call(part) and part.metadata.get("adk_is_long_running") is True
    return waits and tool_name(part) not in (CONFIRMATION, CREDENTIAL)


def read_call(part: Part) -> ToolCall:
    """Raises `Malformed`."""
    call = Fields(part.data if isinstance(part, DataPart) else None, "call")
    return ToolCall(call.id("id", required=True), call.require("name", str), call.mapping("args"))


def thought_part(text: str) -> TextPart:
    return TextPart(text, metadata={"adk_thought": True})


def note_part(label: str, content: Json) -> Part:
    kind = TextPart if isinstance(content, str) else DataPart
    return kind(content, metadata={_NOTE: label})


def call_part(call_id: str, name: str, args: Json) -> DataPart:
    call = {"id": call_id, "name": name, "args": args}
    return DataPart(call, metadata={"adk_type": "function_call"})


def result_part(call_id: str, name: str, response: Json) -> DataPart:
    """It goes in one message with the other calls' results, and with nothing else."""
    result = {"id": call_id, "name": name, "response": response}
    return DataPart(result, metadata={"adk_type": "function_response"})


def response_of(result: Json) -> JsonObject:
    """A tool's result must be an object, which a person may have typed. Raises `Malformed`."""
    if isinstance(result, str) and result.lstrip().startswith("{"):
        result = exactjson.loads(result, from_agent=True)
    return result if isinstance(result, dict) else {"result": result}


def utterance_id(update: StatusUpdate) -> str:
    """Statuses that share this id are the tokens of one text, and then that text whole."""
    return str(update.metadata.get("adk_event_id") or "")


def is_token(message: Message) -> bool:
    """Whether its sender says that it is a piece of a longer text."""
    return (
        _mark(message.metadata, "adk_partial") is True or _mark(message.metadata, "partial") is True
    )


def restated_tokens(history: Sequence[Message]) -> dict[int, range]:
    """Find, by index, each message that repeats the tokens just before it as one text.

    A task's history keeps every token as a message, without the id that groups them in a stream.
    """
    found: dict[int, range] = {}
    start, thought, said = 0, list[str](), list[str]()
    length = 0
    for index, message in enumerate(history):
        own_thought = text_of(part for part in message.parts if is_reasoning(part))
        own_said = text_of(part for part in message.parts if not is_reasoning(part))
        restates = (
            index - start > 1
            and length == len(own_thought) + len(own_said)
            and (own_thought, own_said) == ("".join(thought), "".join(said))
        )
        if restates:
            found[index] = range(start, index)
        is_text = message.role is Role.AGENT and all(
            isinstance(part, TextPart) for part in message.parts
        )
        if is_text and not restates:
            thought.append(own_thought)
            said.append(own_said)
            length += len(own_thought) + len(own_said)
        else:
            start, thought, said, length = index + 1, [], [], 0
    return found


def _mark(metadata: JsonObject, name: str) -> Json:
    """kagent has ADK's marks under a prefix of its own."""
    return metadata.get(f"adk_{name}") or metadata.get(f"kagent_{name}")
