"""Files that open in the page, and the names under which parts are saved."""

import io
import wave
from array import array
from datetime import date
from unittest.mock import patch

import pytest

from artifacts import jobs, store
from artifacts.models import Document
from console.rendering import code, files
from taskbay.agents.access import give_grant
from taskbay.demo import documents, media
from tests.console.pages import main_of
from tests.console.rendering.fragments import file, rows, soup, texts
from tests.tasks.events import artifact, report, status

pytestmark = [pytest.mark.django_db, pytest.mark.one_profile]

STOCK = "名称,库存\r\n红茶,75\r\n"
DIAGRAM = "```mermaid\ngraph LR; Order --> Ship\n```\n"


@pytest.mark.parametrize(
    ("name", "declared", "content", "view", "selector", "shown"),
    [
        ("a.txt", "", "Call at noon", "text", ".plain", ["Call at noon"]),
        ("", "text/plain", "Call at noon", "text", ".plain", ["Call at noon"]),
        (
            "a.txt",
            "",
            "# Note\na*b*c",
            "text",
            ".plain, [data-toggle]",
            ["# Note\na*b*c", "Format as Markdown"],
        ),
        ("a.log", "", "\x1b[32mok\x1b(B\x1b[m\x1b]133;A\a\x1b[2 q\x1b7", "text", ".source", ["ok"]),
        ("a.ts", "video/mp2t", "return a", "text", ".magenta", ["return"]),
        ("A.MD", "text/plain", "One *word*", "markdown", "em", ["word"]),
        ("a.json", "application/octet-stream", '{"a": 1.0}', "json", ".number", ["1.0"]),
        ("a.jsonl", "", '{"a": 1}\r\n\r\n{"a": 2}\r\n', "json", ".number", ["1", "2"]),
        ("a.jsonl", "", '{"a": 1}\n{"a":', "text", ".source", ['{"a": 1}\n{"a":']),
        ("a.log", "", "# 1\n- a\n- b", "text", ".source", ["# 1\n- a\n- b"]),
        ("a.html", "", "<p>Hi</p>", "text", "[data-dialog].button", ["Preview HTML"]),
        ("a.py", "", "# A\nimport os", "text", ".magenta", ["import"]),
        ("Dockerfile", "", "FROM scratch", "text", ".magenta", ["FROM"]),
        ("a.svg", "", "<svg/>", "file", ".plain", []),
        (
            "a.txt",
            "",
            "\0\1\2",
            "file",
            ".panel-foot",
            ["Not shown here, since its bytes are not text."],
        ),
    ],
)
def test_a_text_file_opens_in_the_viewer(received, name, declared, content, view, selector, shown):
    [part] = received(file(content.encode(), name, declared))
    assert (part["data-view"], texts(part, selector)) == (view, shown)


@pytest.mark.parametrize(
    ("text", "encoding", "declared", "note"),
    [
        (STOCK, "gbk", "", "Read as Simplified Chinese (GBK, GB18030), which is a guess."),
        ("이름,수량\n녹차,3", "cp949", "", "Read as Korean (EUC-KR), which is a guess."),
        (
            "чай,3\nщи,4",
            "cp1251",
            '; Charset="CP1251"',
            "Read as Cyrillic (Windows-1251), as its sender declared.",
        ),
        (STOCK, "utf-8", "; charset=unicode_escape", None),
        ("item,cost\ntea,2", "ascii", "", None),
        (STOCK, "utf-16", "; charset=utf-8", None),
    ],
)
def test_a_declared_charset_is_used_and_a_guess_is_named(received, text, encoding, declared, note):
    [part] = received(file(text.encode(encoding), "a.csv", f"text/csv{declared}"))
    assert rows(part) == [line.split(",") for line in text.split()]
    assert texts(part, ".panel-foot:has(select) span") == ([note] if note else [])


def test_a_person_chooses_another_charset_which_copying_follows(received, admin_client):
    [part] = received(file("чай,3\nщи,4".encode("cp1251"), "a.csv", "text/csv; charset=utf-8"))
    assert "windows-1251" in [option["value"] for option in part("option")]
    chosen = soup(admin_client.get(part["data-url"] + "auto&charset=windows-1251").content).div
    assert rows(chosen) == [["чай", "3"], ["щи", "4"]]
    copy = chosen.select_one("[data-copy-url]")["data-copy-url"]
    assert admin_client.get(copy).content == "чай,3\nщи,4".encode()
    assert admin_client.get(part["data-url"] + "auto&charset=rot13").status_code == 400


