import random

import pytest
from django.core.files.base import ContentFile

from artifacts.s3 import RangedS3Storage
from tests.operations.values import digest_of, file_part, metrics_of
from tests.support.processes import free_port
from tests.support.waiting import wait_for
from tests.tasks.events import artifact, status

pytestmark = pytest.mark.one_profile

CONTENT = random.Random(0).randbytes(9 * 1024 * 1024)
DIGEST = digest_of(CONTENT)


@pytest.fixture
def bucket(s3):
    return s3.new_bucket()


def archived(server):
    wait_for(lambda: metrics_of(server.api)["staged_blobs"] == 0)


def test_files_go_to_the_bucket_and_leave_it_with_their_task(s3, bucket, start_server):
    server = start_server(TASKBAY_S3_PREFIX="team/", **bucket)
    files = artifact(file_part(CONTENT), file_part(b"", "empty"))
    server.api.webhook(server.api.connect(name="Script"), [files, status("completed")])
    archived(server)
    assert f"team/{DIGEST[:2]}/{DIGEST}" in s3.keys(bucket)
    assert not (server.data_dir / "blobs").exists()
    assert server.api.get(f"/api/artifacts/{DIGEST}").content == CONTENT
    part = server.api.get(f"/api/artifacts/{DIGEST}", headers={"Range": "bytes=5000000-5000009"})
    assert part.content == CONTENT[5_000_000:5_000_010]

    assert "Files: 2" in server.run("prune", "--days", "0.0000001").stdout
    assert s3.keys(bucket) == set()


def test_a_range_fetches_only_its_own_bytes(bucket, monkeypatch):
    for name, value in bucket.items():
        monkeypatch.setenv(name, value)
    storage = RangedS3Storage(
        bucket_name=bucket["TASKBAY_S3_BUCKET"], endpoint_url=bucket["TASKBAY_S3_ENDPOINT_URL"]
    )
    storage.save("big", ContentFile(CONTENT))
    fetched = []
    storage.bucket.meta.client.meta.events.register(
        "after-call.s3.GetObject", lambda parsed, **_: fetched.append(parsed["ContentLength"])
    )
    with storage.open("big") as file:
        file.seek(len(CONTENT) - 100)
        assert (file.read(10), file.read(500), file.read(1)) == (
            CONTENT[-100:-90],
            CONTENT[-90:],
            b"",
        )
    assert fetched == [10, 90]
    with pytest.raises(FileNotFoundError):
        storage.open("absent")


def test_files_wait_in_the_database_while_the_bucket_is_out_of_reach(bucket, start_server):
    server = start_server(**bucket | {"TASKBAY_S3_ENDPOINT_URL": f"http://127.0.0.1:{free_port()}"})
    server.api.webhook(server.api.connect(name="Script"), artifact(file_part(b"patient")))
    wait_for(lambda: "EndpointConnectionError" in server.log)
    assert server.api.get(f"/api/artifacts/{digest_of(b'patient')}").content == b"patient"
    server.kill()
    server.unread_log()
    server.env |= bucket
    archived(server.start())
    assert server.api.get(f"/api/artifacts/{digest_of(b'patient')}").content == b"patient"


def test_a_backup_moves_files_between_a_directory_and_a_bucket(
    s3, bucket, start_server, new_server, tmp_path
):
    source = start_server()
    source.api.webhook(source.api.connect(name="Script"), artifact(file_part(CONTENT)))
    assert source.run("backup", tmp_path / "first.tar").returncode == 0
    with new_server(empty=True, **bucket) as target:
        assert "Files verified: 1" in target.run("restore", tmp_path / "first.tar").stdout
        assert f"{DIGEST[:2]}/{DIGEST}" in s3.keys(bucket)
        assert target.run("backup", tmp_path / "second.tar").returncode == 0
    assert CONTENT in (tmp_path / "second.tar").read_bytes()
