"""What an agent takes, by its card and its state."""

from collections.abc import Sequence

from django.core.exceptions import ValidationError

from taskbay.agents.models import Agent
from taskbay.errors import Conflict, Invalid
from taskbay.protocol import cards, requests
from taskbay.protocol.parts import (
    BrokenPart,
    Part,
    TextPart,
    UnknownPart,
)
from taskbay.protocol.text import one_line
from taskbay.tasks import answers

MAX_PARTS = 100


def check_agent(agent: Agent, skill_id: str, inherited_skill_id: str) -> None:
    if not agent.enabled:
        raise Conflict(f"{agent} is {agent.availability} and takes no messages.", code="disabled")
    if skill_id != inherited_skill_id:
        try:
            agent.check_skill(skill_id)
        except ValidationError as error:
            raise Invalid(error.messages[0]) from None


def check_parts(agent: Agent, skill_id: str, parts: Sequence[Part], *, offered: bool) -> None:
    """`offered` says that the agent asked for these very parts, whatever its card lists."""
    if all(isinstance(part, TextPart) and not part.text.strip() for part in parts):
        raise Invalid("The message is empty.")
    if len(parts) > MAX_PARTS:
        raise Invalid(f"A message may have at most {MAX_PARTS} parts.")
    accepted = input_modes(agent, skill_id)
    for index, part in enumerate(parts):
        if isinstance(part, BrokenPart):
            raise Invalid(f"parts[{index}]: {part.error}")
        if isinstance(part, UnknownPart):
            raise Invalid(f"parts[{index}] must have one of the fields text, data, raw and url.")
        if requests.is_reply(part):
            raise Invalid(answers.RESERVED, code="reserved")
        media_type = cards.media_type_of(part)
        if not (offered or cards.accepts(accepted, media_type)):
            name, kind = one_line(part.filename, 255), one_line(media_type, 100)
            raise Invalid(
                f"{agent} does not accept {f'{name} ({kind})' if name else kind}."
                f" It accepts {one_line(', '.join(accepted), 500)}.",
                code="unsupported_input",
            )


def input_modes(agent: Agent, skill_id: str = "") -> tuple[str, ...]:
    """What one skill accepts, or else what any does. None at all means anything."""
    card = agent.card
    if skill := card.skill(skill_id) if skill_id else None:
        return skill.input_modes or card.input_modes
    of_skills = [mode for skill in card.skills for mode in skill.input_modes]
    return card.input_modes and tuple(dict.fromkeys([*card.input_modes, *of_skills]))
