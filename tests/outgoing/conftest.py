import pytest

from taskbay.outgoing import endpoints
from tests.approvals.requests import program


@pytest.fixture
def agent(db):
    return program()


@pytest.fixture
def receiver(scripted_agent):
    """On loopback. It answers 204 until a test gives it another `script`."""
    return scripted_agent(lambda call: call.write(b"", status=204))


@pytest.fixture
def endpoint(agent, admin, receiver):
    """Its secret is `secret`."""
    url = f"{receiver.url}/hook?token=hush"
    endpoint, secret = endpoints.add_endpoint(agent, url, console_url="http://bay.test", by=admin)
    endpoint.secret = secret
    return endpoint
