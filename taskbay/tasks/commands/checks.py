"""What a message must satisfy, whoever sends it. Each check raises a `Refusal`."""

from collections.abc import Sequence

from django.core.exceptions import ValidationError

from taskbay.agents.models import Agent
from taskbay.errors import Conflict, Invalid
from taskbay.protocol import cards, requests
from taskbay.protocol.parts import BrokenPart, Part, TextPart, UnknownPart
from taskbay.protocol.text import one_line
from taskbay.tasks.models import Command

MAX_PARTS = 100


def check_agent(agent: Agent, skill_id: str, inherited_skill_id: str) -> None:
    if not agent.enabled:
        raise Conflict(f"{agent} is disabled and takes no messages.", code="disabled")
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
            raise Invalid("Only a decision on an approval can answer it.", code="reserved")
        media_type = cards.media_type_of(part)
        if not (offered or cards.accepts(accepted, media_type)):
            raise Invalid(
                f"{agent} does not accept {one_line(media_type, 100)}."
                f" It accepts {one_line(', '.join(accepted), 500)}.",
                code="unsupported_input",
            )


def check_repeatable(command: Command) -> None:
    """The caller holds the conversation's lock."""
    command.refresh_from_db(fields=["status", "turn", "surface"])
    if not command.is_undelivered:
        raise Conflict("That message has arrived, or is still on its way.")
    if Command.objects.filter(repeats=command).exists():
        raise Conflict("That message has already been sent again.")


def input_modes(agent: Agent, skill_id: str = "") -> tuple[str, ...]:
    """What one skill accepts, or else what any does. None at all means anything."""
    card = agent.card
    if skill := card.skill(skill_id) if skill_id else None:
        return skill.input_modes or card.input_modes
    of_skills = [mode for skill in card.skills for mode in skill.input_modes]
    return card.input_modes and tuple(dict.fromkeys([*card.input_modes, *of_skills]))
