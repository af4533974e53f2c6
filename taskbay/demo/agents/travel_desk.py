"""Offers a start form, and then asks for the rest with a second form."""

from google.protobuf.json_format import MessageToDict

from taskbay.demo.sample import Sample, Script, Turn, part
from taskbay.protocol.exactjson import JsonObject
from taskbay.protocol.extensions import FORM, FORM_TYPE

CITIES = ["Lisbon", "Oslo", "Singapore", "Toronto"]

START_FORM = {
    "title": "Plan a trip",
    "submitLabel": "Find a hotel",
    "order": ["city", "nights"],
    "schema": {
        "type": "object",
        "required": ["city", "nights"],
        "properties": {
            "city": {"type": "string", "title": "City", "enum": CITIES},
            "nights": {"type": "integer", "title": "Nights", "minimum": 1, "default": 2},
        },
    },
}

BOOKING_FORM = {
    "title": "Hotel booking",
    "description": "The room can be cancelled until the day before.",
    "submitLabel": "Book the room",
    "order": ["guest", "room", "budget", "breakfast", "wishes"],
    "schema": {
        "type": "object",
        "required": ["guest", "room"],
        "properties": {
            "guest": {"type": "string", "title": "Guest", "minLength": 2, "maxLength": 80},
            "room": {
                "type": "string",
                "title": "Room",
                "enum": ["single", "double"],
                "enumNames": ["Single", "Double"],
                "default": "single",
            },
            "budget": {
                "type": "number",
                "title": "Budget for a night",
                "description": "In euros, from 60 to 400.",
                "minimum": 60,
                "maximum": 400,
            },
            "breakfast": {"type": "boolean", "title": "With breakfast", "default": True},
            "wishes": {"type": "string", "title": "Other wishes", "format": "multiline"},
        },
    },
}


async def respond(turn: Turn) -> None:
    values = _values(turn)
    if turn.request.current_task and "guest" in values:
        await turn.use_tool("book_room", values, {"reference": "H-20417"})
        meal = "with" if values.get("breakfast") else "without"
        await turn.stream(f"The room is booked, {meal} breakfast. Its reference is **H-20417**.")
        await turn.complete()
        return
    if turn.request.current_task:
        question = "Please use the form: this sample cannot read prose."
    else:
        named = [city for city in CITIES if city.lower() in turn.text.lower()]
        city = values.get("city") or next(iter(named), CITIES[0])
        await turn.use_tool("find_hotels", {"city": city}, {"available": 3})
        question = f"I found a hotel near the office in {city}. Who is it for?"
    # On A2A 0.3 a data part has no mediaType, so its metadata has to say it.
    form = part(data=BOOKING_FORM, mediaType=FORM_TYPE, metadata={"mimeType": FORM_TYPE})
    await turn.requires_input(turn.say(question, form))


def _values(turn: Turn) -> JsonObject:
    parts = turn.request.message.parts if turn.request.message else ()
    data = (MessageToDict(each).get("data") for each in parts)
    return next((each for each in data if isinstance(each, dict)), {})


SAMPLE = Sample(
    card={
        "name": "Travel desk",
        "description": "Asks with forms. A scripted sample: it books nothing.",
        "defaultInputModes": ["text/plain", "application/json"],
        "capabilities": {"extensions": [{"uri": FORM, "params": {"startForm": START_FORM}}]},
        "skills": [
            {
                "id": "hotel",
                "name": "Book a hotel",
                "description": "Finds a room near one of the offices.",
                "tags": ["travel"],
                "examples": ["Book a hotel in Oslo"],
            }
        ],
    },
    executor=Script(respond),
    openings=("Book a hotel in Lisbon",),
)
