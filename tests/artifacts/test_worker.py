import base64
import hashlib

from tests.support.waiting import wait_for


def archived_path(server, content):
    digest = hashlib.sha256(content).hexdigest()
    return server.data_dir / "blobs" / digest[:2] / digest


def test_a_real_worker_archives_a_burst_of_files_that_download_throughout(server):
    files = [f"report {number} of the burst".encode() for number in range(30)]
    parts = [{"raw": base64.b64encode(content).decode()} for content in files]
    update = {"taskId": "files", "artifact": {"artifactId": "a", "parts": parts}}
    server.api.webhook(server.api.connect(name="Files"), {"artifactUpdate": update})

    def downloads():
        names = (archived_path(server, content).name for content in files)
        return [server.api.get(f"/api/artifacts/{name}").content for name in names]

    assert downloads() == files
    wait_for(lambda: all(archived_path(server, content).exists() for content in files))
    assert downloads() == files


def test_the_sweep_archives_a_blob_whose_job_was_lost(server):
    server.python(
        "from unittest import mock\n"
        "from django.utils import timezone\n"
        "from artifacts import models, store\n"
        "with mock.patch('django.db.transaction.on_commit'):\n"
        "    blob = store.stage(b'its job was lost')\n"
        "models.Blob.objects.filter(pk=blob.pk).update(archive_due_at=timezone.now())"
    )
    path = archived_path(server, b"its job was lost")
    wait_for(path.exists)
    assert path.read_bytes() == b"its job was lost"
