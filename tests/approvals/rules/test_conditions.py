import math
from decimal import Decimal

import pytest

from taskbay.approvals.rules.conditions import Facts, Unevaluable, check
from taskbay.errors import Invalid


def holds(condition, value, deadline=math.inf):
    check(condition)
    return Facts({"tool": "refund", "args": {"a": value, "b": 1}}, deadline).satisfy(condition)


@pytest.mark.parametrize(
    ("condition", "value", "expected"),
    [
        ("args.a <= 50", 50, True),
        ("args.a <= 50", 50.01, False),
        ("args.a == 40.0", 40, True),
        ("args.a != 40", 41, True),
        ("args.a == 1234567890123456789", 1234567890123456788, False),
        ("args.a == null", "x", False),
        ("args.a == null", None, True),
        ("args.a == [1, {'k': ['é']}]", [1, {"k": ["é"]}], True),
        ("args.a in ['x', 2]", 2, True),
        ("args.a in ['x', 'y']", "z", False),
        ("'k' in args.a", {"k": 1}, True),
        ("has(args.c)", 1, False),
        ("type(args.a) == string", 1, False),
        ("type(args.a) == int", 1, True),
        ("args.a.matches('^x+$') && matches(tool, 'fund')", "xx", True),
        ("args.a == '_==_ matches'", "_==_ matches", True),
        ("args.a.exists_one(each, each == 2)", [1, 2], True),
        ("args.a.filter(each, each > 1).size() == 1", [1, 2], True),
        ("args.a", True, True),
        pytest.param("args.b == 1", "\ud800", True, id="an unreadable value that is not read"),
        # What cannot be evaluated does not matter where the rest settles it.
        ("args.c <= 50 && tool == 'other'", 1, False),
        ("args.c <= 50 || tool == 'refund'", 1, True),
    ],
)
def test_a_condition_is_true_or_false(condition, value, expected):
    assert holds(condition, value) is expected


@pytest.mark.parametrize(
    ("condition", "value", "reason"),
    [
        ("args.c <= 50", 1, "missing"),
        ("args.c <= 50 || tool == 'other'", 1, "missing"),
        ("title == 'x'", 1, "not known"),
        ("args.a <= 50", "40", "another type"),
        ("args.a == 40", "40", "another type"),
        ("args.a != 40", "40", "another type"),
        ("args.a != 40 && tool != 'type(x)'", "40", "another type"),
        ("!(args.a in [40])", "40", "another type"),
        ("args.a == true", 1, "another type"),
        ("args.a == [true]", [1], "another type"),
        ("args.a != 'prod'", None, "another type"),
        ("args.a > 50", 2**63, "too large"),
        ("args.a > 50", 1e30, "too large"),
        ("args.a <= 50", Decimal("50.00000000000000000001"), "exactly"),
        pytest.param("args.a == 'x'", "x\0y", "exactly", id="NUL"),
        pytest.param("args.a != 'x'", "\ud800", "exactly", id="lone surrogate"),
        ("args.a.k == 1", {"k\0": 1}, "exactly"),
        pytest.param("args.a.contains('y')", "x" * 20_001, "too large", id="long text"),
        ("args.size() == 1", 2**63, "too large"),
        ("!has(args.a)", 2**63, "too large"),
        ("args.a.size() > 0", [1] * 1001, "too large"),
        ("args.a.all(x, args.a.all(y, y > 0))", [1] * 1000, "too long"),
        ("args.a.matches('(')", "x", "an error"),
        ("args.a", 1, "neither true nor false"),
    ],
)
def test_a_condition_that_cannot_be_evaluated_says_why(condition, value, reason):
    with pytest.raises(Unevaluable, match=reason):
        holds(condition, value)


def test_nothing_is_evaluated_past_the_deadline():
    with pytest.raises(Unevaluable, match="too long"):
        holds("true", 1, deadline=0)


@pytest.mark.parametrize(
    ("condition", "says"),
    [
        (" ", "empty"),
        ("tool ==", "line 1, column 8"),
        ("amount < 5", "undeclared reference to 'amount'"),
        ("tool == 1", "not valid"),
        ("1 + 1", "true or false"),
        ("(" * 100 + "true" + ")" * 100, "not valid"),
        pytest.param("true || " * 300 + "true", "at most 2,000", id="long"),
        pytest.param("tool == '\ud800'", "cannot be stored", id="lone surrogate"),
        ("[1].all(a, [a].all(b, [b].all(c, true)))", "at most 2 loops"),
        (r"[r'\'].all(a, [a].all(b, [b].all // It's" + "\n(c, c != '')))", "at most 2 loops"),
    ],
)
def test_a_bad_condition_is_refused(condition, says):
    with pytest.raises(Invalid, match=says):
        check(condition)
