import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection, transaction

from taskbay.accounts import users
from taskbay.accounts.models import Team, User
from taskbay.db.reads import snapshot
from tests.support.server import PASSWORD
from tests.support.waiting import PATIENCE

pytestmark = pytest.mark.django_db(transaction=True)


def in_threads(function, count=1):
    def run(_):
        try:
            return function()
        finally:
            connection.close()

    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(run, range(count)))


def test_many_writers_all_succeed_and_lose_no_update():
    Team.objects.create(name="0")

    @transaction.atomic
    def increment():
        team = Team.objects.select_for_update().get()
        Team.objects.update(name=int(team.name) + 1)

    in_threads(lambda: [increment() for _ in range(5)], count=32)
    assert Team.objects.get().name == "160"


def test_of_many_who_set_up_at_once_one_becomes_the_first_admin():
    together = threading.Barrier(8)

    def set_up():
        return users.add_first_admin(f"admin-{together.wait(PATIENCE)}", PASSWORD)

    (winner,) = filter(None, in_threads(set_up, count=together.parties))
    assert User.objects.get() == winner


def test_a_snapshot_sees_one_moment_and_holds_up_no_writer():
    with snapshot():
        assert Team.objects.count() == 0
        in_threads(transaction.atomic(lambda: Team.objects.create(name="Later")))
        assert Team.objects.count() == 0
    assert Team.objects.count() == 1


def test_a_rolled_back_writer_makes_way_for_the_next():
    with transaction.atomic():
        Team.objects.create(name="Undone")
        transaction.set_rollback(True)
    in_threads(transaction.atomic(lambda: Team.objects.create(name="Kept")))
    assert Team.objects.get().name == "Kept"
