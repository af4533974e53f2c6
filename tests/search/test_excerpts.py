import pytest

from taskbay.search.excerpts import excerpt_of
from taskbay.search.terms import wanted_by


def shown(text, query, *, is_markdown=True):
    return "{}«{}»{}".format(*excerpt_of(text, wanted_by(query), is_markdown=is_markdown))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("## Total\n\nThe **invoice** is _due_, ~~paid~~", "Total The «invoice» is due, paid"),
        ("> - [x] See [invoices](https://example.com) ![map](m.png)", "See «invoices» map"),
        ("| a | b |\n|:-|--:|\n| `x|y` | invoice<br>due |\n\n---", "a b x|y «invoice» due"),
        ("Report # Invoices\nAll paid", "Report «Invoices» All paid"),
        ("```py\n# invoice\n- f(**a, **b)\n```\n**End**", "# «invoice» - f(**a, **b) End"),
        ("\x1b[1;31mInvoice\x1b[0m failed", "«Invoice» failed"),
        ("invoice \\*now\\*", "«invoice» *now*"),
    ],
)
def test_marks_are_left_out_and_the_match_is_marked(text, expected):
    assert shown(text, "invoice") == expected


@pytest.mark.parametrize(
    "written",
    [
        "__init__ and obj.__repr__()",
        "2*3*4 and 2**3**4 and (a)*b*c",
        "a * b * c, snake_case_name, *args",
        r"\(x_1\) C:\Users \\host &amp; L<S>",
        "-5, #12, a | b, [1]",
    ],
)
def test_what_only_looks_like_a_mark_stays(written):
    assert shown(f"{written} invoice", "inv") == f"{written} «invoice»"


def test_code_is_known_for_code_far_below_its_fence():
    text = "```\n" + "line\n" * 500 + "# invoice\n```"
    assert shown(text, "invoice").endswith("line # «invoice»")


def test_a_match_in_an_address_is_shown():
    assert (
        shown("[It](https://example.com/invoice)", "inv") == "«[It](https://example.com/invoice)»"
    )


def test_a_file_that_is_not_markdown_keeps_every_character():
    assert shown("# invoice\n- **a**", "inv", is_markdown=False) == "# «invoice» - **a**"
