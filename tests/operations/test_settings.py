import os
import subprocess
import sys

import pytest

from tests.support.processes import ROOT
from tests.support.server import clean_environment

pytestmark = pytest.mark.usefixtures("subprocesses")

CLUSTER = {
    "DATABASE_URL": "postgres://taskbay:hush@127.0.0.1:1/taskbay",
    "REDIS_URL": "redis://127.0.0.1:1/0",
    "SECRET_KEY": "hush",
}
SSO = {
    "TASKBAY_OIDC_ISSUER": "https://id.example.com",
    "TASKBAY_OIDC_CLIENT_ID": "taskbay",
    "TASKBAY_OIDC_CLIENT_SECRET": "hush",
    "TASKBAY_PUBLIC_URL": "https://taskbay.example.com",
}
S3 = {
    "TASKBAY_S3_BUCKET": "blobs",
    "TASKBAY_S3_ENDPOINT_URL": "http://127.0.0.1:1",
    "AWS_ACCESS_KEY_ID": "key",
    "AWS_SECRET_ACCESS_KEY": "hush",
    "AWS_EC2_METADATA_DISABLED": "true",
}


def python(tmp_path, env, *arguments):
    env = clean_environment(TASKBAY_DATA_DIR=tmp_path, **env)
    command = [sys.executable, *arguments]
    return subprocess.run(command, env=env, cwd=ROOT, capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize(
    ("whole", "missing"),
    [
        *((CLUSTER, name) for name in CLUSTER),
        *((SSO, name) for name in SSO),
        *((S3, n) for n in ("TASKBAY_S3_BUCKET", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")),
    ],
)
def test_a_half_set_configuration_names_what_is_missing(tmp_path, whole, missing):
    result = python(tmp_path, whole | {missing: ""}, "-m", "taskbay", "serve")
    assert result.returncode == 1
    assert result.stderr.startswith(f"Set {missing}: ")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DATABASE_URL", "mysql://taskbay:hush@127.0.0.1/taskbay"),
        ("DATABASE_URL", "postgres://taskbay:hush/hush@127.0.0.1/taskbay"),
        ("REDIS_URL", "127.0.0.1:6379"),
        ("REDIS_URL", "rediss://:hush@127.0.0.1:1/0?ssl_cert_reqs=always"),
        ("TASKBAY_MAIL_URL", "smtp://taskbay:hush@smtp.example.com"),
        ("TASKBAY_SENDS_PER_MINUTE", "many"),
        ("TASKBAY_RETENTION_DAYS", "-1"),
        ("TASKBAY_LEASE_SECONDS", "nan"),
        ("A2A_AGUI_ENABLED", "maybe"),
        ("TASKBAY_LOG_FORMAT", "xml"),
        ("TASKBAY_PUBLIC_URL", "https://example.com/taskbay"),
        ("TASKBAY_PUBLIC_URL", "taskbay.example.com"),
        ("TASKBAY_TRUSTED_PROXIES", "proxy"),
        ("TASKBAY_OIDC_ISSUER", "http://id.example.com"),
        ("TASKBAY_OIDC_AUTH_METHOD", "private_key_jwt"),
        ("TASKBAY_OIDC_ROLE", "admin"),
        ("TASKBAY_S3_ENDPOINT_URL", "s3"),
    ],
)
def test_a_wrong_value_is_named_and_not_repeated(tmp_path, name, value):
    result = python(tmp_path, CLUSTER | SSO | S3 | {name: value}, "-m", "taskbay", "serve")
    assert result.returncode == 1
    assert result.stderr.startswith(f"{name} ")
    assert "hush" not in result.stderr


def test_a_secret_is_taken_as_it_is(tmp_path):
    code = "from taskbay import settings; print(settings.SECRET_KEY)"
    assert python(tmp_path, {"SECRET_KEY": "$HOME"}, "-c", code).stdout == "$HOME\n"


def test_a_full_deployment_passes_djangos_checks(tmp_path):
    env = SSO | S3 | {"SECRET_KEY": os.urandom(32).hex()}
    result = python(tmp_path, env, "-m", "taskbay", "check", "--deploy", "--fail-level", "WARNING")
    assert result.returncode == 0, result.stderr


def test_optional_libraries_are_not_loaded_unless_used(tmp_path):
    code = (
        "import sys, taskbay.asgi, taskbay.urls, taskbay.server.web, taskbay.operations.jobs\n"
        "names = 'allauth.socialaccount', 'boto3', 'fido2', 'prometheus_client', 'qrcode'\n"
        "print([name for name in names if name in sys.modules])"
    )
    assert python(tmp_path, {}, "-c", code).stdout == "[]\n"
