"""Outgoing webhooks: an agent's events, posted to other systems as Standard Webhooks specifies."""
