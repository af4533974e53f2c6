import io
import re
import zipfile

import pytest
from django.utils import timezone
from PIL import Image

from artifacts import child, documents, jobs, store
from artifacts.models import Document, Kind, Page
from artifacts.readers import diagram, spreadsheet, word
from artifacts.readers.result import Unreadable
from taskbay.demo import documents as samples
from taskbay.demo import media

pytestmark = [pytest.mark.django_db, pytest.mark.one_profile]


def drawn(content, kind=Kind.PDF):
    jobs.draw_pages(digest := documents.request(store.stage(content).digest, kind).pk)
    return Document.objects.get(blob=digest, due_at=None)


def test_the_first_pages_become_images_once(monkeypatch):
    monkeypatch.setattr(child, "MAX_PAGES", 2)
    document = drawn(media.pdf(pages=3))
    jobs.draw_pages(document.pk)
    assert (document.page_count, [page.number for page in Page.objects.all()]) == (3, [1, 2])
    page = document.pages.first()
    image = Image.open(io.BytesIO(store.read_all(page.image_id)))
    assert image.size == (page.width, page.height)
    assert image.convert("L").getextrema()[0] < 100


def test_a_damaged_pdf_says_so():
    assert "damaged" in drawn(b"%PDF-1.7\nand nothing else").problem


@pytest.mark.parametrize(
    ("limit", "value", "problem"), [("SECONDS", 0, "too long"), ("MEMORY_BYTES", 2**20, "complex")]
)
def test_the_child_is_held_to_its_limits(monkeypatch, limit, value, problem):
    monkeypatch.setattr(child, limit, value)
    assert problem in drawn(media.pdf()).problem
    assert not Page.objects.exists()


def test_the_sweep_finds_a_pdf_whose_job_was_lost(monkeypatch):
    blob, sent = store.stage(media.pdf()), []
    monkeypatch.setattr(jobs.draw_pages, "delay", sent.append)
    Document.objects.update(due_at=timezone.now())
    jobs.sweep()
    jobs.sweep()
    assert sent == [blob.digest]


def test_a_filled_field_is_drawn_and_no_script_changes_it():
    script = "/OpenAction<</S/JavaScript/JS(this.getField('field').value = 'changed')>>"
    document = drawn(samples.pdf_form("Amount:", "EUR 42", script))
    assert document.words.split() == ["Amount:", "EUR", "42"]
    image = Image.open(io.BytesIO(store.read_all(document.pages.get().image_id)))
    inside_the_box = image.crop((690, 185, 1400, 265)).convert("L")
    assert inside_the_box.getextrema() == (0, 255)


def test_a_pdf_of_an_earlier_release_is_read_again_for_its_words():
    digest = drawn(samples.pdf_form("Amount:", "42")).pk
    Document.objects.update(words=None)
    assert documents.words_of(digest, Kind.PDF) is None
    jobs.draw_pages(digest)
    assert "Amount" in documents.words_of(digest, Kind.PDF)
    assert Page.objects.count() == 1


def sheets_of(tmp_path, sheets):
    (path := tmp_path / "book").write_bytes(samples.xlsx(sheets))
    return spreadsheet.read(path, 2)


def test_a_formula_without_a_result_and_an_error_are_not_lost(tmp_path):
    rows = [[], [None, 1, "=B2*2"], [], [None, "#DIV/0!"], ["=SUM(B:B)"]]
    [sheet] = sheets_of(tmp_path, {"Sums": rows})["sheets"]
    assert sheet["rows"] == [["", "1", "=B2*2"], ["", "#DIV/0!"], ["=SUM(B:B)"]]
    assert not sheet["is_cut"]


def edited(archive, name, old, new):
    with (
        zipfile.ZipFile(io.BytesIO(archive)) as source,
        zipfile.ZipFile(file := io.BytesIO(), "w") as copy,
    ):
        assert re.search(old, source.read(name).decode())
        for each in source.namelist():
            xml = source.read(each).decode()
            copy.writestr(each, re.sub(old, new, xml) if each == name else xml)
    return file.getvalue()


@pytest.mark.parametrize(("result", "shown"), [(0, "=1+1"), (2, "2")])
def test_a_saved_result_is_shown_unless_it_only_holds_the_place(tmp_path, result, shown):
    book = edited(
        samples.xlsx({"A": [["=1+1"]]}),
        "xl/worksheets/sheet1.xml",
        "<v ?/>|<v></v>",
        f"<v>{result}</v>",
    )
    (path := tmp_path / "book").write_bytes(book)
    assert spreadsheet.read(path, 1)["sheets"][0]["rows"] == [[shown]]