def test_a_file_is_read_once_but_an_outage_is_not_kept(received, admin_client):
    with patch.object(store, "read_all", side_effect=OSError):
        [part] = received(file(b"Read only once", "a.txt"))
        url = part["data-url"] + "auto"
        assert "cannot be read" in admin_client.get(url).text
    with patch.object(store, "read_all", wraps=store.read_all) as read:
        assert all("Read only once" in admin_client.get(url).text for _ in range(2))
    assert read.call_count == 1


def test_a_page_does_not_wait_for_large_files_or_for_many(received, admin_client):
    large = file(b"word " * files.BYTES_WITH_PAGE, "large.txt")
    half = file(b"a" * (files.BYTES_WITH_PAGE // 2 + 1), "half.txt")
    parts = received(large, half, half, *[file(b"small", "small.txt")] * files.FILES_WITH_PAGE)
    assert [bool(part.select(".plain")) for part in parts] == [
        False,
        True,
        False,
        *[True] * 9,
        False,
    ]
    fetched = soup(admin_client.get(parts[0].select_one("[hx-get]")["hx-get"]).content).div
    assert fetched.select_one(".plain").text == "word " * files.BYTES_WITH_PAGE
    assert fetched["data-same"] == parts[0]["data-same"]


@pytest.fixture
def finished(admin_client):
    """What takes the place of a part's waiting line, once the job has run."""

    def finish(part):
        url = part.select_one("[hx-get]")["hx-get"]
        assert [admin_client.get(url).status_code for _ in range(2)] == [204, 204]
        jobs.draw_pages(Document.objects.get(due_at__isnull=False).pk)
        return soup(admin_client.get(url).content)

    return finish


def test_a_workbook_has_a_tab_for_each_sheet(received, finished):
    sales = [["Sales"], [], [None, "Day", "Share"], [None, date(2026, 3, 4), (0.25, "0%")]]
    stock = [["Stock"], ["Item", "Tins"], ["<b>Tea</b>", 40.0]]
    workbook = file(documents.xlsx({"Sales": sales, "<i>": stock, "None": []}), "a.xlsx")
    shown = finished(*received(workbook))
    assert texts(shown, "[role=tab]") == ["Sales", "<i>", "None"]
    first, second, third = shown.select("[role=tabpanel]")
    assert rows(first) == [["", "Day", "Share"], ["", "2026-03-04", "25%"]]
    assert (second.caption.text, rows(second)) == (
        "Stock",
        [["Item", "Tins"], ["<b>Tea</b>", "40"]],
    )
    assert "empty" in third.text
    [again] = received(workbook)
    assert rows(again) == rows(shown)


def test_a_word_document_is_sanitized(received, finished):
    shown = finished(*received(file(documents.docx("Letter", "<script>x</script>"), "a.docx")))
    assert texts(shown, ".sanitized > h2, .sanitized > p") == ["Letter", "<script>x</script>"]


def test_a_word_document_past_the_limit_shows_its_first_words(received, finished):
    shown = finished(*received(file(documents.docx("Letter", *["word " * 200] * 300), "a.docx")))
    assert shown.select_one(".plain").text.startswith("Letter")
    assert "Download it for the rest" in shown.text


def test_a_damaged_workbook_says_so(received, finished):
    assert "damaged" in finished(*received(file(documents.xlsx({"A": []})[:900], "a.xlsx"))).text


@pytest.mark.parametrize("content", [DIAGRAM, file(DIAGRAM[11:-4].encode(), "a.mmd")])
def test_a_diagram_is_drawn_once_for_those_who_may_read_it(
    received, finished, content, agent, viewer, client
):
    [part] = received(content)
    assert part.code.text == "graph LR; Order --> Ship\n"
    image, url = finished(part).img, part.select_one("[hx-get]")["hx-get"]
    client.force_login(viewer)
    assert [client.head(each).status_code for each in (url, image["src"])] == [404, 404]
    give_grant(agent, viewer, "read")
    assert [client.head(each).status_code for each in (url, image["src"])] == [200, 200]
    [elsewhere] = received(content)
    assert soup(client.get(elsewhere.select_one("[hx-get]")["hx-get"]).content).img == image


def test_a_diagram_that_does_not_parse_stays_source(received, finished):
    shown = finished(*received("```mermaid\ngraph LR; <b> -->\n```"))
    assert shown.text.startswith("Not drawn. It does not parse")
    assert not shown.select("img, b")


def test_a_text_has_a_limited_number_and_length_of_diagrams(received):
    long = f"```mermaid\n{'x' * code.MAX_DIAGRAM_LENGTH}\n```\n"
    many = "".join(DIAGRAM.replace("Ship", f"N{n}") for n in range(code.MAX_DIAGRAMS + 1))
    [part] = received(long + many)
    assert len(part.select("[hx-get]")) == code.MAX_DIAGRAMS
    assert texts(part, ".panel-foot:not([hx-get])") == [
        "Not drawn. It is longer than 20,000 characters.",
        "Not drawn. Only the first 10 diagrams of a text are.",
    ]


@pytest.mark.django_db(transaction=True)
@pytest.mark.filterwarnings("ignore:StreamingHttpResponse must consume")
@pytest.mark.parametrize("is_big_endian", [False, True])
def test_raw_samples_play_as_wav_in_either_byte_order(received, admin_client, is_big_endian):
    samples = array("h", sound := media.pcm(1))
    if is_big_endian:
        samples.byteswap()
    [part] = received(file(samples.tobytes() + b"\0", media_type="audio/L16;codec=pcm;rate=8000"))
    whole = b"".join(admin_client.get(part.audio["src"]))
    with wave.open(io.BytesIO(whole)) as played:
        assert (played.getparams()[:4], played.readframes(9000)) == ((1, 2, 8000, 8000), sound)
    for first, last in (0, 9), (41, 46), (45, 45), (1001, 16043):
        answer = admin_client.get(part.audio["src"], headers={"Range": f"bytes={first}-{last}"})
        assert b"".join(answer) == whole[first : last + 1]


@pytest.mark.parametrize(
    ("artifact_name", "parts", "names"),
    [
        ("r.csv", [file(b"a,b\n1,2", media_type="text/csv")], ["r.csv"]),
        ("r.csv", ["Here it is.", file(b"a,b\n1,2")], ["r-1.txt", "r.csv"]),
        ("Chart", [file(media.png())], ["Chart.png"]),
        ("Invoice", [{"text": "<p>Hi</p>", "mediaType": "text/html"}], ["Invoice.html"]),
        ("Plan v1.2", ["# Plan", {"data": {}}], ["Plan v1.2-1.md", "Plan v1.2-2.json"]),
        ("r.csv", ["Here.", {"text": "a,b\n1,2", "mediaType": "text/csv"}], ["r-1.txt", "r.csv"]),
        ("report.pdf", ["# Plan"], ["report.pdf.md"]),
        ("main.py", ["# A comment"], ["main.py"]),
        ("Q1/Q2", ["# Plan"], ["Q1-Q2.md"]),
        ("On Node.js", ["# Plan"], ["On Node.js.md"]),
        ("Last year.png", [file(media.png())], ["Last year.png"]),
        ("Fix", [{"text": "pass", "mediaType": "text/x-python"}], ["Fix.py"]),
        ("Fix", [{"text": "Hi", "filename": "../note.txt"}], ["note.txt"]),
        ("", [{"text": "a,b\n1,2", "mediaType": "text/csv"}], ["artifact-1.csv"]),
    ],
)
def test_every_part_is_saved_under_a_sensible_name(
    agent, admin_client, artifact_name, parts, names
):
    event = artifact(*parts)
    event["artifactUpdate"]["artifact"]["name"] = artifact_name
    task = report(agent, event, status("completed"))
    drawn = main_of(admin_client.get(task.get_absolute_url())).select(".part")
    links = [part.select_one(".file a, .menu a")["href"] for part in drawn]
    saved = [admin_client.head(link)["Content-Disposition"] for link in links]
    assert saved == [f'attachment; filename="{name}"' for name in names]


def test_a_text_parts_own_name_is_shown(received):
    [part] = received({"text": "Hi", "filename": "<b>note.txt"})
    assert texts(part, ".file-name, .plain") == ["<b>note.txt", "Hi"]
