"""A real S3-compatible server on loopback: SeaweedFS."""

import json
import uuid
from contextlib import suppress

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from tests.support.processes import Process, free_port

_KEY, _SECRET = "test-key", "test-secret"
_CREDENTIALS = {
    "AWS_ACCESS_KEY_ID": _KEY,
    "AWS_SECRET_ACCESS_KEY": _SECRET,
    "AWS_EC2_METADATA_DISABLED": "true",
}


class S3Server(Process):
    def __init__(self, directory, weed):
        keys = [{"accessKey": _KEY, "secretKey": _SECRET}]
        identity = {"name": "test", "credentials": keys, "actions": ["Admin", "Read", "Write"]}
        (directory / "s3.json").write_text(json.dumps({"identities": [identity]}))
        names = [f"{part}.port" for part in ("master", "volume", "filer", "s3")]
        names += [f"{name}.grpc" for name in names]
        ports = {name: free_port() for name in names}
        command = [
            *(weed, "server", "-s3", "-s3.config=s3.json", "-s3.port.iceberg=0", "-dir=."),
            *("-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"),
            *("-master.volumeSizeLimitMB=64", "-volume.max=200", "-volume.minFreeSpace=0"),
            *(f"-{name}={port}" for name, port in ports.items()),
        ]
        super().__init__(command, directory / "s3.log", cwd=directory)
        self.url = f"http://127.0.0.1:{ports['s3.port']}"
        self.client = boto3.client(
            "s3",
            endpoint_url=self.url,
            region_name="us-east-1",
            aws_access_key_id=_KEY,
            aws_secret_access_key=_SECRET,
            config=Config(retries={"total_max_attempts": 1}, proxies={}),
        )

    def new_bucket(self):
        """Returns the environment for a Taskbay that keeps its blobs there."""
        name = uuid.uuid4().hex

        def takes_objects():
            with suppress(BotoCoreError, ClientError):
                self.client.create_bucket(Bucket=name)
            with suppress(BotoCoreError, ClientError):
                self.client.put_object(Bucket=name, Key="probe", Body=b"probe")
                return self.client.delete_object(Bucket=name, Key="probe")

        self.wait_until(takes_objects)
        return _CREDENTIALS | {"TASKBAY_S3_BUCKET": name, "TASKBAY_S3_ENDPOINT_URL": self.url}

    def keys(self, environment):
        listing = self.client.list_objects_v2(Bucket=environment["TASKBAY_S3_BUCKET"])
        return {each["Key"] for each in listing.get("Contents", ())}
