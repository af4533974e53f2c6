import pytest

from tests.support.s3 import S3Server


@pytest.fixture(scope="session")
def s3(tmp_path_factory, find_program):
    with S3Server(tmp_path_factory.mktemp("s3"), find_program("weed")) as server:
        yield server
