"""The conversation page and its live updates."""
