import pytest

from taskbay.agents.access import give_grant, holders, may_operate
from taskbay.agents.models import Agent, Grant, Level
from taskbay.errors import Invalid
from taskbay.tasks.models import Task
from tests.console.pages import add_task


@pytest.mark.parametrize("through_team", [False, True])
@pytest.mark.parametrize(
    ("role", "level", "reads", "operates"),
    [
        ("admin", None, True, True),
        ("operator", None, False, False),
        ("operator", "read", True, False),
        ("operator", "operate", True, True),
        ("viewer", "operate", True, False),
    ],
)
def test_a_role_is_the_ceiling_of_a_grant(
    make_user, agent, role, level, reads, operates, through_team
):
    user = make_user("someone", role)
    if level:
        give_grant(agent, user.teams.create(name="Team") if through_team else user, level)
    assert Agent.objects.readable_by(user).exists() == (user in holders(agent.pk, "")) == reads
    assert may_operate(user, agent) == (user in holders(agent.pk, "", Level.OPERATE)) == operates


def test_a_grant_on_a_skill_covers_only_its_tasks(operator, agent):
    tasks = {skill: add_task(agent, "Task", skill_id=skill) for skill in ("", "refunds", "payroll")}
    Grant.objects.create(agent=agent, user=operator, level="operate", skill_id="refunds")
    assert Task.objects.readable_by(operator).get() == tasks["refunds"]
    assert [skill for skill in tasks if may_operate(operator, agent, skill)] == ["refunds"]


def test_a_grant_on_a_skill_needs_skill_routing(operator, agent):
    with pytest.raises(Invalid, match="skill routing"):
        give_grant(agent, operator, "read", "refunds")


def test_giving_a_grant_again_changes_its_level(operator, agent):
    give_grant(agent, operator, "operate")
    give_grant(agent, operator, "read")
    assert Grant.objects.get().level == "read"
