import pytest

from tests.notifications.conftest import mail_server  # noqa: F401


@pytest.fixture
def mail(settings, mail_server):  # noqa: F811
    """The emails that have been sent."""
    settings.TASKBAY_MAIL_URL = f"mailto://{mail_server.address}?from=taskbay@example.com"
    settings.TASKBAY_PUBLIC_URL = "http://taskbay.example.com"
    return mail_server.received
