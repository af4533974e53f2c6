"""The REST API and the webhook for agents."""
