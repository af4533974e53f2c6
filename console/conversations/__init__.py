"""Conversations and tasks: their lists, their timelines and the composer."""
