from unittest.mock import Mock

from taskbay.accounts.models import User
from taskbay.accounts.statements import COUNT_LIMIT, counter
from taskbay.agents.access import give_grant, revoke_grant
from taskbay.inbox import queries
from tests.inbox.work import ask


def test_a_count_is_built_once_for_each_person_and_stops_at_its_limit(admin, operator):
    build = Mock(side_effect=lambda user: User.objects.exclude(pk=user.pk))
    count = counter(build)
    assert (count(admin), count(operator)) == (1, 1)
    User.objects.bulk_create(User(username=n, folded_username=n) for n in range(COUNT_LIMIT))
    assert count(admin) == COUNT_LIMIT
    assert build.call_count == 2


def test_a_count_is_two_queries_that_follow_grants_and_roles(
    agent, operator, django_assert_num_queries
):
    ask(agent)
    assert queries.count(operator) == 0
    grant = give_grant(agent, operator, "operate")
    with django_assert_num_queries(2):
        assert queries.count(operator) == 1
    operator.role = "viewer"
    assert queries.count(operator) == 0
    revoke_grant(grant)
    operator.role = "operator"
    assert queries.count(operator) == 0
    operator.role = "admin"
    assert queries.count(operator) == 1
