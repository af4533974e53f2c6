import hashlib
import random
from pathlib import Path

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import transaction

from artifacts import jobs, store
from artifacts.models import PIECE_BYTES, Blob, StagedPiece
from artifacts.storage import DurableFileSystemStorage

pytestmark = pytest.mark.django_db

CONTENT = random.Random(0).randbytes(2 * PIECE_BYTES + 5)


def test_equal_bytes_are_staged_once_under_their_digest():
    assert store.stage(CONTENT) == store.stage(CONTENT)
    assert Blob.objects.get().digest == hashlib.sha256(CONTENT).hexdigest()
    assert StagedPiece.objects.count() == 3


def test_staging_is_undone_with_its_transaction():
    with transaction.atomic():
        store.stage(b"never acknowledged")
        transaction.set_rollback(True)
    assert not Blob.objects.exists()


@pytest.mark.parametrize("archived", [False, True])
@pytest.mark.parametrize(
    ("start", "stop"), [(0, None), (PIECE_BYTES - 1, PIECE_BYTES + 1), (7, 7), (3, 10**9)]
)
def test_any_range_reads_the_same_staged_or_archived(archived, start, stop):
    blob = store.stage(CONTENT)
    if archived:
        jobs.archive(blob.digest)
    assert b"".join(store.read(Blob.objects.get(), start, stop)) == CONTENT[start:stop]


def test_a_download_goes_on_while_its_blob_is_archived():
    blob = store.stage(CONTENT)
    download = store.read(blob)
    first = next(download)
    jobs.archive(blob.digest)
    assert not StagedPiece.objects.exists()
    assert first + b"".join(download) == CONTENT


def test_an_empty_file_is_archived_too():
    blob = store.stage(b"")
    jobs.archive(blob.digest)
    assert jobs.is_intact(blob)
    assert store.read_all(blob.digest) == b""


def test_a_damaged_copy_in_storage_is_replaced():
    blob = store.stage(b"whole")
    default_storage.save(blob.storage_name, ContentFile(b"wh"))
    jobs.archive(blob.digest)
    assert store.read_all(blob.digest) == b"whole"


DAMAGES = {
    "deleted": lambda path: path.unlink(),
    "truncated": lambda path: path.write_bytes(CONTENT[:-1]),
    "altered": lambda path: path.write_bytes(CONTENT[::-1]),
}


@pytest.fixture(params=DAMAGES)
def damaged(request):
    blob = store.stage(CONTENT)
    jobs.archive(blob.digest)
    DAMAGES[request.param](Path(default_storage.path(blob.storage_name)))
    return Blob.objects.get()


def test_a_damaged_blob_is_never_read_to_its_end(damaged):
    pieces = []
    with pytest.raises(store.Damaged):
        pieces += store.read(damaged)
    assert len(b"".join(pieces)) < len(CONTENT)


def test_the_same_bytes_repair_a_damaged_blob(damaged):
    store.stage(CONTENT)
    assert store.read_all(damaged.digest) == CONTENT
    jobs.archive(damaged.digest)
    assert jobs.is_intact(damaged)
    assert not StagedPiece.objects.exists()


class LossyStorage(DurableFileSystemStorage):
    def _save(self, name, content):
        return super()._save(name, ContentFile(content.read()[:-1]))


def test_the_staged_copy_stays_until_storage_returns_the_same_bytes(settings):
    lossy = settings.STORAGES["default"] | {"BACKEND": f"{__name__}.LossyStorage"}
    settings.STORAGES = settings.STORAGES | {"default": lossy}
    blob = store.stage(b"whole")
    with pytest.raises(OSError, match="other bytes"):
        jobs.archive(blob.digest)
    assert store.read_all(blob.digest) == b"whole"


def test_the_bytes_decide_the_type():
    assert store.stage(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(40)).detected_type == "image/png"
    assert store.stage(b"<html><body>Hi</body></html>").detected_type != "image/png"


@pytest.mark.parametrize(
    ("brands", "media_type"),
    [
        ("avif 0000 avif mif1 miaf", "image/avif"),
        ("heic 0000 mif1 heic miaf", "image/heic"),
        ("iso5 0000 iso6 mp41", "video/mp4"),
        ("dash 0000 iso6 avc1 mp41", "video/mp4"),
        ("mp41 0000 mp41", "video/mp4"),
    ],
)
def test_its_brands_tell_what_a_container_holds(brands, media_type):
    box = b"ftyp" + brands.replace(" ", "").encode()
    content = (len(box) + 4).to_bytes(4) + box + bytes(99)
    assert store.stage(content).detected_type == media_type
