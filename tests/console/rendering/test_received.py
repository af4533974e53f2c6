"""Content that other products get wrong, from the webhook through the database to the page."""

import pytest

from artifacts import store
from taskbay.demo import media
from taskbay.tasks.models import Task
from tests.console.pages import main_of
from tests.console.rendering.fragments import file, rows, texts
from tests.tasks.events import artifact, report, status


def markdown(text):
    return {"text": text, "mediaType": "text/markdown"}


def test_dollar_signs_stay(received):
    [part] = received("Basic is **$12** and Pro is $30.")
    assert texts(part, ".prose p, strong") == ["Basic is $12 and Pro is $30.", "$12"]


@pytest.mark.parametrize("media_type", ["", "text/markdown", "text/html"])
def test_angle_brackets_stay(received, media_type):
    [part] = received({"text": "Use List<String> when n <5", "mediaType": media_type})
    assert texts(part, ".plain, .prose p") == ["Use List<String> when n <5"]


def test_lists_are_as_on_github(received):
    [part] = received("Steps:\n- one\n  - nested\n- two\n  ```sh\n  make\n  ```")
    assert texts(part, ".prose > p, li li, li pre") == ["Steps:", "nested", "make\n"]


def test_a_break_in_a_cell_is_the_only_raw_html(received):
    [part] = received(markdown("|a|b|\n|-|-|\n|pack<br>ship|<b>x</b>|\n\none<br>two"))
    assert str(part.td) == "<td>pack<br/>ship</td>"
    assert texts(part, "td + td, .prose > p") == ["<b>x</b>", "one<br>two"]


def test_a_markdown_image_is_a_placeholder(received):
    [part] = received("![chart](https://example.com/p.png?q=secret)")
    assert part.select("[data-placeholder]")
    assert "secret" not in str(part)


def test_nul_and_half_a_pair_are_shown_and_the_original_stays_exact(agent, admin_client):
    odd = "x\0y ok \ud83d"
    parts = odd, {"data": {odd: odd}}, file(b"a", odd, odd), {"url": odd}
    task = report(agent, artifact(*parts, id=odd, task=odd), status("completed", task=odd))
    main = main_of(admin_client.get(task.get_absolute_url()))
    assert texts(main, ".plain, .key, .string, .address") == ["x\ufffdy ok \ufffd"] * 4
    assert task.is_finished
    assert task.events.earliest("number").read().artifact.parts[1].data == {odd: odd}


def test_a_long_number_keeps_its_digits_and_a_whole_float_is_whole(received):
    [part] = received({"data": {"invoice": 1234567890123456789, "count": 40.0}})
    assert texts(part, ".number") == ["1234567890123456789", "40"]


def test_base64_in_either_alphabet_and_an_error_on_one_part_alone(received):
    *good, bad = received(*({"raw": raw} for raw in ("-_8", "-_8=", "+/8=", "no!")))
    assert [store.read_all(part.a["href"].partition("?")[0][-64:]) for part in good] == [
        b"\xfb\xff"
    ] * 3
    assert "base64" in bad.select_one(".notice").text


def test_each_file_downloads_under_a_safe_form_of_its_name(received, admin_client):
    parts = received(file(b"same", "Übersicht 报告.csv"), file(b"same", "../note.txt"))
    assert [admin_client.head(part.a["href"])["Content-Disposition"] for part in parts] == [
        "attachment; filename*=utf-8''%C3%9Cbersicht%20%E6%8A%A5%E5%91%8A.csv",
        'attachment; filename="note.txt"',
    ]


@pytest.mark.parametrize(
    ("content", "declared", "view"),
    [
        (b'<svg xmlns="http://www.w3.org/2000/svg"/>', "image/png", "file"),
        (b'<svg xmlns="http://www.w3.org/2000/svg"/>', "image/svg+xml", "file"),
        (b"<html><body>Hi</body></html>", "image/png", "file"),
        (b"Not a PDF", "application/pdf", "file"),
        (media.png(), "application/octet-stream", "image"),
        (media.wav(1), "audio/wav", "audio"),
        (b"\xff\xf3\x90\x64" + bytes(99), "audio/mpeg", "audio"),
        (b"\0\0\0\x20ftypM4A " + bytes(99), "audio/mp4", "audio"),
        (media.webm(1), "video/webm", "video"),
        (media.webm(1), "audio/webm", "audio"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_bytes_decide_what_is_shown_inline(received, content, declared, view):
    [part] = received(file(content, media_type=declared))
    assert part["data-view"] == view
    assert bool(part.select("[src]")) == (view != "file")


def test_a_url_is_inert_even_if_it_names_an_archived_file(received):
    [image] = received(file(media.png()))
    for url in image.img["src"], "https://example.com/a.png":
        [part] = received({"url": url, "mediaType": "image/png"})
        assert (part["data-view"], part.code.text, part.button.text.strip()) == ("url", url, "Copy")
        assert not part.select("[src], [href]")


def test_csv_with_a_bom_and_decimal_commas(received):
    text = "\ufeffitem;cost\ntea;2,50"
    for part in received({"text": text, "mediaType": "text/csv"}, file(text.encode(), "a.csv")):
        assert rows(part) == [["item", "cost"], ["tea", "2,50"]]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("cell", ["é", "Größe", "5 €", "Ærø ±½°", "crème brûlée à São Paulo"])
def test_csv_files_in_the_encodings_of_spreadsheets(received, encoding, cell):
    content = f"a\tb\r\n1\t{cell}\r\n".encode(encoding)
    [part] = received(file(content, "a.CSV", "application/vnd.ms-excel"))
    assert rows(part) == [["a", "b"], ["1", cell]]


@pytest.mark.parametrize("cells", [("2,50 €", "3,00 €"), ("✓", "✗"), ("—", "…"), ("🙂", "→")])
def test_utf_8_full_of_symbols_is_not_taken_for_another_encoding(received, cells):
    content = "item;cost\ntea;{}\ncoffee;{}".format(*cells).encode()
    [part] = received(file(content, "a.csv"))
    assert rows(part)[1:] == [["tea", cells[0]], ["coffee", cells[1]]]


@pytest.mark.parametrize("header", ["day,free", "GIFT,cost", "ID3,name"])
def test_a_header_that_begins_like_media_is_still_a_table(received, header):
    [part] = received(file(f"{header}\n1,2\n".encode(), "a.csv"))
    assert rows(part) == [header.split(","), ["1", "2"]]


def test_a_csv_file_that_is_no_table_says_why(received):
    [part] = received(file(b"a,b\n1,2\n3,4,5\n", "a.csv"))
    assert texts(part, ".plain") == ["a,b\n1,2\n3,4,5\n"]
    assert "line 3" in part.select_one(".panel-foot").text


def test_chunks_join_with_nothing_between(agent, admin_client):
    report(agent, *(artifact(each, append=True) for each in ("Inv", "oice", "", " paid")))
    main = main_of(admin_client.get(Task.objects.get().get_absolute_url()))
    assert texts(main, ".plain") == ["Invoice paid"]
