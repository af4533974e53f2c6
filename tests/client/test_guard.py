"""Guarded functions, against a real server."""

import asyncio
import inspect
import threading
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import httpx
import pytest

from taskbay_client import AlreadyRun, ApiError, AsyncDesk, Desk, Rejected
from tests.client.people import Crash, Meddler, dying_at
from tests.support.api import body_of

pytestmark = pytest.mark.one_profile


def refund(order: str, amount: float = 40.0):
    """Give money back.

    More words.
    """
    return order, amount


def never(order: str, amount: float = 40.0):
    pytest.fail("It ran.")


def approve_all(program):
    rule = {"name": "All", "when": "true", "then": "approve"}
    body_of(program.api.post(f"/api/agents/{program.agent['id']}/rules", json=rule), 201)


def test_it_shows_defaults_and_runs_with_the_edit(program):
    def edit():
        approval = program.approval()
        assert (approval["title"], approval["summary"]) == ("Refund A-1", "Give money back.")
        assert approval["action"]["calls"][0]["args"] == {"order": "A-1", "amount": 40}
        program.edit_call(args={"order": "A-1", "amount": 25})

    guard = program.desk(edit).needs_approval(title=lambda order, amount: f"Refund {order}")
    assert repr(guard(refund)("A-1")) == "('A-1', 25.0)"
    assert program.ending() == ("completed", "The approved call ran.")


@pytest.mark.parametrize("kind", [Desk, AsyncDesk])
def test_either_desk_guards_plain_and_async_methods(program, kind):
    approve_all(program)
    desk = program.desk(kind=kind)

    class Shop:
        @desk.needs_approval
        def close(self, day: int) -> int:
            """Close."""
            return day

        @desk.needs_approval(hide=["lock"])
        async def open(self, lock, day: int = 2):
            return self, lock, day

    shop, lock = Shop(), threading.Lock()
    assert (shop.close(1), asyncio.run(shop.open(lock))) == (1, (shop, lock, 2))
    assert str(inspect.signature(shop.close)) == "(day: int) -> int"
    assert shop.close.__doc__ == "Close."
    assert [inspect.iscoroutinefunction(each) for each in (shop.close, shop.open)] == [False, True]


def test_odd_values_survive_the_digest(program):
    approve_all(program)
    odd = [1e-7, -0.0, 1e23, 6.02214076e40, 2**70 + 1, Decimal("0.10000000000000000001")]
    odd += [Decimal("10.50"), {"é\ud83d": "😀\n\0\u2028"}, (True, None)]
    assert repr(program.desk().needs_approval(lambda it: it)(odd)) == repr(odd)


def test_a_rule_signs_its_decision(program):
    rule = {"name": "Large", "when": "args.amount > 30", "then": "reject"}
    body_of(program.api.post(f"/api/agents/{program.agent['id']}/rules", json=rule), 201)
    with pytest.raises(Rejected, match="Rejected by Rule “Large”"):
        program.desk().needs_approval(never)("A-1")


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"confirmed": False}, "unticked"),
        ({"args": {"order": "A-1"}}, "add or drop"),
        ({"args": {"order": "A-1", "amount": "all"}}, "edit of amount"),
    ],
)
def test_an_edit_that_cannot_run_is_a_refusal_which_the_task_shows(program, changes, reason):
    with pytest.raises(Rejected, match=reason):
        program.desk(lambda: program.edit_call(**changes)).needs_approval(never)("A-1")
    state, said = program.ending()
    assert state == "rejected"
    assert said.endswith("Nothing was done.")


def test_arguments_that_differ_from_the_digest_do_not_run(program):
    def garble(request, send):
        response = send()
        return httpx.Response(response.status_code, content=response.content.replace(b"A-1", b"B"))

    with pytest.raises(Rejected, match="digest"):
        program.desk(program.decide, transport=Meddler(garble)).needs_approval(never)("A-1")


def test_the_task_fails_as_the_function_does(program):
    with pytest.raises(ZeroDivisionError):
        program.desk(program.decide).needs_approval(lambda by: 1 / by)(0)
    assert program.ending() == ("failed", "ZeroDivisionError: division by zero")


def test_twins_share_one_approval_and_one_of_them_runs(program):
    both, runs = threading.Barrier(2, timeout=60), []

    def claim_together(request, send):
        if b"Running" in request.content:
            both.wait()
        return send()

    desk = program.desk(lambda: None, transport=Meddler(claim_together))
    pay = desk.needs_approval(key=lambda order: order)(lambda order: runs.append(order))
    with ThreadPoolExecutor() as pool:
        twins = [pool.submit(pay, "A-1") for _ in range(2)]
        program.decide()
    assert {type(each.exception()) for each in twins} == {type(None), AlreadyRun}
    assert (runs, len(program.tasks())) == (["A-1"], 1)


def test_a_crash_before_the_run_is_picked_up_and_one_during_it_is_not(program):
    def run(desk, *args):
        return desk.needs_approval(key="k")(refund)(*args)

    with pytest.raises(Crash):
        run(program.desk(program.decide, transport=dying_at("Running")), "A-1")
    with pytest.raises(ApiError, match="other content"):
        run(program.desk(), "A-2")
    with pytest.raises(Crash):
        run(program.desk(transport=dying_at("call ran")), "A-1")
    # It is refused without a claim, whose key retention may have deleted.
    with pytest.raises(AlreadyRun):
        run(program.desk(transport=dying_at("Running")), "A-1")


def test_ctrl_c_during_the_claim_says_that_nothing_ran(program):
    interrupts = [KeyboardInterrupt]

    def interrupt(request, send):
        response = send()
        if b"Running" in request.content and interrupts:
            raise interrupts.pop()
        return response

    with pytest.raises(KeyboardInterrupt):
        program.desk(program.decide, transport=Meddler(interrupt)).needs_approval(never)("A-1")
    assert program.ending() == (
        "canceled",
        "The program stopped before the call, which did not run.",
    )


def test_a_task_that_is_closed_just_before_the_claim_does_not_run(program):
    def close_first(request, send):
        if b"Running" in request.content:
            program.close()
        return send()

    with pytest.raises(Rejected) as caught:
        program.desk(program.decide, transport=Meddler(close_first)).needs_approval(never)("A-1")
    assert caught.value.decision.status == "canceled"
