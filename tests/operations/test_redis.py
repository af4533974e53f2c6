"""A Redis that others use too, or that is reached over TLS."""

import ipaddress
from datetime import UTC, datetime, timedelta

import pytest
import redis
from celery import Celery
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.operations.values import file_part, metrics_of
from tests.support.processes import free_port
from tests.support.services import Redis
from tests.support.waiting import wait_for
from tests.tasks.events import artifact

_REACH_EACH = """
from asgiref.sync import async_to_sync
from channels.layers import get_channel_layer
from django.core.cache import cache
from taskbay.server.worker import nudge

wake = async_to_sync(get_channel_layer().group_send)
for use in nudge.delay, lambda: cache.get("key"), lambda: wake("group", {"type": "wake"}):
    try:
        use()
        print("reached")
    except Exception as error:
        print("refused" if "CERTIFICATE_VERIFY_FAILED" in str(error) else repr(error))
"""


def run_a_job(server):
    server.api.webhook(server.api.connect(name="Script"), artifact(file_part(b"file")))
    wait_for(lambda: metrics_of(server.api)["staged_blobs"] == 0)


def self_signed(directory, address):
    """The paths of a certificate for an IP address, and of its key."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=Test")
    valid = now - timedelta(days=1), now + timedelta(days=1)
    names = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(address))])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, *valid)
    certificate = builder.add_extension(names, critical=False).sign(key, hashes.SHA256())
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    paths = directory / "certificate.pem", directory / "key.pem"
    paths[0].write_bytes(certificate.public_bytes(pem))
    paths[1].write_bytes(key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain))
    return paths


@pytest.fixture
def start_redis(find_program, tmp_path, cleanup):
    program = find_program("redis-server")
    return lambda **options: cleanup.enter_context(Redis(program, tmp_path, **options))


@pytest.mark.cluster_only
def test_another_applications_jobs_and_names_are_left_alone(start_redis, start_server, cleanup):
    url = start_redis().url
    shared = cleanup.enter_context(redis.from_url(url, decode_responses=True))
    with Celery("shop", broker=url, set_as_current=False, fixups=[]) as shop:
        shop.send_task("shop.charge_card", [42])
        shop.send_task("taskbay.server.worker.nudge")  # As Taskbay 0.1.0 queued it.
    shared.lpush("celery", "not even JSON")
    theirs = set(shared.keys())
    junk, _, charge = shared.lrange("celery", 0, -1)

    server = start_server(REDIS_URL=url)
    run_a_job(server)
    assert shared.lrange("celery", 0, -1) == [junk, charge]
    ours = set(shared.keys()) - theirs | set(wait_for(shared.pubsub_channels))
    assert {name.partition(":")[0] for name in ours} == {"taskbay"}


def test_celerys_own_variables_are_ignored(start_server):
    nowhere = f"redis://127.0.0.1:{free_port()}/0"
    names = "BROKER_URL", "BROKER_READ_URL", "BROKER_WRITE_URL", "RESULT_BACKEND"
    env = {f"CELERY_{name}": nowhere for name in names}
    run_a_job(start_server(**env, CELERY_LOADER="shop.Loader", CELERY_CONFIG_MODULE="shop.config"))


@pytest.mark.cluster_only
@pytest.mark.parametrize(
    ("address", "query", "outcome"),
    [
        ("127.0.0.1", "", "refused"),
        ("127.0.0.1", "?ssl_ca_certs={}", "reached"),
        ("127.0.0.2", "?ssl_ca_certs={}", "refused"),
        ("127.0.0.2", "?ssl_cert_reqs=none", "reached"),
    ],
)
def test_broker_cache_and_channel_layer_verify_the_certificate_and_its_name(
    start_redis, new_server, tmp_path, address, query, outcome
):
    tls = self_signed(tmp_path, address)
    with new_server(REDIS_URL=start_redis(tls=tls).url + query.format(tls[0])) as store:
        assert store.python(_REACH_EACH).splitlines() == [outcome] * 3


@pytest.mark.cluster_only
def test_a_worker_takes_jobs_over_tls(start_redis, start_server, tmp_path):
    tls = self_signed(tmp_path, "127.0.0.1")
    server = start_server(REDIS_URL=f"{start_redis(tls=tls).url}?ssl_ca_certs={tls[0]}")
    run_a_job(server)
