"""One folder for each way of reaching an agent. `Agent.protocol` chooses among them here."""

from taskbay.protocol.connectors.a2a.connector import A2aConnector
from taskbay.protocol.connectors.base import Connector

A2A = "a2a"

CONNECTORS: dict[str, type[Connector]] = {A2A: A2aConnector}
