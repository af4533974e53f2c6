"""Slack's layout blocks, made so that no text in them is ever read as markup.

Slack parses `mrkdwn` and a message's fallback text for links and mentions. In rich text those are
elements of their own, and a `text` element is only its characters. So all text goes there.
"""

import json
from collections.abc import Sequence
from datetime import datetime

from taskbay.protocol.exactjson import JsonObject
from taskbay.protocol.text import revealed

MOST_BUTTONS = 25
LONGEST_TEXT = 3000

# Slack takes 50 blocks, and about 13,000 characters of them, which it does not document.
# The rest of both is left for the headline, the outcome and the buttons.
_MOST_BLOCKS = 44
_MOST_JSON = 8000


def text(words: str, *, bold: bool = False) -> JsonObject:
    return {"type": "text", "text": revealed(words)} | ({"style": {"bold": True}} if bold else {})


def link(url: str, words: str) -> JsonObject:
    return {"type": "link", "url": url, "text": words}


def moment(at: datetime) -> JsonObject:
    """Slack shows it in each reader's time zone."""
    return {
        "type": "date",
        "timestamp": int(at.timestamp()),
        "format": "{date_short} {time}",
        "fallback": f"{at:%Y-%m-%d %H:%M} UTC",
    }


def line(*elements: JsonObject) -> JsonObject:
    return {"type": "rich_text", "elements": [_section(*elements)]}


def framed(label: str, words: str) -> JsonObject:
    """Someone else's words in a box, so that they cannot pass for Taskbay's label."""
    box = {"type": "rich_text_preformatted", "elements": [text(words or " ")]}
    return {"type": "rich_text", "elements": [_section(text(label, bold=True)), box]}


def plain(words: str) -> JsonObject:
    return {"type": "plain_text", "text": words, "emoji": False}


def button(label: str, action_id: str, value: str, style: str = "") -> JsonObject:
    made = {"type": "button", "text": plain(label), "action_id": action_id, "value": value}
    return made | ({"style": style} if style else {})


def actions(buttons: Sequence[JsonObject]) -> JsonObject:
    return {"type": "actions", "elements": list(buttons)}


def fit(frames: Sequence[JsonObject]) -> bool:
    """Whether a message has room for all of these, which `framed` made."""
    texts = (frame["elements"][1]["elements"][0]["text"] for frame in frames)
    return (
        len(frames) <= _MOST_BLOCKS
        and all(len(each) <= LONGEST_TEXT for each in texts)
        and len(json.dumps(frames)) <= _MOST_JSON
    )


def _section(*elements: JsonObject) -> JsonObject:
    return {"type": "rich_text_section", "elements": list(elements)}
