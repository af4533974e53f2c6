"""The registry of agents: their cards, credentials and grants."""
