from uuid import UUID

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from taskbay.agents.models import Agent
from taskbay.db import rows

MB = 1024 * 1024
LARGEST_LIMIT = 1_000_000_000

_RANGE = [MinValueValidator(1), MaxValueValidator(LARGEST_LIMIT)]


class Quota(models.Model):
    """How much of the installation one agent may take, and how much storage it has taken."""

    agent = models.OneToOneField(Agent, models.CASCADE, primary_key=True, related_name="+")
    storage_mb = models.PositiveIntegerField(
        "storage, in MB",
        default=100 * 1024,
        validators=_RANGE,
        help_text="All that it has sent, until retention deletes that.",
    )
    task_mb = models.PositiveIntegerField(
        "size of one task, in MB", default=2 * 1024, validators=_RANGE
    )
    open_tasks = models.PositiveIntegerField(
        default=20_000, validators=_RANGE, help_text="Those that run or wait at the same time."
    )
    used_bytes = models.PositiveBigIntegerField(default=0, editable=False)

    LIMITS = ("storage_mb", "task_mb", "open_tasks")

    def __str__(self) -> str:
        return f"Quota of {self.agent}"

    @classmethod
    def of(cls, agent_id: UUID) -> "Quota":
        """An agent that has sent nothing may have no row yet."""
        return rows.find(cls, agent_id) or cls(agent_id=agent_id)
