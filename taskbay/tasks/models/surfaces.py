from django.db import models

from a2ui.messages import Dialect
from taskbay.db.fields import ExactJSONField, ExactTextField
from taskbay.tasks.models.commands import Command
from taskbay.tasks.models.conversations import Conversation
from taskbay.tasks.models.entries import Entry


class Surface(models.Model):
    """An A2UI surface or a component tree, as its messages have left it.

    Its entry belongs to the task that last updated it, and so do its actions.
    """

    entry = models.OneToOneField(Entry, models.CASCADE, related_name="surface")
    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="+", db_index=False)
    dialect = models.CharField(
        max_length=10,
        blank=True,
        choices=[(each.value, each.value) for each in Dialect],
        help_text="Empty if it only reports messages that were about no surface.",
    )
    name = ExactTextField(blank=True, help_text="Its agent's id for it.")
    current = models.BooleanField(default=True, help_text="Its name still means this one.")
    state = ExactJSONField(default=dict)
    sends_data = models.BooleanField(default=False, help_text="Its state has `sendDataModel`.")
    obscured = ExactJSONField(default=list, help_text="The paths that obscured fields have had.")

    media_type = models.CharField(max_length=30, help_text="As its agent last spelt it.")
    in_list = models.BooleanField(default=False, help_text="Its agent sends lists of messages.")
    wrapped = models.BooleanField(
        default=False, help_text="Its agent's SDK puts those lists in an object, for A2A 0.3."
    )
    skipped = models.PositiveBigIntegerField(default=0)
    reasons = ExactJSONField(default=list, help_text="Why the latest messages were skipped.")
    asked_in = models.PositiveIntegerField(
        null=True, help_text="The turn of the question that it is part of, if any."
    )
    answer = models.ForeignKey(
        Command, models.SET_NULL, null=True, related_name="+", help_text="The press that closed it."
    )

    class Meta:
        indexes = [
            models.Index(
                fields=["conversation", "name"],
                condition=models.Q(current=True),
                name="current_surfaces",
            )
        ]

    def __str__(self) -> str:
        return f"{self.dialect} {self.name}"

    @property
    def is_answered(self) -> bool:
        """An answer that did not arrive leaves it open."""
        return bool(self.answer and not self.answer.is_undelivered)

    @property
    def takes_input(self) -> bool:
        """A paused task takes any message for its answer, so only its question may send one."""
        if not self.current or self.is_answered:
            return False
        if not (task := self.entry.task):
            return True
        if self.asked_in is None:
            return task.is_active and not task.forgotten
        return task.is_waiting and task.turn == self.asked_in

    @property
    def can_be_chosen(self) -> bool:
        """Whether a person may make it part of a question that came without a way to answer."""
        task = self.entry.task
        if not (task and task.is_waiting and task.memory.get("is_plain") and self.current):
            return False
        return not (self.takes_input or (self.dialect == Dialect.TREE and self.is_answered))

    @property
    def is_closed(self) -> bool:
        """It takes no input, and not merely while its task waits on something else."""
        task = self.entry.task
        is_on_hold = task and task.is_paused and self.current and self.asked_in is None
        return not (self.takes_input or (is_on_hold and not self.is_answered))
