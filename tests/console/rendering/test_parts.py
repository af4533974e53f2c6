import json

import pytest

from console.rendering.limits import MAX_BYTES, MAX_HTML_BYTES
from console.rendering.trees import MAX_ROWS
from console.rendering.view_selection import View
from taskbay.protocol.parts import DataPart, UrlPart
from tests.console.rendering.fragments import drawn, rows, texts


def test_ordinary_text_has_its_type_and_no_control():
    part = drawn("Hello")
    assert texts(part, ".part-type") == ["text/plain"]
    assert not part.select("button, summary, a")


def test_the_menu_lists_the_views_that_apply():
    common = ["Auto", "Text", "Markdown"]
    assert texts(drawn("# a"), "button") == [
        "Plain text",
        *common,
        "Sanitized HTML",
        "Copy text",
        "Details",
    ]
    assert texts(drawn("a,b\n1,2"), "button")[:5] == ["Format as CSV", *common, "CSV"]
    assert texts(drawn("[1]", from_user=True), "[data-shows]")[:5] == [
        "Format as JSON",
        *common,
        "JSON",
    ]
    assert texts(drawn("<p>a</p>", "text/html"), "button, .menu p")[:3] == [
        "Copy",
        "Preview HTML",
        "Declared as text/html",
    ]


def test_raw_is_on_the_task_page_alone():
    for part in "Hello", DataPart({}), UrlPart("https://example.com"):
        assert texts(drawn(part, on_task_page=True), "[data-shows], [data-dialog]")[-2:] == [
            "Raw",
            "Details",
        ]
        assert "Raw" not in texts(drawn(part), "button")
    assert json.loads(drawn("Hi", asked=View.RAW).select_one(".source").text) == {"text": "Hi"}


def test_steps_and_parts_without_an_entry_have_no_controls():
    for setting in {"in_step": True}, {"entry_id": 0}:
        assert not drawn("# a", **setting).select("button, summary")


def test_a_note_stands_under_the_part():
    assert texts(drawn(DataPart([]), note="No <form>."), ".part-note") == ["No <form>."]


def test_invalid_json_falls_back_to_text():
    assert drawn('{"a":', asked=View.JSON)["data-view"] == "text"


