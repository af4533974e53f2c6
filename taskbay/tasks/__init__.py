"""Conversations and tasks: `submit()` is the one way out and `ingest()` the one way in."""