def test_other_workbooks_show_their_values(tmp_path):
    space = "urn:oasis:names:tc:opendocument:xmlns"
    cells = (
        'office:value-type="float" office:value="40"',
        'office:value-type="date" office:date-value="2026-03-04"',
    )
    row = "".join(f"<table:table-cell {cell}/>" for cell in cells)
    with zipfile.ZipFile(path := tmp_path / "book", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        book.writestr(
            "content.xml",
            f'<office:document-content xmlns:office="{space}:office:1.0"'
            f' xmlns:table="{space}:table:1.0">'
            f'<table:table table:name="A"><table:table-row>{row}</table:table-row></table:table>'
            "</office:document-content>",
        )
    assert spreadsheet.read(path, 1)["sheets"][0]["rows"] == [["40", "2026-03-04"]]


def test_text_that_is_named_as_a_workbook_says_so():
    assert "no workbook" in drawn(b"a\tb\n1\t2\n", Kind.OFFICE).problem


def test_a_word_field_keeps_its_value_and_an_equation_its_place(tmp_path):
    inside = (
        '<w:fldSimple w:instr="AUTHOR"><w:r><w:t>Ann</w:t></w:r></w:fldSimple>'
        '<m:oMath xmlns:m="m"><m:r><m:t>x</m:t></m:r></m:oMath></w:p>'
    )
    (path := tmp_path / "letter").write_bytes(
        edited(samples.docx("By "), "word/document.xml", "</w:p>", inside)
    )
    assert word.read(path)["html"] == "<h1>By Ann[Equation]</h1>"


@pytest.mark.parametrize(
    ("limit", "value", "rows"),
    [
        ("MAX_ROWS", 2, [["a", "b"]] * 2),
        ("MAX_COLUMNS", 1, [["a"]] * 3),
        ("MAX_CELLS", 5, [["a", "b"]] * 2),
        ("MAX_CHARACTERS", 3, [["a", "b"]]),
    ],
)
def test_a_sheet_past_a_limit_is_marked_as_cut(tmp_path, monkeypatch, limit, value, rows):
    monkeypatch.setattr(spreadsheet, limit, value)
    result = sheets_of(tmp_path, {"Large": [["a", "b"]] * 3, "Small": [["c"]], "Third": []})
    assert result["count"] == 3
    assert result["sheets"] == [
        {"name": "Large", "rows": rows, "is_cut": True},
        {"name": "Small", "rows": [["c"]], "is_cut": False},
    ]


def picture_of(tmp_path, source):
    (path := tmp_path / "source").write_text(source)
    diagram.read(path, 1)
    return (tmp_path / "0.png").read_bytes()


def test_a_label_that_looks_like_a_tag_is_drawn(tmp_path):
    written, escaped = "List<String>", "List#lt;String#gt;"
    first, second = (picture_of(tmp_path, f'graph LR; A["{each}"]') for each in (written, escaped))
    assert first == second != picture_of(tmp_path, 'graph LR; A["List"]')


def test_a_comparison_in_a_label_swallows_no_node(tmp_path):
    source = 'graph LR\nA["i{}n"] --> B["ok"] --> C'
    first, second = (picture_of(tmp_path, source.format(each)) for each in ("<", "#lt;"))
    assert first == second


def test_a_diagram_opens_no_file(tmp_path):
    Image.new("RGB", (60, 60), "red").save(red := tmp_path / "red.png")
    png = picture_of(tmp_path, f'flowchart LR\nA@{{ img: "{red}", label: "x", h: 60 }}')
    colours = Image.open(io.BytesIO(png)).convert("RGB").getcolors(2**24)
    assert (255, 0, 0) not in [colour for _, colour in colours]


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("graph LR; A-->", "does not parse"),
        ("Just words", "does not parse"),
        ("graph LR; A[שלום]", "right to left"),
        ("graph LR; A[订单]", "no font for its letters"),
    ],
)
def test_a_diagram_that_would_be_wrong_is_not_drawn(tmp_path, monkeypatch, source, cause):
    monkeypatch.setattr(diagram, "FONT_FOLDERS", ())
    with pytest.raises(Unreadable, match=cause):
        picture_of(tmp_path, source)
