import io

import pytest
from django.utils import timezone
from PIL import Image

from artifacts import child, jobs, store
from artifacts.models import Document, Page
from taskbay.demo import media

pytestmark = pytest.mark.django_db


def drawn(content):
    jobs.draw_pages(digest := store.stage(content).digest)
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
