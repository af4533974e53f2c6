import pytest

from console.search.excerpts import excerpt_of
from taskbay.search.terms import wanted_by


def shown(text, query, *, is_markdown=None):
    return "{}«{}»{}".format(*excerpt_of(text, wanted_by(query), is_markdown=is_markdown))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("## Total\n\nThe **invoice** is _due_, ~~paid~~", "Total The «invoice» is due, paid"),
        (
            "> - [x] See [invoices](https://example.com) ![map](m.png)",
            "See «invoices» Image not loaded: map",
        ),
        ("| a | b |\n|:-|--:|\n| `x|y` | invoice<br>due |\n\n---", "a b x|y «invoice» due"),
        ("Report # Invoices\nAll **paid**", "Report «Invoices» All paid"),
        ("```py\n# invoice\n- f(**a, **b)\n```\n**End**", "# «invoice» - f(**a, **b) End"),
        ("\x1b[1;31mInvoice\x1b[0m failed", "«Invoice» failed"),
        ("**invoice** \\*now\\*", "«invoice» *now*"),
        ("invoice 状态为**「已批准」**请继续", "«invoice» 状态为「已批准」请继续"),
        ("<think>Which invoice</think>This one", "Which «invoice» This one"),
        ("Invoice\n===\n**R&amp;D** 42[^1]\n\n[^1]: Net", "«Invoice» R&D 42 1 Net"),
        ("5. invoice\n6. pay\n   - now\n9. file", "5. «invoice» 6. pay now 9. file"),
        (r"invoice \(x^2 = 2*3*4\)", "«invoice» x^2 = 2*3*4"),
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
        r"x_1 C:\Users \\host &amp; L<S>",
        "-5, #12, a | b, [1]",
        "金额=单价*数量*折扣",
        "Order # A12",
    ],
)
def test_what_only_looks_like_a_mark_stays(written):
    assert shown(f"{written} invoice", "inv") == f"{written} «invoice»"


def test_code_is_known_for_code_far_below_its_fence():
    text = "```\n" + "line\n" * 500 + "# invoice\n```"
    assert shown(text, "invoice").endswith("line # «invoice»")


def test_a_dash_in_plain_text_is_a_minus():
    assert shown("delta:\n- 5 degrees", "delta") == "«delta:» - 5 degrees"


@pytest.mark.parametrize("written", ["__init__", "2*3*4", "a * b", "snake_case", "L<S>", "-5"])
def test_markdown_keeps_what_the_conversation_keeps(written):
    assert shown(f"**Due** {written} invoice", "inv") == f"Due {written} «invoice»"


def test_a_row_is_known_for_one_far_below_its_header():
    text = "Bills\n| a | b |\n|---|---|\n" + "| c | d |\n" * 500 + "| invoice | 7 |"
    assert shown(text, "invoice").endswith("c d «invoice» 7")


def test_a_footnote_is_known_for_one_far_above_its_note():
    text = "The invoice[^1] is due.\n\n" + "word " * 500 + "\n\n[^1]: Net"
    assert shown(text, "invoice").startswith("The «invoice» is due. word")


def test_markdown_past_a_limit_is_shown_as_written():
    assert shown("> " * 40 + "invoice", "invoice").endswith("> > «invoice»")


def test_a_match_in_an_address_is_shown():
    assert (
        shown("[It](https://example.com/invoice)", "inv") == "«[It](https://example.com/invoice)»"
    )


def test_a_file_that_is_not_markdown_keeps_every_character():
    assert shown("# invoice\n- **a**", "inv", is_markdown=False) == "# «invoice» - **a**"
