from tests.api.conftest import as_admin, as_operator
from tests.tasks.relay.conftest import relay

__all__ = ["as_admin", "as_operator", "relay"]
