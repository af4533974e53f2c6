import pytest

from tests.support import cluster
from tests.support.s3 import S3Server

collect_ignore = [] if cluster.ENABLED else ["test_cluster.py"]


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    with S3Server(tmp_path_factory.mktemp("s3")) as server:
        yield server
