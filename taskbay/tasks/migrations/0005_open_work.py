"""Works out, for what is still open or unsent, which question each command and surface is for."""

from typing import Any

from django.db import migrations
from django.db.models import Q

PAUSED = ("TASK_STATE_INPUT_REQUIRED", "TASK_STATE_AUTH_REQUIRED")
UNSETTLED = ("pending", "dispatching")
FORGOTTEN = "The agent no longer knows this task. It may have been restarted."


def mark_tasks(apps: Any, _: object) -> None:
    tasks = apps.get_model("tasks", "Task").objects.filter(finished_at=None)
    surfaces = apps.get_model("tasks", "Surface").objects.filter(current=True)
    tasks.filter(Q(id_reused=True) | Q(problem=FORGOTTEN)).update(forgotten=True, replied=False)
    for task in tasks.iterator():
        questions = task.entries.filter(place="question", name__in=PAUSED)
        task.memory["question"] = questions.values_list("position", flat=True).last() or 0
        drawn = surfaces.filter(entry__task=task)
        if task.state in PAUSED:
            latest = drawn.order_by("entry__turn").values_list("entry__turn", flat=True).last()
            drawn.filter(entry__turn=latest or 0).update(asked_in=task.turn)
        else:
            unasked = drawn.filter(entry__turn=task.turn).values_list("entry__position", flat=True)
            task.memory["unasked"] = list(unasked)
        task.save(update_fields=["memory"])


def mark_answers(apps: Any, _: object) -> None:
    commands = apps.get_model("tasks", "Command").objects.filter(action="send")
    unsent = commands.exclude(status="succeeded")
    unsent.exclude(entry__name="").update(structured=True)
    answered = set()
    for command in unsent.exclude(task=None).defer("parts").order_by("position").iterator():
        question = command.task_id, command.turn
        asked = command.task.entries.filter(
            place="question", name__in=PAUSED, turn=command.turn, position__lt=command.position
        )
        if command.status in UNSETTLED and question in answered:
            command.turn += 1  # It follows the answer.
        elif command.outcome or asked.exists():
            command.answers = True
            if command.status in UNSETTLED:
                answered.add(question)
        command.save(update_fields=["turn", "answers"])


def link_trees(apps: Any, _: object) -> None:
    """A tree's answer is the latest command that carries it."""
    trees = apps.get_model("tasks", "Surface").objects.exclude(answer=None)
    for tree in trees.exclude(answer__status="succeeded").only("answer").iterator():
        while hasattr(tree.answer, "repetition"):
            tree.answer = tree.answer.repetition
        tree.save(update_fields=["answer"])
        tree.answer.surface = tree
        tree.answer.save(update_fields=["surface"])


class Migration(migrations.Migration):
    dependencies = [("tasks", "0004_questions")]

    operations = [
        migrations.RunPython(step, migrations.RunPython.noop)
        for step in (mark_tasks, mark_answers, link_trees)
    ]