@pytest.mark.parametrize(
    ("text", "in_step", "label"),
    [
        ("a\n" * 20, False, None),
        ("a\n" * 21, False, "Show all 21 lines"),
        ("a" * 2400, False, None),
        ("a" * 2401, False, "Show all 2,401 characters"),
        ("a\n" * 6, True, None),
        ("a\n" * 7, True, "Show all 7 lines"),
        ("a" * 601, True, "Show all 601 characters"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_long_text_is_folded_and_never_cut(text, in_step, label):
    part = drawn(text, in_step=in_step)
    assert part.select_one(".plain").text == text
    assert texts(part, ".fold-toggle > :first-child") == ([label] if label else [])


def test_json_keeps_its_numbers_repeated_keys_and_line_breaks():
    part = drawn('{"a": 12.50, "a": 1e400, "": -0, "s": "' + "x\\n" * 7 + '", "e": {}, "n": null}')
    assert texts(part, ".key") == ["a", "a", "", "s", "e", "n"]
    assert texts(part, ".number, .word") == ["12.50", "1e400", "-0", "{}", "null"]
    assert texts(part, ".string, .fold-toggle > :first-child") == ["x\n" * 7, "Show all 7 lines"]


def test_trees_and_tables_show_a_hundred_at_a_time():
    tree, table = drawn(DataPart(list(range(250)))), drawn("a,b\n" * 251, "text/csv")
    for part in tree, table:
        pages = [
            (len(p.select(".leaf, tr")), p.has_attr("hidden")) for p in part.select("[data-page]")
        ]
        assert pages == [(100, False), (100, True), (50, True)]
        assert texts(part, "[data-more]") == ["Show more"]
    assert not drawn(DataPart(list(range(100)))).select("[data-more]")


def test_what_a_tree_has_no_rows_for_is_in_it_as_text():
    part = drawn(DataPart([{"n": n} for n in range(MAX_ROWS)]))
    rest = [json.loads(f"[{each}]") for each in texts(part, ".plain") if each.startswith("{")]
    assert rest[-1][-1] == {"n": MAX_ROWS - 1}
    assert len(part.select("details details")) + len(rest[-1]) == MAX_ROWS


@pytest.mark.parametrize(
    "text",
    [
        'item,note\r\ntea,"a, ""b""\nc"\r\n',
        'item;note\n\ntea;"a, ""b""\nc"\n;\n',
        'item\tnote\rtea\t"a, ""b""\nc"',
        'sep=|\nitem|note\ntea|"a, ""b""\nc"',
    ],
)
def test_csv_in_each_dialect(text):
    assert rows(drawn(text, "text/csv")) == [["item", "note"], ["tea", 'a, "b"\nc']]


@pytest.mark.parametrize(
    ("above", "titles"),
    [
        ("Costs\n", ["Costs"]),
        ("Costs;\n;\n", ["Costs"]),
        ("Costs, <b>net</b>\n\nMay;\n", ["Costs, <b>net</b>", "May"]),
    ],
)
def test_a_title_above_a_header_is_the_tables_caption(above, titles):
    part = drawn(above + "item;cost\ntea;2,50\n1,5 l milk;1,20", "text/csv")
    assert rows(part) == [["item", "cost"], ["tea", "2,50"], ["1,5 l milk", "1,20"]]
    assert list(part.caption.strings) == titles


@pytest.mark.parametrize("text", ["a,\nb,1", "a,\n" * 9, ",a\n1,2\n3,4", "a;b\n1,5;2,5\n3,5;4,5"])
def test_a_header_is_not_taken_for_a_title(text):
    part = drawn(text, "text/csv")
    assert [len(row) for row in rows(part)] == [2] * len(text.splitlines())


@pytest.mark.parametrize(
    ("text", "asked", "limit"),
    [
        ("# a\n" + "é" * (MAX_BYTES // 2), None, "larger than 1 MB"),
        ("<p>a</p>" + "b" * MAX_HTML_BYTES, View.HTML, "larger than 256 KB"),
        ("[" * 65 + "]" * 65, None, "more than 64 levels"),
        ("[" * 100_000, None, "more than 64 levels"),
        ("<div>" * 65, View.HTML, "more than 64 levels"),
        ("<br>" * 20_001, View.HTML, "20,000 elements"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_past_a_limit_there_is_plain_text_a_notice_and_a_download(text, asked, limit):
    part = drawn(text, asked=asked)
    assert part["data-view"] == "text"
    assert part.select_one(".plain").text == text
    assert limit in part.select_one(".notice p").text
    assert part.select_one(".notice a")["href"] == "/entries/1/parts/0/download"


def test_at_the_limit_of_depth_there_is_a_tree():
    assert drawn("[" * 64 + "1" + "]" * 64)["data-view"] == "json"


@pytest.mark.parametrize(
    ("text", "titles"),
    [("{}", []), ('{{"total": 2.0, "rows": {}}}', ["total: 2.0"])],
)
def test_similar_records_can_be_seen_as_a_table(text, titles):
    text = text.format('[{"id": 1.50, "tags": ["<b>"]}, {"id": null, "tags": "", "more": "x"}]')
    assert "Show as table" in texts(drawn(text), "button")
    table = drawn(text, asked=View.TABLE)
    assert rows(table) == [["id", "tags", "more"], ["1.50", '["<b>"]', ""], ["null", "", "x"]]
    assert texts(table, "caption") == titles


@pytest.mark.parametrize(
    "text", ['[{"a": 1}]', '[{"a": 1}, 2]', '[{"a": 1}, {"b": 2}]', '[{"a": 1, "a": 2}, {"a": 3}]']
)
def test_other_json_is_no_table(text):
    part = drawn(text, asked=View.TABLE)
    assert (part["data-view"], part.select("[data-shows=table]")) == ("text", [])


def test_each_line_of_plain_text_runs_as_most_of_its_words_do():
    hebrew = "Docker הוא כלי טוב מאוד.\n"
    plain = drawn(f"{hebrew}It works.").select_one(".plain")
    assert (plain["dir"], plain.text, texts(plain, ".ltr")) == (
        "rtl",
        f"{hebrew}It works.",
        ["It works."],
    )
